//! Lists of positions that are checked once, and then make writes through them safe.

use std::fmt;

use super::{Argument, Hint, Operand, Select};
use crate::data::{Borrow, Part, Value, ViewRef};
use crate::error::{Result, error};

/// The type of an offset or an index in a view: `u32` or `usize`.
pub trait Position: Value + fmt::Debug {
    sealed!();

    #[doc(hidden)]
    fn get(&self) -> usize;
}

impl Position for u32 {
    seal!();

    #[inline]
    fn get(&self) -> usize {
        *self as usize
    }
}

impl Position for usize {
    seal!();

    #[inline]
    fn get(&self) -> usize {
        *self
    }
}

/// Offsets that never fall, for [`segments`](Part::segments). They stay valid while they borrow
/// their list, so one check serves many kernels.
#[derive(Clone, Copy, Debug)]
pub struct Offsets<'a, P> {
    pub(super) list: ViewRef<'a, P, 1>,
    /// The last offset, which is the greatest.
    pub(super) end: usize,
}

impl<'a, P: Position> Offsets<'a, P> {
    /// # Safety
    ///
    /// `offsets` must be the elements of `list`.
    pub(crate) unsafe fn check(list: ViewRef<'a, P, 1>, offsets: &[P]) -> Result<Self> {
        let mut end = 0;
        for (position, offset) in offsets.iter().map(P::get).enumerate() {
            if offset < end {
                return Err(error!(
                    Mismatch,
                    "offset {position} is less than the one before it, so segments would \
                     overlap; offsets must never fall"
                ));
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
    /// Every index is below this.
    end: usize,
}

impl<'a, P: Position> Distinct<'a, P> {
    /// # Safety
    ///
    /// `indices` must be the elements of `list`.
    pub(crate) unsafe fn check(list: ViewRef<'a, P, 1>, indices: &[P]) -> Result<Self> {
        let Some(last) = indices.iter().map(P::get).max() else {
            return Ok(Self { list, end: 0 });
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
                return Err(error!(
                    Mismatch,
                    "index {index} comes again at position {position}, so two iterations would \
                     write one element; make the indices distinct, or use atomics"
                ));
            }
        }
        // Only elements with no size can number `usize::MAX`, and those have no memory to overrun.
        let end = last.saturating_add(1);
        Ok(Self { list, end })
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
    pub fn scatter<P: Position>(self, indices: Distinct<'_, P>) -> Scatter<'_, B, P> {
        Scatter {
            data: self,
            indices,
        }
    }
}

// SAFETY: `Distinct::check` found no repeat, so each index gets a different element.
unsafe impl<B: Borrow + Send, P: Position> Operand<usize> for Scatter<'_, B, P> {
    seal!();

    type Item = B;

    fn covers(&self, end: &[usize]) -> bool {
        end[0] <= self.indices.list.reach(0) && self.indices.end <= self.data.reach(0)
    }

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
        // SAFETY: `covers` has checked the list and its greatest entry, and no entry repeats.
        unsafe {
            let place = self.indices.list.into_element(&[index]).get();
            self.data.alias(None).into_element(&[place])
        }
    }
}
