//! The dispatches of one kernel, gathered so that they are queued and timed as a whole.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use super::code::Code;
use super::shapes::{Division, Shapes};
use crate::Backend;
use crate::call::Call;
use crate::error::Result;
use crate::gpu::buffer::Buffer;
use crate::gpu::context::Gpu;
use crate::gpu::exit::Permit;
use crate::gpu::failure::Failure;
use crate::gpu::faults::Access;
use crate::gpu::pipeline::Dispatch;
use crate::gpu::queue::Job;
use crate::gpu::skeleton::{End, Header, Skeleton};
use crate::gpu::tiling::Space;
use crate::gpu::timing::Stopwatch;
use crate::policy::Geometry;
use crate::seam::{self, Watch};

/// A kernel that the tools have seen begin.
#[derive(Debug)]
pub(super) struct Launch<'a> {
    gpu: Gpu,
    label: Cow<'a, str>,
    geometry: Geometry,
    items: u64,
    watch: Watch,
    dispatches: Vec<Dispatch>,
    accesses: Vec<Access>,
    compiling: Duration,
    partials: Option<Arc<Buffer>>,
}

impl<'a> Launch<'a> {
    pub(super) fn begin(call: &Call<'a>, gpu: Gpu, shapes: &Shapes<'_>) -> (Self, Division) {
        let mut watch = call.begin(Backend::Gpu(gpu));
        let division = shapes.choose(call, &mut watch);
        let launch = Self {
            gpu,
            label: call.label(),
            geometry: call.geometry,
            items: shapes.space.items(),
            watch,
            dispatches: Vec::new(),
            accesses: Vec::new(),
            compiling: Duration::ZERO,
            partials: None,
        };
        (launch, division)
    }

    /// Finds room for partial totals.
    pub(super) fn reserve(&mut self, bytes: u64) -> Result<()> {
        let limit = self.gpu.max_view_bytes();
        Failure::check_limit(
            "bytes of partial totals",
            bytes,
            limit,
            "give each tile or team more to do",
        )?;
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

    /// Adds a dispatch over `space`, whose tiles have their totals from place `coarse` on.
    pub(super) fn dispatch(
        &mut self,
        code: &Code<'_>,
        skeleton: Skeleton,
        space: Space,
        coarse: u32,
    ) -> Result<()> {
        let context = self.gpu.context();
        let program = code.program(skeleton.team())?;
        let pipeline = code.pipeline(&self.label, &program, skeleton, &mut self.compiling)?;
        let (end, extents) = match skeleton {
            Skeleton::Fold {
                end: End::Output, ..
            } => (&[1][..], &[1][..]),
            _ => (self.geometry.end(), self.geometry.extents()),
        };
        let first_view = self.accesses.len() as u32;
        self.accesses.extend(code.accesses(&program, end, extents));
        let partials = self.partials.as_deref().filter(|_| skeleton.has_partials());
        let group = context.bind(
            &pipeline,
            partials.into_iter().chain(code.buffers.iter().copied()),
        )?;
        let grid = skeleton.grid(&space, &context.device.limits);
        let values = Header {
            groups: skeleton.groups(&space),
            grid,
            coarse,
            first_view,
            space,
        }
        .words(&code.words);
        self.dispatches.push(Dispatch {
            pipeline,
            group,
            values,
            grid,
        });
        Ok(())
    }

    /// Queues the dispatches, and ends the kernel.
    pub(super) fn queue(mut self, permit: &Permit) -> Result<()> {
        let (gpu, job) = (self.gpu, self.job());
        gpu.enqueue(permit, |tail| tail.launch(job, None))
    }

    /// As [`Self::queue`], and then waits for `bytes` of the partial totals at `offset`.
    pub(super) fn read(mut self, offset: u64, bytes: u64, reason: &str) -> Result<Vec<u8>> {
        let partials = self.partials.take().expect("room was reserved");
        let mut job = self.job();
        let download = partials.read(offset..offset + bytes, |tail, transfer, received| {
            job.accesses.push(received);
            tail.launch(job, Some(transfer));
        })?;
        drop(self.watch);
        seam::fence(reason, self.gpu.identity(), || {
            download.wait(<[u8]>::to_vec)
        })
    }

    fn job(&mut self) -> Job<'_> {
        let stopwatch = Stopwatch::new(
            &self.gpu.context().device,
            self.watch.on_device(),
            self.compiling,
        );
        Job {
            label: &self.label,
            dispatches: std::mem::take(&mut self.dispatches),
            accesses: std::mem::take(&mut self.accesses),
            items: self.items,
            stopwatch,
        }
    }
}
