//! The one call that puts an application's pass before the tools.

use std::panic::Location;
use std::time::Duration;

use granum_tools_api::{KernelKind, Shape};
use wgpu::wgc::resource::ParentDevice;

use crate::gpu::context::{Context, Gpu};
use crate::gpu::exit::Permit;
use crate::gpu::service;
use crate::gpu::timing::{Queries, Stopwatch};
use crate::seam::{self, KernelLabel, Launch};

/// Adds [`labelled`](Self::labelled) to wgpu's command encoder.
///
/// ```no_run
/// use granum::gpu::{LabelledEncoder, wgpu};
///
/// # fn frame(encoder: &mut wgpu::CommandEncoder, pipeline: &wgpu::ComputePipeline) {
/// let mut pass = encoder.labelled("blur").begin_compute_pass(&Default::default());
/// pass.set_pipeline(pipeline);
/// pass.dispatch_workgroups(64, 64, 1);
/// # }
/// ```
pub trait LabelledEncoder {
    /// Makes the pass that is begun next a kernel for the tools.
    ///
    /// The pass is timed on the device if that was made with [`features`](crate::gpu::features),
    /// and otherwise only counted. An empty label stands for the label in the pass's descriptor,
    /// or else the call site. With no tool on, the pass is begun exactly as described.
    fn labelled<L: KernelLabel>(&mut self, label: L) -> LabelledPass<'_, L>;
}

impl LabelledEncoder for wgpu::CommandEncoder {
    fn labelled<L: KernelLabel>(&mut self, label: L) -> LabelledPass<'_, L> {
        LabelledPass {
            encoder: self,
            label,
        }
    }
}

/// An encoder that is about to begin a labelled pass.
#[derive(Debug)]
#[must_use = "this labels nothing until it begins a pass"]
pub struct LabelledPass<'e, L> {
    encoder: &'e mut wgpu::CommandEncoder,
    label: L,
}

impl<'e, L: KernelLabel> LabelledPass<'e, L> {
    /// As [`wgpu::CommandEncoder::begin_compute_pass`].
    #[track_caller]
    pub fn begin_compute_pass(
        mut self,
        descriptor: &wgpu::ComputePassDescriptor<'_>,
    ) -> wgpu::ComputePass<'e> {
        let untimable = descriptor.timestamp_writes.is_some();
        let Some(pair) = self.watch(KernelKind::ComputePass, descriptor.label, untimable) else {
            return self.encoder.begin_compute_pass(descriptor);
        };
        self.encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor {
                timestamp_writes: Some(pair.around_compute_pass()),
                ..*descriptor
            })
    }

    /// As [`wgpu::CommandEncoder::begin_render_pass`].
    #[track_caller]
    pub fn begin_render_pass(
        mut self,
        descriptor: &wgpu::RenderPassDescriptor<'_>,
    ) -> wgpu::RenderPass<'e> {
        // A multiview pass writes one timestamp for each view, which would overrun its pair.
        let untimable =
            descriptor.timestamp_writes.is_some() || descriptor.multiview_mask.is_some();
        let Some(pair) = self.watch(KernelKind::RenderPass, descriptor.label, untimable) else {
            return self.encoder.begin_render_pass(descriptor);
        };
        self.encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            timestamp_writes: Some(wgpu::RenderPassTimestampWrites {
                query_set: &pair.set,
                beginning_of_pass_write_index: Some(pair.numbers.start),
                end_of_pass_write_index: Some(pair.numbers.start + 1),
            }),
            ..descriptor.clone()
        })
    }

    /// Reports the pass, and returns its queries if it is to be timed.
    #[track_caller]
    fn watch(
        &mut self,
        kind: KernelKind,
        own_label: Option<&str>,
        untimable: bool,
    ) -> Option<Queries> {
        seam::host()?;
        let _permit = Permit::try_new()?;
        let gpu = self.gpu()?;
        let (label, work) = (self.label.text(), self.label.work());
        let site;
        let fallback = match (label, own_label.unwrap_or_default()) {
            ("", "") => {
                site = Location::caller().to_string();
                &site
            }
            (_, own_label) => own_label,
        };
        let mut watch = seam::begin(|| Launch {
            label,
            fallback,
            kind,
            device: gpu.identity(),
            extents: &[],
            work,
        });
        watch.start(Shape::NONE);
        let late = watch.on_device();
        drop(watch);

        let Context {
            device,
            queue,
            passes,
            ..
        } = gpu.context();
        let stopwatch = Stopwatch::new(device, late, Duration::ZERO)?;
        if untimable {
            stopwatch.missing("the pass has timestamp queries of its own, or several views");
            return None;
        }
        service::wait_at_thread_end(gpu);
        passes.add(device, &queue.timing, self.encoder, stopwatch)
    }

    /// The GPU that the encoder was made on.
    fn gpu(&self) -> Option<Gpu> {
        let device = self.encoder.as_core()?.device().clone();
        let queue = wgpu::Queue::from_core(device.get_queue()?);
        Some(Gpu::from_wgpu(&wgpu::Device::from_core(device), &queue))
    }
}
