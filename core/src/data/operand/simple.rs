//! An element for each iteration, or the same thing for all.

use std::array;

use super::{Argument, Hint, Operand, Select, streaming};
use crate::data::index::{Index, Rank, Zippable};
use crate::data::{Borrow, Part, Value, ViewMut, ViewRef};

impl<B: Borrow, const R: usize> Part<B, R> {
    const IS_BUFFERED: bool = B::WRITES && R > 0 && streaming::suits::<B::Element>();

    pub(super) fn argument<'a>(&'a self, select: Select<'a>) -> Argument<'a> {
        Argument::View {
            layout: self.layout(),
            writes: B::WRITES,
            select,
        }
    }

    pub(super) fn has_unit_stride(&self, column_major: bool) -> bool {
        R == 0 || self.stride(Hint::inner_axis(column_major, R)) == 1
    }
}

// SAFETY: Different indices of a mutable part are different elements.
unsafe impl<B, I: Index, const R: usize> Operand<I> for Part<B, R>
where
    B: Borrow + Send,
    Rank<R>: Zippable<Index = I>,
{
    seal!();

    type Item = B;

    const IS_PLAIN: bool = true;

    fn covers(&self, end: &[usize]) -> bool {
        (0..R.max(1)).all(|axis| end[axis] <= self.reach(axis))
    }

    fn is_dense(&self, column_major: bool) -> bool {
        self.has_unit_stride(column_major)
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        visit(self.argument(Select::Element));
    }

    #[inline(always)]
    unsafe fn item(&self, index: I, hint: Hint) -> B {
        if const { Self::IS_BUFFERED } && hint.buffered_from.is_some() {
            let place = hint.place_in_buffer(index.coordinates());
            // SAFETY: With this hint the part is a buffer, which has a place for each index of a strip.
            return unsafe { B::from_ptr(self.address(&[]).add(place)) };
        }
        // SAFETY: The caller passes each covered index once, and a dense hint only for stride 1.
        unsafe {
            self.alias(hint.unit_axis(R))
                .into_element(index.coordinates())
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn prefetch(&self, index: I) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: Every x86-64 has the instruction, which never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(self.address(index.coordinates()).cast()) };
    }

    #[inline(always)]
    unsafe fn with_run<T>(
        &self,
        first: I,
        len: usize,
        hint: Hint,
        body: impl FnOnce(&Self) -> T,
    ) -> T {
        if const { !B::WRITES } {
            return body(self);
        }
        let axis = Hint::inner_axis(hint.column_major, R);
        // SAFETY: The part is mutable, as just checked. The caller passes a dense, covered run that
        // is not empty, and `body` asks only for its items, with a dense hint.
        unsafe {
            self.alias(None).with_exclusive(
                first.coordinates(),
                axis,
                len,
                #[inline(always)]
                |part| body(&part),
            )
        }
    }

    #[inline(always)]
    unsafe fn with_buffers<T>(&self, first: I, body: impl FnOnce(&Self) -> T) -> T {
        if const { !Self::IS_BUFFERED } {
            return body(self);
        }
        let element = self.address(first.coordinates());
        // SAFETY: The part covers `first`, and its elements are `Copy`.
        let mut buffer = streaming::Buffer(array::from_fn(|_| unsafe { element.read() }));
        // SAFETY: With a buffered hint, `item` uses only the buffer's elements.
        body(&unsafe { self.alias(None).redirected(buffer.0.as_mut_ptr(), 0) })
    }

    #[inline(always)]
    unsafe fn flush(&self, to: &Self, first: I, len: usize) {
        if const { Self::IS_BUFFERED } {
            // SAFETY: This part is a buffer of the run, which `to` owns and has side by side.
            unsafe { streaming::copy(self.address(&[]), to.address(first.coordinates()), len) };
        }
    }
}

/// Gives every iteration all of a view. See [`whole`](ViewRef::whole).
pub struct Whole<B, const R: usize>(Part<B, R>);

impl<'a, T, const R: usize> ViewRef<'a, T, R> {
    /// Zips the whole view, for a closure that reads its neighbours. It could capture the view
    /// instead; zipping lets the loop be compiled for contiguous rows, and vectorised.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let (x, mut slope) = ([1, 4, 9, 16], [0; 4]);
    /// let data = (&mut slope, x.into_view().whole());
    /// parallel_for("slope", 1..4, data.each(|i, (slope, x)| *slope = x[i] - x[i - 1]));
    /// assert_eq!(slope, [0, 3, 5, 7]);
    /// ```
    pub fn whole(self) -> Whole<&'a T, R> {
        Whole(self)
    }
}

impl<'a, T, const R: usize> ViewMut<'a, T, R> {
    /// Gives every iteration the right to write anywhere.
    ///
    /// # Safety
    ///
    /// No two iterations may touch the same element.
    pub(crate) unsafe fn whole_mut(self) -> Whole<&'a mut T, R> {
        Whole(self)
    }
}

// SAFETY: Items only read, unless the caller of `whole_mut` keeps their writes disjoint.
unsafe impl<B: Borrow + Send, I: Index, const R: usize> Operand<I> for Whole<B, R> {
    seal!();

    type Item = Part<B, R>;

    const IS_PLAIN: bool = R == 0;

    fn covers(&self, _end: &[usize]) -> bool {
        self.0.is_reachable()
    }

    fn is_dense(&self, column_major: bool) -> bool {
        self.0.has_unit_stride(column_major)
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        visit(self.0.argument(Select::Whole));
    }

    #[inline(always)]
    unsafe fn item(&self, index: I, hint: Hint) -> Self::Item {
        // SAFETY: A dense hint means stride 1. Items only read, or `whole_mut` keeps writes apart.
        let whole = unsafe { self.0.alias(hint.unit_axis(R)) };
        match (hint.window, <[usize; R]>::try_from(index.coordinates())) {
            // SAFETY: The hint has a window only if this view holds it, and is on the host.
            (Some(window), Ok(index)) => unsafe {
                whole.into_window(index, &window.before, &window.after)
            },
            _ => whole,
        }
    }
}

/// Gives every iteration a copy of a value.
pub(super) struct Uniform<T>(pub(super) T);

// SAFETY: Items are copies.
unsafe impl<T: Value, I> Operand<I> for Uniform<T> {
    seal!();

    type Item = T;

    const IS_PLAIN: bool = true;
    const CASES: usize = T::CASES.len() + T::CASES.is_empty() as usize;

    fn covers(&self, _end: &[usize]) -> bool {
        true
    }

    fn is_dense(&self, _column_major: bool) -> bool {
        true
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        visit(Argument::Uniform(&self.0));
    }

    #[inline(always)]
    fn case(&self) -> usize {
        self.0.case()
    }

    #[inline(always)]
    unsafe fn item(&self, _index: I, hint: Hint) -> T {
        match hint.case {
            Some(case) if const { !T::CASES.is_empty() } => T::CASES[case],
            _ => self.0,
        }
    }
}
