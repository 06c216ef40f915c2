//! Copies between views, and everything that reads a view through one.

use std::borrow::Cow;

use super::hooks;
use crate::backend::{Backend, BackendInterface, with_backend};
use crate::data::{
    Borrow, Distinct, IntoView, Offsets, Packing, Part, Position, Value, View, ViewMut, ViewRef,
};
use crate::error::{Result, error, name_view};

/// A download of this size takes much longer than a round trip to the device.
const LONG_DOWNLOAD_BYTES: usize = 1 << 20;

/// Copies every element of `from` to the same index of `to`, whatever their strides and memory
/// spaces. Tools see it as a copy.
///
/// # Errors
///
/// If the shapes differ, or a queued kernel failed.
///
/// ```
/// use granum::{View, deep_copy};
///
/// let mut weights = View::new("weights", [3])?;
/// deep_copy(&mut weights, &[0.25_f32, 0.5, 0.25])?;
/// assert_eq!(weights.to_vec()?, [0.25, 0.5, 0.25]);
/// # Ok::<(), granum::Error>(())
/// ```
pub fn deep_copy<'to, 'from, T: Value, const R: usize>(
    to: impl IntoView<View = ViewMut<'to, T, R>>,
    from: impl IntoView<View = ViewRef<'from, T, R>>,
) -> Result<()> {
    let (to, from) = (to.into_view(), from.into_view());
    if to.extents() != from.extents() {
        let mismatch = error!(
            Mismatch,
            "cannot copy {} of shape {:?} into shape {:?}; slice or reshape one side to match",
            name_view(from.label()),
            from.extents(),
            to.extents()
        );
        return Err(mismatch.about(to.label()));
    }
    let sides = [to.layout(), from.layout()];
    let is_on_host = sides.iter().all(|side| side.is_on_host());
    let bytes = to.len()
        * if is_on_host {
            size_of::<T>()
        } else {
            T::TYPE.size(Packing::Dense)
        };
    let source = Backend::at(from.layout().home());
    let is_download = !from.layout().is_on_host() && source != Backend::at(to.layout().home());

    // The tools see the wait for a download as a fence: before a long copy, so that the wait does
    // not lower its measured bandwidth, and inside a short one, to save a round trip.
    let (reason, is_long) = ("granum::deep_copy", bytes >= LONG_DOWNLOAD_BYTES);
    if is_download && is_long {
        hooks::fence(reason, source.device(), || {
            with_backend!(source, |source| source.wait())
        });
    }
    let _copy = hooks::begin_copy(sides, bytes);
    if is_download && !is_long {
        return hooks::fence(reason, source.device(), || copy(to, from));
    }
    copy(to, from)
}

fn copy<T: Value, const R: usize>(
    mut to: ViewMut<'_, T, R>,
    from: ViewRef<'_, T, R>,
) -> Result<()> {
    let backend = Backend::at(to.layout().home().and(from.layout().home()));
    let suits = |view: ViewRef<'_, T, R>| {
        Backend::at(view.layout().home()) == backend || view.as_slice().is_some()
    };
    if suits(to.view()) && suits(from) {
        let copied = with_backend!(backend, |backend| backend.copy(to.view_mut(), from));
        return copied.map_err(|error| error.about(from.label().or(to.label())));
    }
    // A host view has gaps, or the two are on different devices.
    let mut dense = vec![T::ZERO; to.len()];
    copy((&mut dense).into_view().reshape(from.extents()), from)?;
    copy(to, dense.into_view().reshape(from.extents()))
}

impl<B: Borrow<Element: Value>, const R: usize> Part<B, R> {
    /// The elements in row-major order, from any memory space.
    ///
    /// # Errors
    ///
    /// If a queued kernel failed.
    pub fn to_vec(&self) -> Result<Vec<B::Element>> {
        let mut elements = vec![Value::ZERO; self.len()];
        deep_copy((&mut elements).into_view().reshape(self.extents()), self)?;
        Ok(elements)
    }
}

impl<T: Value, const R: usize> View<T, R> {
    /// A copy on the host, labelled `<label>_mirror`. It waits for kernels that write this view.
    ///
    /// # Errors
    ///
    /// If there is not enough memory, or a queued kernel failed.
    pub fn mirror(&self) -> Result<Self> {
        let label = format!("{}_mirror", self.label());
        let mut mirror = Self::new_on(Backend::for_host_data(), label, self.extents())?;
        deep_copy(&mut mirror, self)?;
        Ok(mirror)
    }

    /// The elements in row-major order. It waits for queued kernels, and fails if one did.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }
}

impl<T: Value> View<T, 0> {
    /// The one element, from any memory space. It waits and fails as [`mirror`](Self::mirror) does.
    pub fn get(&self) -> Result<T> {
        let mut value = [T::ZERO];
        deep_copy((&mut value).into_view().reshape([]), self)?;
        Ok(value[0])
    }
}

/// The list's elements where the CPU can read them.
fn on_host<'a, P: Position>(list: &'a ViewRef<'_, P, 1>) -> Result<Cow<'a, [P]>> {
    match list.as_slice() {
        Some(slice) => Ok(slice.into()),
        None => Ok(list.to_vec()?.into()),
    }
}

impl<'a, P: Position> Offsets<'a, P> {
    /// Checks `list` on the host, reading it back first if it is on a GPU.
    ///
    /// # Errors
    ///
    /// If an offset is less than the one before it.
    pub fn new(list: impl IntoView<View = ViewRef<'a, P, 1>>) -> Result<Self> {
        let list = list.into_view();
        // SAFETY: `on_host` gives the list's own elements.
        unsafe { Self::check(list, &on_host(&list)?) }.map_err(|error| error.about(list.label()))
    }
}

impl<'a, P: Position> Distinct<'a, P> {
    /// Checks `list` on the host, reading it back first if it is on a GPU.
    ///
    /// # Errors
    ///
    /// If an index repeats.
    pub fn new(list: impl IntoView<View = ViewRef<'a, P, 1>>) -> Result<Self> {
        let list = list.into_view();
        // SAFETY: `on_host` gives the list's own elements.
        unsafe { Self::check(list, &on_host(&list)?) }.map_err(|error| error.about(list.label()))
    }
}
