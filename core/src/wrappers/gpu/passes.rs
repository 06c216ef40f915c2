//! Labels for an application's own compute and render passes.

use granum_tools_api::{KernelKind, Shape};

use crate::backend::Backend;
use crate::backend::gpu::{Gpu, Queries};
use crate::dispatch::{KernelLabel, header, hooks};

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
        let takes_queries = descriptor.timestamp_writes.is_none();
        let Some(pair) = self.report(KernelKind::ComputePass, descriptor.label, takes_queries)
        else {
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
        let takes_queries =
            descriptor.timestamp_writes.is_none() && descriptor.multiview_mask.is_none();
        let Some(pair) = self.report(KernelKind::RenderPass, descriptor.label, takes_queries)
        else {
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
    fn report(
        &mut self,
        kind: KernelKind,
        own_label: Option<&str>,
        takes_queries: bool,
    ) -> Option<Queries> {
        hooks::host()?;
        let gpu = Gpu::of_encoder(self.encoder)?;
        hooks::introduce(Backend::Gpu(gpu));
        let header = header(&self.label, own_label.unwrap_or_default(), kind);
        let mut open = hooks::begin(&header, gpu.identity(), &[])?;
        open.start(Shape::NONE);
        let late = open.on_device()?;
        drop(open);
        gpu.time_pass(self.encoder, late, takes_queries)
    }
}
