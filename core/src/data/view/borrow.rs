//! The two ways in which a view holds its elements.

/// `&T` or `&mut T`: how a [`Part`](super::Part) holds each of its elements.
pub trait Borrow {
    sealed!();

    /// `T`.
    type Element;

    #[doc(hidden)]
    const WRITES: bool;

    /// # Safety
    ///
    /// `element` must be valid, and free of conflicting borrows, for the life of the result.
    #[doc(hidden)]
    unsafe fn from_ptr(element: *mut Self::Element) -> Self;
}

impl<T> Borrow for &T {
    seal!();

    type Element = T;
    const WRITES: bool = false;

    #[inline]
    unsafe fn from_ptr(element: *mut T) -> Self {
        // SAFETY: The caller passes a valid element that nothing writes while the result lives.
        unsafe { &*element }
    }
}

impl<T> Borrow for &mut T {
    seal!();

    type Element = T;
    const WRITES: bool = true;

    #[inline]
    unsafe fn from_ptr(element: *mut T) -> Self {
        // SAFETY: The caller passes a valid element that nothing else uses while the result lives.
        unsafe { &mut *element }
    }
}
