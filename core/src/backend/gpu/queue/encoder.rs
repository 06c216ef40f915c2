//! How grids become wgpu commands.

use std::ops::Range;

use wgpu::Features;

use crate::backend::gpu::device::Device;
use crate::backend::gpu::pipeline::{Grid, Values};
use crate::backend::gpu::timing::Queries;

/// A command encoder that keeps one compute pass open for as long as it can.
pub(super) struct Encoder<'a> {
    pass: Option<wgpu::ComputePass<'static>>,
    raw: wgpu::CommandEncoder,
    values: &'a [u8],
    pub(super) has_uniforms: bool,
    stamps_inside_passes: bool,
    /// How many timestamps were written.
    stamps: u32,
    /// Nothing was encoded since the latest timestamp.
    just_stamped: bool,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(device: &Device, values: &'a [u8]) -> Self {
        Self {
            pass: None,
            raw: device.raw.create_command_encoder(&Default::default()),
            values,
            has_uniforms: false,
            stamps_inside_passes: device
                .features
                .contains(Features::TIMESTAMP_QUERY_INSIDE_PASSES),
            stamps: 0,
            just_stamped: false,
        }
    }

    pub(super) fn finish(self) -> wgpu::CommandBuffer {
        drop(self.pass);
        self.raw.finish()
    }

    pub(super) fn outside_pass(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.just_stamped = false;
        &mut self.raw
    }

    fn pass(&mut self) -> &mut wgpu::ComputePass<'static> {
        self.pass.get_or_insert_with(|| {
            self.raw
                .begin_compute_pass(&Default::default())
                .forget_lifetime()
        })
    }

    pub(super) fn untimed(&mut self, grids: &[Grid<Range<usize>>]) {
        self.just_stamped = false;
        for Grid {
            pipeline,
            group,
            values,
            grid,
        } in grids
        {
            let (offset, values) = (values.start as u32, &self.values[values.clone()]);
            self.pass().set_pipeline(&pipeline.raw);
            match pipeline.layout.signature.values {
                Values::None => self.pass().set_bind_group(0, group, &[]),
                Values::Immediate { .. } => {
                    self.pass().set_bind_group(0, group, &[]);
                    self.pass().set_immediates(0, values);
                }
                Values::Uniform { .. } => {
                    self.has_uniforms = true;
                    self.pass().set_bind_group(0, group, &[offset]);
                }
            }
            self.pass().dispatch_workgroups(grid[0], grid[1], grid[2]);
        }
    }

    /// Encodes a dispatch's grids between two of the batch's `queries`, and returns those.
    pub(super) fn timed(&mut self, grids: &[Grid<Range<usize>>], queries: &Queries) -> Queries {
        if self.stamps_inside_passes {
            // Consecutive dispatches share a timestamp, which halves the cost of timing them.
            if !self.just_stamped {
                self.stamp(queries);
            }
            self.untimed(grids);
            self.stamp(queries);
        } else {
            let pair = queries.pair(self.stamps);
            self.stamps += 2;
            let pass = wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes: Some(pair.around_compute_pass()),
            };
            self.pass = Some(
                self.outside_pass()
                    .begin_compute_pass(&pass)
                    .forget_lifetime(),
            );
            self.untimed(grids);
            self.outside_pass();
        }
        queries.pair(self.stamps - 2)
    }

    fn stamp(&mut self, queries: &Queries) {
        let number = queries.numbers.start + self.stamps;
        self.pass().write_timestamp(&queries.set, number);
        self.stamps += 1;
        self.just_stamped = true;
    }
}
