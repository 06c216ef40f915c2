//! New views.

use super::{deep_copy, hooks};
use crate::backend::{Backend, BackendInterface, cpu::Cpu, with_backend};
use crate::data::{Allocation, Home, Packing, Value, View};
use crate::error::Result;

impl<T: Value, const R: usize> View<T, R> {
    /// A view of zeros on the back end that `GRANUM_BACKEND` names.
    ///
    /// # Errors
    ///
    /// If that back end cannot be used, or cannot hold the view.
    pub fn new(label: impl AsRef<str>, shape: [usize; R]) -> Result<Self> {
        Self::new_on(Backend::from_env()?, label, shape)
    }

    /// As [`new`](Self::new), on `backend`.
    pub fn new_on(backend: Backend, label: impl AsRef<str>, shape: [usize; R]) -> Result<Self> {
        Self::allocate(backend, label.as_ref(), shape, |_| T::ZERO)
    }

    /// As [`new`](Self::new), with `element(index)` at each index. The function runs on the CPU's
    /// threads, so each page is first touched by a thread that will work on it.
    pub fn from_fn(
        label: impl AsRef<str>,
        shape: [usize; R],
        element: impl Fn([usize; R]) -> T + Sync,
    ) -> Result<Self> {
        Self::from_fn_on(Backend::from_env()?, label, shape, element)
    }

    /// As [`from_fn`](Self::from_fn), on `backend`.
    pub fn from_fn_on(
        backend: Backend,
        label: impl AsRef<str>,
        shape: [usize; R],
        element: impl Fn([usize; R]) -> T + Sync,
    ) -> Result<Self> {
        let mut view = Self::allocate(backend, label.as_ref(), shape, &element)?;
        if let Home::Device(_) = view.home() {
            let label = format!("{}_mirror", view.label());
            deep_copy(
                &mut view,
                &Self::allocate(Backend::Cpu, &label, shape, &element)?,
            )?;
        }
        Ok(view)
    }

    /// A view that holds `element(index)` if it is on the host, and else zeros.
    fn allocate(
        backend: Backend,
        label: &str,
        shape: [usize; R],
        element: impl Fn([usize; R]) -> T + Sync,
    ) -> Result<Self> {
        let storage = with_backend!(backend, |backend| backend.allocate::<T>(label, &shape));
        let storage = storage.map_err(|error| error.about(label))?;
        let is_on_host = storage.host_start().is_some();
        let each = if is_on_host {
            size_of::<T>()
        } else {
            T::TYPE.size(Packing::Dense)
        };
        let bytes = shape
            .iter()
            .fold(each, |bytes, &extent| bytes.wrapping_mul(extent));
        let allocation = Allocation {
            label: label.into(),
            _reported: hooks::allocate(label, &storage, bytes),
            storage,
        };
        // SAFETY: The back end made room for the shape. A view on the host is filled next, and is
        // dropped unread if that panics.
        let mut view = unsafe { Self::owning(allocation, shape) };
        if is_on_host {
            let is_serial = backend == Backend::Serial;
            Cpu { is_serial }.fill(view.view_mut(), None, element);
        }
        Ok(view)
    }
}
