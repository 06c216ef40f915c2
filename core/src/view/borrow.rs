//! The two ways in which a view holds its elements.

/// `&T` or `&mut T`: how a [`Part`](super::Part) holds each of its elements.
pub trait Borrow: sealed::Sealed {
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
    type Element = T;
    const WRITES: bool = false;

    #[inline(always)]
    unsafe fn from_ptr(element: *mut T) -> Self {
        // SAFETY: The caller's promise.
        unsafe { &*element }
    }
}

impl<T> Borrow for &mut T {
    type Element = T;
    const WRITES: bool = true;

    #[inline(always)]
    unsafe fn from_ptr(element: *mut T) -> Self {
        // SAFETY: The caller's promise.
        unsafe { &mut *element }
    }
}

mod sealed {
    pub trait Sealed {}
    impl<T> Sealed for &T {}
    impl<T> Sealed for &mut T {}
}
