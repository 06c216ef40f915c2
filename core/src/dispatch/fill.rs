//! Gives every element of a view one value.

use granum_tools_api::KernelKind;

use super::{KernelLabel, header, hooks, run_plan};
use crate::backend::{Backend, BackendInterface, with_backend};
use crate::data::index::MAX_RANK;
use crate::data::{IntoView, Value, ViewMut};
use crate::error::Result;

/// Writes `value` to every element of `to`, whatever its rank and strides. It runs where the
/// elements are, and on a GPU it is only queued. Tools see it as a `parallel_for`.
///
/// # Errors
///
/// If the view is on a GPU that has been lost, or the value holds a `usize` or an `isize` that does
/// not fit in the 32 bits that they have there.
///
/// ```
/// use granum::prelude::*;
///
/// let mut plate = View::new("plate", [2, 3])?;
/// fill("cold", &mut plate, 20.0_f32)?;
/// fill("hot edge", plate.view_mut().slice(1, ..1), 90.0)?;
/// assert_eq!(plate.to_vec()?, [90.0, 20.0, 20.0, 90.0, 20.0, 20.0]);
/// # Ok::<(), granum::Error>(())
/// ```
#[track_caller]
pub fn fill<'a, T: Value, const R: usize>(
    label: impl KernelLabel,
    to: impl IntoView<View = ViewMut<'a, T, R>>,
    value: T,
) -> Result<()> {
    let (header, to) = (header(&label, "fill", KernelKind::For), to.into_view());
    let (shape, len) = (to.extents(), [to.len()]);
    let is_index_space = (1..=MAX_RANK).contains(&R);
    let extents = if is_index_space { &shape[..] } else { &len };
    let outcome = with_backend!(Backend::at(to.layout().home()), |backend| {
        let checked = backend.check_fill(header.label, to.in_memory_order(), value);
        run_plan(checked, &header, backend.device(), extents, |open| {
            hooks::derive_fill(open, len[0] * size_of::<T>());
        })
    });
    outcome.map(drop).map_err(|error| error.about(header.label))
}
