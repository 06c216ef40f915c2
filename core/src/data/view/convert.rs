//! The data that can be used as a view without a copy.

use super::part::Raw;
use super::{Borrow, Part, View, ViewMut, ViewRef};
use crate::data::Value;

/// Data that can be borrowed as a view with no copy: a reference to a [`View`], a slice, an array
/// or a `Vec`, a [`Part`], and with the `ndarray` feature an array or array view.
///
/// ```
/// use granum::IntoView;
///
/// let positions = vec![0.5_f32; 300];
/// assert_eq!(positions.into_view().reshape([100, 3]).extents(), [100, 3]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used as a view",
    note = "borrow a `View`, a slice or a `Vec`: `&x` to read it, `&mut x` to write it"
)]
pub trait IntoView {
    /// A [`ViewRef`] or a [`ViewMut`].
    type View;

    /// Borrows the data.
    fn into_view(self) -> Self::View;
}

/// Implements the trait for `&X` and `&mut X`, given an expression for each.
macro_rules! references {
    ($([$($generics:tt)*] $data:ty, $rank:tt, |$this:ident| $shared:expr, $unique:expr;)*) => {$(
        impl<'a, $($generics)*> IntoView for &'a $data {
            type View = ViewRef<'a, T, $rank>;

            fn into_view(self) -> Self::View {
                let $this = self;
                $shared
            }
        }

        impl<'a, $($generics)*> IntoView for &'a mut $data {
            type View = ViewMut<'a, T, $rank>;

            fn into_view(self) -> Self::View {
                let $this = self;
                $unique
            }
        }
    )*};
}

references! {
    [T] [T], 1, |slice|
        // SAFETY: The view takes over the slice's borrow, and only reads.
        unsafe { Part::from_raw(Raw::row_major(slice.as_ptr().cast_mut().cast(), [slice.len()])) },
        // SAFETY: The view takes over the slice's borrow.
        unsafe { Part::from_raw(Raw::row_major(slice.as_mut_ptr().cast(), [slice.len()])) };
    [T, const N: usize] [T; N], 1, |array| array[..].into_view(), (&mut array[..]).into_view();
    [T] Vec<T>, 1, |vec| vec[..].into_view(), (&mut vec[..]).into_view();
    [T] Box<[T]>, 1, |boxed| boxed[..].into_view(), (&mut boxed[..]).into_view();
    [T: Value, const R: usize] View<T, R>, R, |view| view.view(), view.view_mut();
}

impl<B: Borrow, const R: usize> IntoView for Part<B, R> {
    type View = Self;

    fn into_view(self) -> Self {
        self
    }
}

impl<'a, B: Borrow, const R: usize> IntoView for &'a Part<B, R> {
    type View = ViewRef<'a, B::Element, R>;

    fn into_view(self) -> Self::View {
        self.view()
    }
}

impl<'a, T, const R: usize> IntoView for &'a mut ViewMut<'_, T, R> {
    type View = ViewMut<'a, T, R>;

    fn into_view(self) -> Self::View {
        self.view_mut()
    }
}

#[cfg(feature = "ndarray")]
mod with_ndarray {
    use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Data, DataMut, Dim, Dimension};

    use super::{IntoView, Part, Raw, ViewMut, ViewRef};

    fn raw<T, const R: usize>(first: *const T, shape: &[usize], strides: &[isize]) -> Raw<R> {
        let mut raw = Raw::row_major(first.cast_mut().cast(), std::array::from_fn(|i| shape[i]));
        raw.strides.copy_from_slice(strides);
        raw
    }

    impl<'a, T, const R: usize> IntoView for ArrayView<'a, T, Dim<[usize; R]>>
    where
        Dim<[usize; R]>: Dimension,
    {
        type View = ViewRef<'a, T, R>;

        fn into_view(self) -> Self::View {
            // SAFETY: The view takes over the borrow of the same elements, and only reads.
            unsafe { Part::from_raw(raw(self.as_ptr(), self.shape(), self.strides())) }
        }
    }

    impl<'a, T, const R: usize> IntoView for ArrayViewMut<'a, T, Dim<[usize; R]>>
    where
        Dim<[usize; R]>: Dimension,
    {
        type View = ViewMut<'a, T, R>;

        fn into_view(mut self) -> Self::View {
            // SAFETY: The view takes over the borrow of the same elements, which are distinct.
            unsafe { Part::from_raw(raw(self.as_mut_ptr(), self.shape(), self.strides())) }
        }
    }

    impl<'a, S: Data, const R: usize> IntoView for &'a ArrayBase<S, Dim<[usize; R]>>
    where
        Dim<[usize; R]>: Dimension,
    {
        type View = ViewRef<'a, S::Elem, R>;

        fn into_view(self) -> Self::View {
            self.view().into_view()
        }
    }

    impl<'a, S: DataMut, const R: usize> IntoView for &'a mut ArrayBase<S, Dim<[usize; R]>>
    where
        Dim<[usize; R]>: Dimension,
    {
        type View = ViewMut<'a, S::Elem, R>;

        fn into_view(self) -> Self::View {
            self.view_mut().into_view()
        }
    }
}
