//! The elements of a row, one after another.

use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;

use super::{Borrow, Part, Row, RowMut};
use crate::error::Error;

/// An iterator over a view of rank 1, whose items are `&T` or `&mut T`. See [`Part::iter`].
#[derive(Clone)]
#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct Iter<B> {
    row: Part<B, 1>,
    /// The positions that have yet to be given. The CPU can reach them all.
    left: Range<usize>,
}

impl<B: Borrow> Part<B, 1> {
    /// The elements in order.
    ///
    /// # Panics
    ///
    /// If they are on a GPU.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let rows = [1, 2, 3, 4, 5, 6].into_view().reshape([2, 3]).rows(1);
    /// let largest = parallel_reduce("norm", 2, Max, rows.each(|_, row| row.iter().sum::<i32>()));
    /// assert_eq!(largest, 15);
    /// ```
    #[inline]
    #[track_caller]
    pub fn iter(&self) -> Iter<&B::Element> {
        self.view().into_iter()
    }
}

impl<T> RowMut<'_, T> {
    /// As [`iter`](Part::iter), to change the elements.
    #[inline]
    #[track_caller]
    pub fn iter_mut(&mut self) -> Iter<&mut T> {
        self.view_mut().into_iter()
    }
}

impl<B: Borrow> IntoIterator for Part<B, 1> {
    type Item = B;
    type IntoIter = Iter<B>;

    #[inline]
    #[track_caller]
    fn into_iter(self) -> Iter<B> {
        if !self.is_reachable() {
            refuse(self.view());
        }
        Iter {
            left: 0..self.len(),
            row: self,
        }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn refuse<T>(row: Row<'_, T>) -> ! {
    panic!("{}", Error::not_on_host(row.label()));
}

impl<'a, B: Borrow> IntoIterator for &'a Part<B, 1> {
    type Item = &'a B::Element;
    type IntoIter = Iter<Self::Item>;

    #[inline]
    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut RowMut<'_, T> {
    type Item = &'a mut T;
    type IntoIter = Iter<Self::Item>;

    #[inline]
    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<B: Borrow> Iter<B> {
    /// The element at the position that `take` removes from those that are left.
    #[inline]
    fn give(&mut self, take: impl FnOnce(&mut Range<usize>) -> Option<usize>) -> Option<B> {
        let position = take(&mut self.left)?;
        // SAFETY: `into_iter` found the row on the host, and `left` yields each position once.
        Some(unsafe { self.row.alias(None).into_element(&[position]) })
    }
}

impl<B: Borrow> Iterator for Iter<B> {
    type Item = B;

    #[inline(always)]
    fn next(&mut self) -> Option<B> {
        self.give(Range::next)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<B> {
        self.give(|left| left.nth(n))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl<B: Borrow> DoubleEndedIterator for Iter<B> {
    #[inline]
    fn next_back(&mut self) -> Option<B> {
        self.give(Range::next_back)
    }
}

impl<B: Borrow> ExactSizeIterator for Iter<B> {}

impl<B: Borrow> FusedIterator for Iter<B> {}

/// Shows no element, since some may be mutably borrowed.
impl<B> fmt::Debug for Iter<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iter")
            .field("left", &self.left)
            .finish_non_exhaustive()
    }
}
