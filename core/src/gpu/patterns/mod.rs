//! The three patterns on a GPU. Below this file nothing is generic: a [`Call`] describes all.

mod code;
mod launch;
mod levels;
mod queueing;
mod shapes;
mod teams;

pub(super) use code::Programs;

use super::context::Gpu;
use crate::Reducer;
use crate::call::Call;
use crate::error::Result;
use crate::policy::Limits;
use crate::shader::{self, BoundReducer};
use levels::Total;

/// Queues a `parallel_for`.
pub(crate) fn for_each(call: &Call<'_>, gpu: Gpu) -> Result<()> {
    queueing::for_each(call, gpu).map_err(|error| call.error(error))
}

/// Queues a `parallel_reduce`. Returns its result, unless a kernel receives that on the device.
pub(crate) fn reduce<V>(call: &Call<'_>, gpu: Gpu, reducer: &impl Reducer<V>) -> Result<Option<V>> {
    total(call, reducer, None, |reducer| {
        queueing::reduce(call, gpu, reducer)
    })
}

/// Queues a `parallel_scan`. Returns its total, unless a kernel receives that on the device.
pub(crate) fn scan<V>(
    call: &Call<'_>,
    gpu: Gpu,
    reducer: &impl Reducer<V>,
    initial: Option<&V>,
) -> Result<Option<V>> {
    total(call, reducer, initial, |reducer| {
        queueing::scan(call, gpu, reducer)
    })
}

/// The largest and the recommended shapes for the call's kernel.
pub(crate) fn limits(call: &Call<'_>, gpu: Gpu) -> Result<Limits> {
    queueing::limits(call, gpu).map_err(|error| call.error(error))
}

fn total<V>(
    call: &Call<'_>,
    reducer: &impl Reducer<V>,
    initial: Option<&V>,
    queue: impl FnOnce(&BoundReducer) -> Result<Total>,
) -> Result<Option<V>> {
    let bound = BoundReducer::new(reducer, initial).map_err(|refusal| call.error(refusal))?;
    let bytes = queue(&bound).map_err(|error| call.error(error))?;
    Ok(bytes.map(|bytes| reducer.finish(shader::unpack_total(reducer, &bytes))))
}
