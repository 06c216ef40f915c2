//! Closures as kernels.

use super::source::{Closure, Item};
use super::{Folds, OnHost, Receives, Returns, Source};
use crate::data::index::Index;
use crate::data::{IntoOperand, Operand};
use crate::space::{Iteration, Team};

/// Binds a closure to data, of which each iteration gets its own item.
///
/// | Data | Item |
/// |---|---|
/// | `&x`, `&mut x`, or any [`IntoView`](crate::IntoView) | `&T` or `&mut T` at the index |
/// | [`rows`], [`chunks`], [`segments`] | a [`Row`](crate::Row) or [`RowMut`](crate::RowMut) |
/// | [`tiles`](crate::Part::tiles) | a [`Tile`](crate::Tile) or [`TileMut`](crate::TileMut) |
/// | [`scatter`](crate::Part::scatter) | `&T` or `&mut T` at a listed position |
/// | [`whole`](crate::Part::whole) | a [`ViewRef`](crate::ViewRef) |
/// | a [`Scratch`](crate::Scratch) size | the scratch |
/// | a tuple of up to 16 of these, or `()` | a tuple of their items |
///
/// Data is addressed by the absolute index, and need only contain the index space.
///
/// Two iterations cannot write one element, since a kernel cannot capture a mutable borrow,
///
/// ```compile_fail,E0596
/// # use granum::prelude::*;
/// let mut y = vec![0; 9];
/// parallel_for("race", 9, each_index(|i: usize| y[0] += i));
/// ```
///
/// nor read through a capture what it zips mutably,
///
/// ```compile_fail,E0502
/// # use granum::prelude::*;
/// let mut y = vec![0; 9];
/// parallel_for("race", 1..9, (&mut y).each(|i, out| *out = y[i - 1]));
/// ```
///
/// nor zip it twice,
///
/// ```compile_fail,E0499
/// # use granum::prelude::*;
/// let mut y = vec![0; 9];
/// parallel_for("race", 9, (&mut y, (&mut y).into_view().reversed(0)).each(|_, (a, b)| *a = *b));
/// ```
///
/// nor write to a view that all iterations get,
///
/// ```compile_fail,E0594
/// # use granum::prelude::*;
/// let y = vec![0; 9];
/// parallel_for("race", 9, y.into_view().whole().each(|i: usize, mut y| y[0] = i));
/// ```
///
/// nor share a cell,
///
/// ```compile_fail,E0277
/// # use granum::prelude::*;
/// let y = [const { std::cell::Cell::new(0) }; 9];
/// parallel_for("race", 9, each_index(|i: usize| y[0].set(i)));
/// ```
///
/// nor read scratch in the phase that writes it.
///
/// ```compile_fail,E0502
/// # use granum::prelude::*;
/// parallel_for("race", Teams::new(1), Scratch::<u32>::per_member(1).each_team(|team, mut s| {
///     team.members().for_each(&mut s, |_, mine| *mine = s[0]);
/// }));
/// ```
///
/// [`rows`]: crate::Part::rows
/// [`chunks`]: crate::Part::chunks
/// [`segments`]: crate::Part::segments
pub trait Zip: IntoOperand + Sized {
    /// A kernel that calls `body(index, item)`. In a reduction it returns its contribution.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let (x, mut y) = (vec![1.0; 100], vec![2.0; 100]);
    /// parallel_for("axpy", 100, (&mut y, &x).each(|_, (y, x)| *y += 3.0 * x));
    /// assert_eq!(y, [5.0; 100]);
    /// ```
    fn each<I: Index, V>(
        self,
        body: impl Fn(I, <Self::Operand as Operand<I>>::Item) -> V + Sync,
    ) -> impl Returns<Index = I, Value = V, Reach = OnHost>
    where
        Self::Operand: Operand<I>,
    {
        Closure::returning(self, body)
    }

    /// A kernel for [`Teams`](crate::Teams) that calls `body(team, item)` once for each team.
    fn each_team<V>(
        self,
        body: impl Fn(Team, Item<Self, Team>) -> V + Sync,
    ) -> impl Returns<Index = Team, Value = V, Reach = OnHost>
    where
        Self::Operand: Operand<usize>,
    {
        Closure::returning(self, body)
    }

    /// As [`each_team`](Self::each_team), for a league of several dimensions.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let mut ranks = [[0; 2]; 2];
    /// let grid = (&mut ranks).into_view().reshape([1, 2]);
    /// let note = grid.each_md_team(|team: Team<2>, rank| *rank = team.league_rank());
    /// parallel_for("ranks", Teams::new([1, 2]), note);
    /// assert_eq!(ranks, [[0, 0], [0, 1]]);
    /// ```
    fn each_md_team<V, const R: usize>(
        self,
        body: impl Fn(Team<R>, Item<Self, Team<R>>) -> V + Sync,
    ) -> impl Returns<Index = Team<R>, Value = V, Reach = OnHost>
    where
        Team<R>: Iteration,
        Self::Operand: Operand<<Team<R> as Iteration>::Index>,
    {
        Closure::returning(self, body)
    }

    /// A reduction kernel that calls `body(index, item, accumulator)`, for values that are cheap to
    /// update and costly to make. An accumulator starts as the reducer's identity.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let digits = [3, 1, 3, 3, 0];
    /// let count = digits.each_fold(|_, &digit, bins: &mut Vec<u32>| bins[digit] += 1);
    /// assert_eq!(parallel_reduce("histogram", 5, vec![Sum; 4], count), [1, 1, 0, 3]);
    /// ```
    fn each_fold<I: Index, V>(
        self,
        body: impl Fn(I, <Self::Operand as Operand<I>>::Item, &mut V) + Sync,
    ) -> impl Folds<Index = I, Value = V, Reach = OnHost>
    where
        Self::Operand: Operand<I>,
    {
        Closure::folding(self, body)
    }

    /// An output kernel that calls `body(index, item, result)`: for [`Scan::new`](crate::Scan::new)
    /// or [`then`](crate::Kernel::then).
    fn each_with<V>(
        self,
        body: impl Fn(usize, Item<Self, usize>, V) + Sync,
    ) -> impl Receives<Value = V, Reach = OnHost>
    where
        Self::Operand: Operand<usize>,
    {
        Closure::receiving(self, body)
    }
}

impl<D: IntoOperand> Zip for D {}

/// A kernel that calls `body(index)` and zips no data. The index may be a [`Team`].
///
/// ```
/// use granum::prelude::*;
///
/// assert_eq!(parallel_reduce("gauss", 1..101, Sum, each_index(|i: usize| i)), 5050);
/// ```
pub fn each_index<I: Iteration, V>(
    body: impl Fn(I) -> V + Sync,
) -> impl Returns<Index = I, Value = V, Reach = OnHost> {
    Closure::returning((), move |index, ()| body(index))
}
