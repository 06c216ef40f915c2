//! Memory that a team has to itself.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::{Argument, Hint, Operand};
use crate::data::{IntoView, Value, ViewMut, ViewRef};

/// A team's own memory, which starts as zeros: workgroup memory on a GPU.
///
/// Zip a size to get it. In one phase it is either zipped and written, or shared and read.
///
/// ```
/// use granum::prelude::*;
///
/// let mut out = [0; 4];
/// let data = ((&mut out).into_view().chunks(4), Scratch::per_member(1));
/// parallel_for("rotate", Teams::new(1).size(4), data.each_team(|team, (out, mut shared)| {
///     team.members().for_each(&mut shared, |member, mine| *mine = 10 * member);
///     team.members().for_each(out, |member, out| *out = shared[(member + 1) % 4]);
/// }));
/// assert_eq!(out, [10, 20, 30, 0]);
/// ```
#[derive(Debug)]
pub struct Scratch<T>(Vec<T>);

/// How much [`Scratch`] each team gets.
#[derive(Clone, Copy)]
pub struct ScratchSize<T> {
    len: usize,
    per_member: bool,
    element: PhantomData<T>,
}

/// The scratch of all of a kernel's operands.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScratchBytes {
    pub(crate) per_team: usize,
    pub(crate) per_member: usize,
}

impl ScratchBytes {
    #[inline]
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            per_team: self.per_team.saturating_add(other.per_team),
            per_member: self.per_member.saturating_add(other.per_member),
        }
    }
}

impl<T: Value> Scratch<T> {
    /// Asks for `len` elements for each team.
    pub fn per_team(len: usize) -> ScratchSize<T> {
        ScratchSize {
            len,
            per_member: false,
            element: PhantomData,
        }
    }

    /// Asks for `len` elements for each member of each team, in one block.
    pub fn per_member(len: usize) -> ScratchSize<T> {
        ScratchSize {
            per_member: true,
            ..Self::per_team(len)
        }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Borrows the elements to read them.
    #[inline]
    pub fn view(&self) -> ViewRef<'_, T, 1> {
        self.0.into_view()
    }

    /// Borrows the elements to change them.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T, 1> {
        (&mut self.0).into_view()
    }
}

impl<'a, T: Value> IntoView for &'a Scratch<T> {
    type View = ViewRef<'a, T, 1>;

    fn into_view(self) -> Self::View {
        self.view()
    }
}

impl<'a, T: Value> IntoView for &'a mut Scratch<T> {
    type View = ViewMut<'a, T, 1>;

    fn into_view(self) -> Self::View {
        self.view_mut()
    }
}

impl<T> Index<usize> for Scratch<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self.0[index]
    }
}

impl<T> IndexMut<usize> for Scratch<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[index]
    }
}

// SAFETY: Each item owns its memory.
unsafe impl<T: Value> Operand<usize> for ScratchSize<T> {
    seal!();

    type Item = Scratch<T>;

    fn covers(&self, _end: &[usize]) -> bool {
        true
    }

    fn is_dense(&self, _column_major: bool) -> bool {
        true
    }

    fn scratch(&self) -> ScratchBytes {
        let bytes = self.len.saturating_mul(size_of::<T>());
        let (per_team, per_member) = if self.per_member {
            (0, bytes)
        } else {
            (bytes, 0)
        };
        ScratchBytes {
            per_team,
            per_member,
        }
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        let (len, per_member) = (self.len, self.per_member);
        visit(Argument::Scratch { len, per_member });
    }

    #[inline(always)]
    unsafe fn item(&self, _index: usize, hint: Hint) -> Scratch<T> {
        let members = if self.per_member { hint.team_size } else { 1 };
        Scratch(vec![T::ZERO; self.len * members])
    }
}
