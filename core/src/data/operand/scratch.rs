//! Memory that a team has to itself.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::{Argument, Hint, Operand};
use crate::data::index::{self, Extents};
use crate::data::{Atomic, AtomicValue, IntoView, Value, ViewMut, ViewRef};

/// A team's own memory, which starts as zeros: workgroup memory on a GPU.
///
/// Zip a size to get it. In one phase it is either zipped and written, or shared and read. Any
/// member may update a `Scratch<Atomic<T>>` at any time.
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
pub struct Scratch<T, const R: usize = 1> {
    elements: Vec<T>,
    extents: [usize; R],
}

/// How much [`Scratch`] each team gets.
pub struct ScratchSize<T, const R: usize = 1> {
    extents: [usize; R],
    per_member: bool,
    element: PhantomData<T>,
}

impl<T, const R: usize> Clone for ScratchSize<T, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const R: usize> Copy for ScratchSize<T, R> {}

/// What [`Scratch`] can hold: a [`Value`] or an [`Atomic`].
pub trait ScratchElement: Send + Sized {
    sealed!();

    #[doc(hidden)]
    fn zeros(len: usize) -> Vec<Self>;
}

impl<T: Value> ScratchElement for T {
    seal!();

    #[inline(always)]
    fn zeros(len: usize) -> Vec<T> {
        vec![T::ZERO; len]
    }
}

impl<T: AtomicValue> ScratchElement for Atomic<T> {
    seal!();

    fn zeros(len: usize) -> Vec<Self> {
        std::iter::repeat_with(Atomic::zero).take(len).collect()
    }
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

impl<T: ScratchElement> Scratch<T> {
    /// Asks for `len` elements for each member of each team, in one block.
    pub fn per_member(len: usize) -> ScratchSize<T> {
        ScratchSize {
            per_member: true,
            ..Self::per_team(len)
        }
    }
}

impl<T: ScratchElement, const R: usize> Scratch<T, R> {
    /// Asks for this many elements for each team: a count, or two or three extents.
    pub fn per_team(extents: impl Extents<R>) -> ScratchSize<T, R> {
        ScratchSize {
            extents: extents.into_array(),
            per_member: false,
            element: PhantomData,
        }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// The length of each axis.
    #[inline]
    pub fn extents(&self) -> [usize; R] {
        self.extents
    }

    /// Borrows the elements to read them.
    #[inline(always)]
    pub fn view(&self) -> ViewRef<'_, T, R> {
        // SAFETY: There is an element for each position within the extents.
        unsafe { self.elements.into_view().with_shape(self.extents) }
    }

    /// Borrows the elements to change them.
    #[inline(always)]
    pub fn view_mut(&mut self) -> ViewMut<'_, T, R> {
        // SAFETY: There is an element for each position within the extents.
        unsafe { (&mut self.elements).into_view().with_shape(self.extents) }
    }
}

impl<T, const R: usize> Scratch<T, R> {
    /// Where the element at `index` is, or else a panic.
    #[inline(always)]
    #[track_caller]
    fn place(&self, index: [usize; R]) -> usize {
        let mut place = 0;
        for (axis, (index, extent)) in index.into_iter().zip(self.extents).enumerate() {
            if index >= extent {
                refuse_index(axis, index, extent);
            }
            place = place * extent + index;
        }
        place
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn refuse_index(axis: usize, index: usize, extent: usize) -> ! {
    panic!("index {index} is out of range for axis {axis} of scratch, whose extent is {extent}");
}

impl<'a, T: ScratchElement, const R: usize> IntoView for &'a Scratch<T, R> {
    type View = ViewRef<'a, T, R>;

    #[inline(always)]
    fn into_view(self) -> Self::View {
        self.view()
    }
}

impl<'a, T: ScratchElement, const R: usize> IntoView for &'a mut Scratch<T, R> {
    type View = ViewMut<'a, T, R>;

    #[inline(always)]
    fn into_view(self) -> Self::View {
        self.view_mut()
    }
}

impl<T> Index<usize> for Scratch<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self.elements[index]
    }
}

impl<T> IndexMut<usize> for Scratch<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.elements[index]
    }
}

impl<T, const R: usize> Index<[usize; R]> for Scratch<T, R> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: [usize; R]) -> &T {
        // SAFETY: `place` is within the extents, for each position of which there is an element.
        unsafe { self.elements.get_unchecked(self.place(index)) }
    }
}

impl<T, const R: usize> IndexMut<[usize; R]> for Scratch<T, R> {
    #[inline(always)]
    fn index_mut(&mut self, index: [usize; R]) -> &mut T {
        let place = self.place(index);
        // SAFETY: `place` is within the extents, for each position of which there is an element.
        unsafe { self.elements.get_unchecked_mut(place) }
    }
}

// SAFETY: Each item owns its memory.
unsafe impl<T: ScratchElement, I, const R: usize> Operand<I> for ScratchSize<T, R> {
    seal!();

    type Item = Scratch<T, R>;

    fn covers(&self, _end: &[usize]) -> bool {
        true
    }

    fn is_dense(&self, _column_major: bool) -> bool {
        true
    }

    fn scratch(&self) -> ScratchBytes {
        let len = index::count(&self.extents).unwrap_or(usize::MAX);
        let bytes = len.saturating_mul(size_of::<T>());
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
        let (extents, per_member) = (&self.extents, self.per_member);
        visit(Argument::Scratch {
            extents,
            per_member,
        });
    }

    #[inline(always)]
    unsafe fn item(&self, _index: I, hint: Hint) -> Scratch<T, R> {
        let mut extents = self.extents;
        extents[0] *= if self.per_member { hint.team_size } else { 1 };
        let len = index::count(&extents).expect("the scratch fits in memory");
        Scratch {
            elements: T::zeros(len),
            extents,
        }
    }
}
