//! Borrowed views, and access to their elements.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;
use std::{fmt, slice};

use super::{Allocation, Borrow, Layout};
use crate::data::index;
use crate::error::{Error, name_view};
use crate::inline;

/// A read-only view of rank `R`.
pub type ViewRef<'a, T, const R: usize> = Part<&'a T, R>;

/// A mutable view of rank `R`.
pub type ViewMut<'a, T, const R: usize> = Part<&'a mut T, R>;

/// The read-only row, chunk or segment that one iteration gets.
pub type Row<'a, T> = ViewRef<'a, T, 1>;

/// The row, chunk or segment that one iteration owns.
pub type RowMut<'a, T> = ViewMut<'a, T, 1>;

/// The read-only tile that one iteration gets.
pub type Tile<'a, T, const R: usize> = ViewRef<'a, T, R>;

/// The tile that one iteration owns.
pub type TileMut<'a, T, const R: usize> = ViewMut<'a, T, R>;

/// All or part of an array, borrowed: a [`ViewRef`] or a [`ViewMut`].
///
/// Its indices start at 0 along each axis, and its strides may be anything. Indexing panics if
/// the index is out of range or the elements are on a GPU.
///
/// ```
/// use granum::IntoView;
///
/// let mut data = [0, 1, 2, 3, 4, 5];
/// let mut matrix = (&mut data).into_view().reshape([2, 3]);
/// matrix[[1, 0]] = 30;
/// assert_eq!(matrix.view().transposed().to_vec()?, [0, 30, 1, 4, 2, 5]);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Part<B, const R: usize> {
    pub(super) raw: Raw<R>,
    borrow: PhantomData<B>,
}

// SAFETY: A part stands for one `B` for each element, and only reads its allocation.
unsafe impl<B: Send, const R: usize> Send for Part<B, R> {}
// SAFETY: A shared part gives out only what `&B` would, and only reads its allocation.
unsafe impl<B: Sync, const R: usize> Sync for Part<B, R> {}

/// Where the elements are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Raw<const R: usize> {
    /// The element at index 0. On a device, this address is its offset in the buffer.
    pub(super) first: *mut u8,
    pub(super) extents: [usize; R],
    /// In elements.
    pub(super) strides: [isize; R],
    /// The first extent (1 for rank 0) on the host, and 0 on a device. Indexing checks against
    /// this, so that one comparison refuses both an index out of range and a view on a device.
    pub(super) reach: usize,
    /// The least index that indexing allows. It is 0 but in a [window](Part::into_window).
    origin: [usize; R],
    pub(super) owner: Option<NonNull<Allocation>>,
}

/// Runs `$body` for each axis of rank `$rank`, with no loop for the usual ranks. A loop, even of
/// one iteration, lets LLVM rewrite the bounds checks in a way that its vectoriser cannot follow.
macro_rules! for_each_axis {
    ($axis:ident in $rank:ident => $body:block) => {
        for_each_axis!($axis $rank $body 0 1 2 3 4 5);
        if const { $rank > 6 } {
            #[allow(clippy::needless_range_loop)]
            for $axis in 6..$rank $body
        }
    };
    ($axis:ident $rank:ident $body:block $($number:literal)*) => {$(
        if const { $number < $rank } {
            let $axis = $number;
            $body
        }
    )*};
}

impl<const R: usize> Raw<R> {
    #[inline]
    pub(super) fn row_major(first: *mut u8, extents: [usize; R]) -> Self {
        let mut strides = [1_isize; R];
        for axis in (1..R).rev() {
            // This wraps only for a shape with no elements.
            strides[axis - 1] = strides[axis].wrapping_mul(extents[axis] as isize);
        }
        Self {
            first,
            extents,
            strides,
            reach: extents.first().map_or(1, |&extent| extent),
            origin: [0; R],
            owner: None,
        }
    }

    /// A view of the same memory. It must have no elements if this has none.
    #[inline]
    pub(super) fn derive<const S: usize>(
        &self,
        first: *mut u8,
        extents: [usize; S],
        strides: [isize; S],
    ) -> Raw<S> {
        let on_host = self.reach == self.extents.first().map_or(1, |&extent| extent);
        Raw {
            first,
            extents,
            strides,
            reach: usize::from(on_host) * extents.first().map_or(1, |&extent| extent),
            origin: [0; S],
            owner: self.owner,
        }
    }

    /// The same, with the constant origin 0.
    #[inline(always)]
    pub(super) fn without_origin(mut self) -> Self {
        self.origin = [0; R];
        self
    }

    /// The address of the element at `index`, which has `R` or fewer coordinates.
    #[inline(always)]
    pub(super) fn address<T>(&self, index: &[usize]) -> *mut T {
        let step = |(&position, stride)| (position as isize).wrapping_mul(stride);
        let offset = index
            .iter()
            .zip(self.strides)
            .map(step)
            .fold(0, isize::wrapping_add);
        self.first.cast::<T>().wrapping_offset(offset)
    }

    /// As [`address`](Self::address), in steps that let the optimiser hoist all but the last.
    ///
    /// # Safety
    ///
    /// The element must exist on the host.
    #[inline(always)]
    unsafe fn element<T>(&self, index: &[usize]) -> *mut T {
        let mut element = self.first.cast::<T>();
        for_each_axis!(axis in R => {
            let offset = (index[axis] as isize).wrapping_mul(self.strides[axis]);
            // SAFETY: Each step ends on an element: the one whose later coordinates are 0.
            element = unsafe { element.offset(offset) };
        });
        element
    }

    /// The address of an element that the CPU can reach, or else a panic.
    #[inline]
    #[track_caller]
    pub(super) fn checked<T>(self, index: [usize; R]) -> *mut T {
        // Nothing here may have its address taken, or it would stay in memory in the hot loop.
        if R == 0 && self.reach == 0 {
            refuse_index(self.owner, 0, 0, 0);
        }
        for_each_axis!(axis in R => {
            let extent = self.extents[axis];
            if index[axis].wrapping_sub(self.origin[axis]) >= if axis == 0 { self.reach } else { extent } {
                refuse_index(self.owner, axis, index[axis], extent);
            }
        });
        // SAFETY: The index is within the extents from the origin, all of which are elements, and
        // `reach` has shown that this is host memory.
        unsafe { self.element(&index) }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn refuse_index(owner: Option<NonNull<Allocation>>, axis: usize, index: usize, extent: usize) -> ! {
    // SAFETY: `owner` comes from a live view or part, which keeps its allocation alive.
    let owner = owner.map(|owner| unsafe { owner.as_ref() });
    let label = owner.map(|owner| &*owner.label);
    if owner.is_some_and(|owner| owner.storage.host_start().is_none()) {
        panic!("{}", Error::not_on_host(label));
    }
    let view = name_view(label);
    panic!("index {index} is out of range for axis {axis} of {view}, whose extent is {extent}");
}

impl<B: Borrow, const R: usize> Part<B, R> {
    /// # Safety
    ///
    /// The elements and the owner must be borrowed as `B` says. If `B` is `&mut`, no two indices
    /// may give one element.
    #[inline]
    pub(super) unsafe fn from_raw(raw: Raw<R>) -> Self {
        Self {
            raw,
            borrow: PhantomData,
        }
    }

    /// The length of each axis.
    pub fn extents(&self) -> [usize; R] {
        self.raw.extents
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        (self.raw.extents.iter()).fold(1, |len, &extent| extent.wrapping_mul(len))
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The label of the [`View`](super::View) that this is a part of, if any.
    pub fn label(&self) -> Option<&str> {
        self.layout().label()
    }

    /// Borrows the elements to read them.
    #[inline]
    pub fn view(&self) -> ViewRef<'_, B::Element, R> {
        // SAFETY: The result borrows `self`, which can read every element.
        unsafe { Part::from_raw(self.raw) }
    }

    /// The elements, if they are on the host and in row-major order with no gaps.
    pub fn as_slice(&self) -> Option<&[B::Element]> {
        let first = self.contiguous()?;
        // SAFETY: The elements are one block, which `self` lets the result read.
        Some(unsafe { slice::from_raw_parts(first, self.len()) })
    }

    /// The first element, if [`as_slice`](Self::as_slice) would succeed.
    pub(super) fn contiguous(&self) -> Option<*mut B::Element> {
        if self.is_empty() {
            return Some(NonNull::dangling().as_ptr());
        }
        (self.raw.reach > 0 && self.is_row_major()).then(|| self.raw.first.cast())
    }

    pub(super) fn is_row_major(&self) -> bool {
        let dense = Raw::row_major(self.raw.first, self.raw.extents).strides;
        let fits =
            |axis: usize| self.raw.extents[axis] < 2 || self.raw.strides[axis] == dense[axis];
        self.is_empty() || (0..R).all(fits)
    }

    fn owner(&self) -> Option<&Allocation> {
        // SAFETY: A part borrows the view that owns the allocation, so it cannot outlive it.
        self.raw.owner.map(|owner| unsafe { owner.as_ref() })
    }

    pub(crate) fn layout(&self) -> Layout<'_> {
        Layout {
            owner: self.owner(),
            first: self.raw.first,
            element_bytes: size_of::<B::Element>(),
            extents: &self.raw.extents,
            strides: &self.raw.strides,
        }
    }

    /// The extents that the CPU can reach: on a device the first is 0.
    pub(crate) fn reach(&self, axis: usize) -> usize {
        match axis {
            0 => self.raw.reach,
            _ => self.raw.extents[axis],
        }
    }

    /// Whether the CPU can reach the elements, if there are any.
    pub(crate) fn is_reachable(&self) -> bool {
        self.raw.reach > 0 || R > 0 && self.raw.extents[0] == 0
    }

    /// Where the element at `index` is, or would be.
    #[inline(always)]
    pub(crate) fn address(&self, index: &[usize]) -> *mut B::Element {
        self.raw.address(index)
    }

    /// The distance in elements between neighbours along `axis`.
    #[inline]
    pub(crate) fn stride(&self, axis: usize) -> isize {
        self.raw.strides[axis]
    }

    /// A second part with the same elements, with the stride of `unit_axis` as the constant 1.
    ///
    /// # Safety
    ///
    /// That stride must be 1, and the two parts must not be used to make conflicting borrows.
    #[inline(always)]
    pub(crate) unsafe fn alias(&self, unit_axis: Option<usize>) -> Self {
        let mut raw = self.raw.without_origin();
        if let Some(stride) = unit_axis.and_then(|axis| raw.strides.get_mut(axis)) {
            *stride = 1;
        }
        // SAFETY: The elements are those of `self`, and the caller avoids conflicting borrows.
        unsafe { Self::from_raw(raw) }
    }

    /// The element at `index`.
    ///
    /// # Safety
    ///
    /// It must be within [`reach`](Self::reach).
    #[inline(always)]
    pub(crate) unsafe fn into_element(self, index: &[usize]) -> B {
        // SAFETY: The caller passes an index within reach, and `self` is consumed.
        unsafe { B::from_ptr(self.raw.element(index)) }
    }

    /// A part that allows only the indices from `before` less than `index` to `after` more. A check
    /// of `index` plus a constant is then the same at every index, and leaves the loop.
    ///
    /// # Safety
    ///
    /// They must be within [`reach`](Self::reach).
    #[inline(always)]
    pub(crate) unsafe fn into_window(
        self,
        index: [usize; R],
        before: &[usize],
        after: &[usize],
    ) -> Self {
        let mut raw = self.raw;
        for_each_axis!(axis in R => {
            raw.origin[axis] = index[axis].wrapping_sub(before[axis]);
            raw.extents[axis] = before[axis] + 1 + after[axis];
        });
        raw.reach = raw.extents.first().map_or(1, |&extent| extent);
        // SAFETY: The view has the window's elements. All but indexing ignores the origin, and so
        // sees a corner of the view of that size.
        unsafe { Self::from_raw(raw) }
    }

    /// A part whose rows all have `run` as their element at `start`, and the strides 0.
    ///
    /// # Safety
    ///
    /// Its allocation must have `start` elements before `run`. The part may be used only for those
    /// of `run`, by an [`alias`](Self::alias) with the row's axis as the unit axis.
    #[inline(always)]
    pub(crate) unsafe fn redirected(self, run: *mut B::Element, start: usize) -> Self {
        let mut raw = self.raw;
        // SAFETY: The row starts `start` elements before `run`, and the caller uses only `run`.
        unsafe {
            (raw.first, raw.strides) = (run.sub(start).cast(), [0; R]);
            Self::from_raw(raw)
        }
    }

    /// Calls `body` with this part, of which it may use only the `len` elements from `index` along
    /// `axis`. They pass through a `&mut [T]`, which tells the optimiser that nothing else that
    /// the body touches overlaps them, so that it need not check or guess.
    ///
    /// # Safety
    ///
    /// Those elements must be within [`reach`](Self::reach) and have the stride 1, `len` must not
    /// be 0, and the part must be a mutable one. `body` gets strides of 0, so it may use only an
    /// [`alias`](Self::alias) with `axis` as the unit axis.
    #[inline(always)]
    pub(crate) unsafe fn with_exclusive<T>(
        self,
        index: &[usize],
        axis: usize,
        len: usize,
        body: impl FnOnce(Self) -> T,
    ) -> T {
        #[inline(always)]
        fn enter<E, T>(run: &mut [E], body: impl FnOnce(*mut E) -> T) -> T {
            body(run.as_mut_ptr())
        }

        let start = index[axis];
        // SAFETY: The caller passes `len` adjacent host elements of this mutable, consumed part.
        let run = unsafe { slice::from_raw_parts_mut(self.raw.element::<B::Element>(index), len) };
        inline::late(
            enter,
            run,
            #[inline(always)]
            // SAFETY: `body` uses only the elements of `run`, through an alias.
            move |run: *mut B::Element| body(unsafe { self.redirected(run, start) }),
        )
    }

    /// `len` elements, `stride` apart, from the one at `index`.
    ///
    /// # Safety
    ///
    /// They must be distinct elements of `self`, within [`reach`](Self::reach).
    #[inline(always)]
    pub(crate) unsafe fn into_line(self, index: &[usize], len: usize, stride: isize) -> Part<B, 1> {
        let raw = Raw {
            first: self.raw.address::<B::Element>(index).cast(),
            extents: [len],
            strides: [stride],
            reach: len,
            origin: [0],
            owner: self.raw.owner,
        };
        // SAFETY: The caller passes distinct elements within reach, and `self` is consumed.
        unsafe { Part::from_raw(raw) }
    }
}

impl<T, const R: usize> ViewMut<'_, T, R> {
    /// Borrows the elements to change them.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T, R> {
        // SAFETY: The result borrows `self` exclusively.
        unsafe { Part::from_raw(self.raw) }
    }

    /// The elements, if they are on the host and in row-major order with no gaps.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        let first = self.contiguous()?;
        // SAFETY: The elements are one block, and the result borrows `self` exclusively.
        Some(unsafe { slice::from_raw_parts_mut(first, self.len()) })
    }
}

impl<B: Borrow, const R: usize> Index<[usize; R]> for Part<B, R> {
    type Output = B::Element;

    #[inline(always)]
    fn index(&self, index: [usize; R]) -> &B::Element {
        // SAFETY: The index is checked, and the result borrows `self`.
        unsafe { &*self.raw.checked(index) }
    }
}

impl<T, const R: usize> IndexMut<[usize; R]> for ViewMut<'_, T, R> {
    #[inline(always)]
    fn index_mut(&mut self, index: [usize; R]) -> &mut T {
        // SAFETY: The index is checked, and the result borrows `self` exclusively.
        unsafe { &mut *self.raw.checked(index) }
    }
}

impl<B: Borrow> Index<usize> for Part<B, 1> {
    type Output = B::Element;

    #[inline(always)]
    fn index(&self, index: usize) -> &B::Element {
        &self[[index]]
    }
}

impl<T> IndexMut<usize> for ViewMut<'_, T, 1> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[[index]]
    }
}

/// Shows the label and the shape, and on the host the first few elements.
impl<B: Borrow<Element: fmt::Debug>, const R: usize> fmt::Debug for Part<B, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut first = Vec::new();
        let shown = if self.is_reachable() {
            self.len().min(8)
        } else {
            0
        };
        index::for_each_position(&self.raw.extents, 0..shown, |at| first.push(&self[at]));
        f.debug_struct("View")
            .field("label", &self.label())
            .field("extents", &self.raw.extents)
            .field("first", &first)
            .finish()
    }
}
