//! The grids of one dispatch, gathered so that they are queued and timed as a whole.

use std::borrow::Cow;
use std::sync::Arc;

use granum_host::OpenDispatch;

use super::GpuPlan;
use super::code::Code;
use crate::backend::Total;
use crate::backend::gpu::buffer::Buffer;
use crate::backend::gpu::context::Gpu;
use crate::backend::gpu::faults::Access;
use crate::backend::gpu::limit::Limit;
use crate::backend::gpu::pipeline::Grid;
use crate::backend::gpu::queue::Queued;
use crate::backend::gpu::skeleton::{End, Header, Skeleton};
use crate::backend::gpu::tiling::Bounds;
use crate::backend::gpu::timing::Stopwatch;
use crate::error::Result;

pub(super) struct Grids<'a> {
    plan: &'a GpuPlan<'a>,
    gpu: Gpu,
    label: Cow<'a, str>,
    open: Option<&'a mut OpenDispatch>,
    grids: Vec<Grid>,
    accesses: Vec<Access>,
    partials: Option<Arc<Buffer>>,
}

impl<'a> Grids<'a> {
    pub(super) fn new(plan: &'a GpuPlan<'a>, open: Option<&'a mut OpenDispatch>) -> Self {
        Self {
            plan,
            gpu: plan.code.translations.gpu,
            label: plan.dispatch.header.label(),
            open,
            grids: Vec::new(),
            accesses: Vec::new(),
            partials: None,
        }
    }

    /// Finds room for partial totals.
    pub(super) fn reserve(&mut self, bytes: u64) -> Result<()> {
        let limit = self.gpu.max_view_bytes();
        Limit::PARTIALS.check(bytes, limit)?;
        let shared = &self.gpu.context().partials;
        self.partials = shared
            .lock()
            .clone()
            .filter(|buffer| buffer.raw().size() >= bytes);
        if self.partials.is_none() {
            let bytes = bytes.next_power_of_two().max(1 << 16).min(limit) / 4 * 4;
            self.partials = Some(Arc::new(Buffer::new(self.gpu, &self.label, bytes)?));
            shared.lock().clone_from(&self.partials);
        }
        Ok(())
    }

    /// Adds a grid over `bounds`, whose tiles have their totals from place `coarse` on.
    pub(super) fn add(
        &mut self,
        code: &Code<'_>,
        skeleton: Skeleton,
        bounds: Bounds,
        coarse: u32,
    ) -> Result<()> {
        let (context, geometry) = (self.gpu.context(), &self.plan.dispatch.geometry);
        let program = code.translations.program(skeleton.team())?;
        let pipeline = code.pipeline(&self.label, &program, skeleton)?;
        let (end, extents) = match skeleton {
            Skeleton::Fold {
                end: End::Output, ..
            } => (&[1][..], &[1][..]),
            _ => (geometry.end(), geometry.extents()),
        };
        let first_view = self.accesses.len() as u32;
        self.accesses.extend(code.accesses(&program, end, extents));
        let partials = self.partials.as_deref().filter(|_| skeleton.has_partials());
        let group = context.bind(
            &pipeline,
            partials.into_iter().chain(code.buffers.iter().copied()),
        )?;
        let grid = skeleton.grid(&bounds, &context.device.limits);
        let values = Header {
            groups: skeleton.groups(&bounds),
            grid,
            coarse,
            first_view,
            bounds,
        }
        .words(&code.words);
        self.grids.push(Grid {
            pipeline,
            group,
            values,
            grid,
        });
        Ok(())
    }

    pub(super) fn queue(mut self) -> Result<Total> {
        let (gpu, plan, queued) = (self.gpu, self.plan, self.take());
        gpu.enqueue(&plan.permit, |tail| tail.dispatch(queued, None))?;
        Ok(Total::None)
    }

    /// As [`Self::queue`], followed by a read of `bytes` of the partial totals at `offset`.
    pub(super) fn queue_and_read(mut self, offset: u64, bytes: u64) -> Result<Total> {
        let partials = self.partials.take().expect("room was reserved");
        let mut queued = self.take();
        let download = partials.read(offset..offset + bytes, |tail, transfer, received| {
            queued.accesses.push(received);
            tail.dispatch(queued, Some(transfer));
        })?;
        Ok(Total::Pending(Box::new(|| download.wait(<[u8]>::to_vec))))
    }

    fn take(&mut self) -> Queued<'_> {
        Queued {
            label: &self.label,
            grids: std::mem::take(&mut self.grids),
            accesses: std::mem::take(&mut self.accesses),
            items: self.plan.divisions.bounds.items(),
            stopwatch: Stopwatch::of(&self.gpu.context().device, self.open.take()),
        }
    }
}
