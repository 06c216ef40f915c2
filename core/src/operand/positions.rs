//! Lists of positions that are checked once, and then make writes through them safe.

use std::borrow::Cow;
use std::fmt;

use super::{Argument, Hint, Operand, Select};
use crate::Value;
use crate::error::{Kind, Result};
use crate::view::{Borrow, IntoView, Part, ViewRef};

/// The type of an offset or an index in a view: `u32` or `usize`.
pub trait Position: Value + fmt::Debug + sealed::Sealed {
    #[doc(hidden)]
    fn get(&self) -> usize;
}

impl Position for u32 {
    #[inline(always)]
    fn get(&self) -> usize {
        *self as usize
    }
}

impl Position for usize {
    #[inline(always)]
    fn get(&self) -> usize {
        *self
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for u32 {}
    impl Sealed for usize {}
}

/// The list's elements where the CPU can read them.
fn on_host<'a, P: Position>(list: &'a ViewRef<'_, P, 1>) -> Result<Cow<'a, [P]>> {
    match list.as_slice() {
        Some(slice) => Ok(slice.into()),
        None => Ok(list.to_vec()?.into()),
    }
}

/// Offsets that never fall, for [`segments`](Part::segments). They stay valid while they borrow
/// their list, so one check serves many kernels.
#[derive(Clone, Copy, Debug)]
pub struct Offsets<'a, P> {
    pub(super) list: ViewRef<'a, P, 1>,
    /// The last and greatest.
    pub(super) end: usize,
}

impl<'a, P: Position> Offsets<'a, P> {
    /// Checks `list` on the host, reading it back first if it is on a GPU.
    ///
    /// # Errors
    ///
    /// If an offset is less than the one before it.
    pub fn new(list: impl IntoView<View = ViewRef<'a, P, 1>>) -> Result<Self> {
        let list = list.into_view();
        let mut end = 0;
        for (position, offset) in on_host(&list)?.iter().map(P::get).enumerate() {
            if offset < end {
                return Err(Kind::OffsetsFall { position }.about(list.label()));
            }
            end = offset;
        }
        Ok(Self { list, end })
    }
}

/// Indices with no repeats, for [`scatter`](Part::scatter). They stay valid while they borrow
/// their list, so one check serves many kernels.
#[derive(Clone, Copy, Debug)]
pub struct Distinct<'a, P> {
    list: ViewRef<'a, P, 1>,
    /// All are below this.
    end: usize,
}

impl<'a, P: Position> Distinct<'a, P> {
    /// Checks `list` on the host, reading it back first if it is on a GPU.
    ///
    /// # Errors
    ///
    /// If an index repeats.
    pub fn new(list: impl IntoView<View = ViewRef<'a, P, 1>>) -> Result<Self> {
        let list = list.into_view();
        let end = Self::check(&on_host(&list)?).map_err(|kind| kind.about(list.label()))?;
        Ok(Self { list, end })
    }

    /// Gives the length of the shortest data that has all the `indices`.
    fn check(indices: &[P]) -> Result<usize, Kind> {
        let Some(last) = indices.iter().map(P::get).max() else {
            return Ok(0);
        };
        // A bit for each element costs more than a set of the indices, if there are few of them.
        let sparse = last / 64 > indices.len();
        let mut bits = vec![0_u64; if sparse { 0 } else { last / 64 + 1 }];
        let mut set = std::collections::HashSet::new();
        for (position, index) in indices.iter().map(P::get).enumerate() {
            let is_new = match bits.get_mut(index / 64) {
                Some(word) => std::mem::replace(word, *word | 1 << (index % 64)) != *word,
                None => set.insert(index),
            };
            if !is_new {
                return Err(Kind::IndexRepeats { position, index });
            }
        }
        // Only elements with no size can number `usize::MAX`, and those have no memory to overrun.
        Ok(last.saturating_add(1))
    }
}

/// Gives each iteration the element that a list names. See [`scatter`](Part::scatter).
pub struct Scatter<'a, B, P> {
    data: Part<B, 1>,
    indices: Distinct<'a, P>,
}

impl<B: Borrow> Part<B, 1> {
    /// Zips the element at `indices[i]` for iteration `i`.
    ///
    /// ```
    /// use granum::{Distinct, prelude::*};
    ///
    /// let mut sorted = ['?'; 3];
    /// let places = (&mut sorted).into_view().scatter(Distinct::new(&[2_u32, 0, 1])?);
    /// parallel_for("place", 3, (places, &['c', 'a', 'b']).each(|_, (to, from)| *to = *from));
    /// assert_eq!(sorted, ['a', 'b', 'c']);
    /// # Ok::<(), granum::Error>(())
    /// ```
    #[inline(always)]
    pub fn scatter<P: Position>(self, indices: Distinct<'_, P>) -> Scatter<'_, B, P> {
        Scatter {
            data: self,
            indices,
        }
    }
}

// SAFETY: The indices are distinct.
unsafe impl<B: Borrow + Send, P: Position> Operand<usize> for Scatter<'_, B, P> {
    type Item = B;

    #[inline(always)]
    fn covers(&self, end: &[usize]) -> bool {
        end[0] <= self.indices.list.reach(0) && self.indices.end <= self.data.reach(0)
    }

    #[inline(always)]
    fn is_dense(&self, _column_major: bool) -> bool {
        true
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        let (indices, end) = (self.indices.list.layout(), self.indices.end);
        visit(self.data.argument(Select::Scatter { indices, end }));
    }

    #[inline(always)]
    unsafe fn item(&self, index: usize, _hint: Hint) -> B {
        // SAFETY: The index and the element are covered, and no other index names that element.
        unsafe {
            let place = self.indices.list.into_element(&[index]).get();
            self.data.alias(None).into_element(&[place])
        }
    }
}

impl<B, P> fmt::Debug for Scatter<'_, B, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scatter").finish_non_exhaustive()
    }
}
