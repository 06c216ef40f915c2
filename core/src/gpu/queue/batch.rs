//! Work that shares one submission, and how it becomes wgpu commands.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use granum_tools_api::Thread;
use wgpu::{BufferUsages, Features};

use crate::gpu::device::{Device, Readback, create_buffer};
use crate::gpu::pipeline::{Author, Pipeline, Values};
use crate::gpu::timing::{Stopwatch, Timestamps};

/// The most kernels and copies in a batch.
const MAX_COMMANDS: usize = Timestamps::COUNT as usize / 2;
/// Each kernel has one word in which it reports faults.
const STATUS_BYTES: u64 = MAX_COMMANDS as u64 * 4;
/// The room for the values of one batch's dispatches.
const UNIFORM_BYTES: usize = 256 << 10;
/// The most bytes of values for one dispatch, which every device can bind as a uniform.
pub(in crate::gpu) const MAX_VALUE_BYTES: usize = 16 << 10;

/// The buffers that all of a device's batches use, one after another.
#[derive(Debug)]
pub(in crate::gpu) struct Shared {
    pub(in crate::gpu) status: wgpu::Buffer,
    pub(in crate::gpu) uniforms: wgpu::Buffer,
}

impl Shared {
    pub(super) fn new(device: &wgpu::Device) -> Self {
        let status = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let uniforms = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        Self {
            status: create_buffer(device, "granum status", STATUS_BYTES, status),
            uniforms: create_buffer(device, "granum values", UNIFORM_BYTES as u64, uniforms),
        }
    }
}

/// One dispatch of a kernel, which may need several.
#[derive(Debug)]
pub(in crate::gpu) struct Dispatch<V = Vec<u32>> {
    pub(in crate::gpu) pipeline: Arc<Pipeline>,
    pub(in crate::gpu) group: wgpu::BindGroup,
    pub(in crate::gpu) values: V,
    pub(in crate::gpu) grid: [u32; 3],
}

/// A copy from one buffer to another.
#[derive(Debug)]
pub(in crate::gpu) struct Transfer {
    pub(in crate::gpu) from: (wgpu::Buffer, u64),
    pub(in crate::gpu) to: (wgpu::Buffer, u64),
    pub(in crate::gpu) bytes: u64,
}

#[derive(Debug)]
enum Command {
    Kernel {
        dispatches: Range<usize>,
        number: usize,
    },
    Transfer(Transfer),
}

/// What is kept of a kernel until it has run.
#[derive(Debug)]
pub(super) struct Record {
    /// Where its label is in [`Batch::labels`].
    pub(super) label: Range<usize>,
    pub(super) caller: Thread,
    pub(super) stopwatch: Option<Stopwatch>,
    /// The numbers of its two timestamps.
    pub(super) stamps: [u32; 2],
}

/// Commands in order, and the memory in which their outcome comes back. It is used again.
#[derive(Debug)]
pub(super) struct Batch {
    commands: Vec<Command>,
    pub(super) records: Vec<Record>,
    pub(super) labels: String,
    /// Whether some pipeline runs for the first time.
    pub(super) has_new_pipeline: bool,
    /// Each with the place of its values.
    dispatches: Vec<Dispatch<Range<usize>>>,
    /// Laid out as the uniform buffer is.
    values: Vec<u8>,
    /// The status words, then the timestamps.
    pub(super) outcome: Readback,
    timestamps: Option<Timestamps>,
}

impl Batch {
    pub(super) fn new(device: &wgpu::Device) -> Self {
        Self {
            commands: Vec::new(),
            records: Vec::new(),
            labels: String::new(),
            has_new_pipeline: false,
            dispatches: Vec::new(),
            values: Vec::new(),
            outcome: Readback::new(device, STATUS_BYTES + Timestamps::BYTES),
            timestamps: None,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub(super) fn is_timed(&self) -> bool {
        self.records.iter().any(|record| record.stopwatch.is_some())
    }

    /// Whether a kernel of these dispatches fits, with a copy of its result.
    pub(super) fn has_room(&self, dispatches: &[Dispatch]) -> bool {
        self.commands.len() + 2 <= MAX_COMMANDS
            && self.values.len() + room(dispatches) <= UNIFORM_BYTES
    }

    pub(super) fn push_kernel(
        &mut self,
        label: &str,
        dispatches: Vec<Dispatch>,
        stopwatch: Option<Stopwatch>,
    ) {
        let (number, first) = (self.records.len(), self.dispatches.len());
        for Dispatch {
            pipeline,
            group,
            mut values,
            grid,
        } in dispatches
        {
            self.has_new_pipeline |= pipeline.is_new.swap(false, Relaxed);
            if pipeline.author != Author::User {
                values[0] = number as u32;
            }
            let start = self.values.len();
            self.values.extend_from_slice(bytemuck::cast_slice(&values));
            let values = start..self.values.len();
            self.values
                .resize(values.end.next_multiple_of(UNIFORM_ALIGNMENT), 0);
            self.dispatches.push(Dispatch {
                pipeline,
                group,
                values,
                grid,
            });
        }
        let dispatches = first..self.dispatches.len();
        self.commands.push(Command::Kernel { dispatches, number });
        let start = self.labels.len();
        self.labels.push_str(label);
        self.records.push(Record {
            label: start..self.labels.len(),
            caller: Thread::current(),
            stopwatch,
            stamps: [0; 2],
        });
    }

    pub(super) fn push_transfer(&mut self, transfer: Transfer) {
        self.commands.push(Command::Transfer(transfer));
    }

    /// Turns the commands into a command buffer, and writes their values to the queue.
    pub(super) fn encode(&mut self, device: &Device, shared: &Shared) -> wgpu::CommandBuffer {
        if self.is_timed() {
            self.timestamps
                .get_or_insert_with(|| Timestamps::new(&device.raw));
        }
        let mut encoder = Encoder::new(device, &self.values);
        for command in self.commands.drain(..) {
            match command {
                Command::Transfer(Transfer { from, to, bytes }) => {
                    encoder
                        .outside_pass()
                        .copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, bytes);
                }
                Command::Kernel { dispatches, number } => {
                    let (record, dispatches) =
                        (&mut self.records[number], &self.dispatches[dispatches]);
                    match self
                        .timestamps
                        .as_ref()
                        .filter(|_| record.stopwatch.is_some())
                    {
                        Some(timestamps) => record.stamps = encoder.timed(dispatches, timestamps),
                        None => encoder.untimed(dispatches),
                    }
                }
            }
        }

        let stamps = encoder.stamps;
        let raw = encoder.outside_pass();
        raw.copy_buffer_to_buffer(&shared.status, 0, &self.outcome.buffer, 0, STATUS_BYTES);
        raw.clear_buffer(&shared.status, 0, None);
        if let Some(timestamps) = self.timestamps.as_ref().filter(|_| stamps > 0) {
            timestamps.copy_to(raw, stamps, &self.outcome.buffer, STATUS_BYTES);
        }
        if encoder.has_uniforms {
            device.queue.write_buffer(&shared.uniforms, 0, &self.values);
        }
        let commands = encoder.finish();
        self.dispatches.clear();
        self.values.clear();
        commands
    }

    /// Splits the bytes of [`Self::outcome`] into status words and timestamps.
    pub(super) fn split(outcome: &[u8]) -> (&[u32], &[u64]) {
        let (status, ticks) = outcome.split_at(STATUS_BYTES as usize);
        (bytemuck::cast_slice(status), bytemuck::cast_slice(ticks))
    }
}

/// The most that any device aligns a uniform binding to.
const UNIFORM_ALIGNMENT: usize = 256;

fn room(dispatches: &[Dispatch]) -> usize {
    let room =
        |dispatch: &Dispatch| (dispatch.values.len() * 4).next_multiple_of(UNIFORM_ALIGNMENT);
    dispatches.iter().map(room).sum()
}

/// A command encoder that keeps one compute pass open for as long as it can.
struct Encoder<'a> {
    pass: Option<wgpu::ComputePass<'static>>,
    raw: wgpu::CommandEncoder,
    values: &'a [u8],
    has_uniforms: bool,
    stamps_inside_passes: bool,
    /// How many timestamps were written.
    stamps: u32,
    /// Nothing was encoded since the latest timestamp.
    just_stamped: bool,
}

impl<'a> Encoder<'a> {
    fn new(device: &Device, values: &'a [u8]) -> Self {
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

    fn finish(self) -> wgpu::CommandBuffer {
        drop(self.pass);
        self.raw.finish()
    }

    fn outside_pass(&mut self) -> &mut wgpu::CommandEncoder {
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

    fn untimed(&mut self, dispatches: &[Dispatch<Range<usize>>]) {
        self.just_stamped = false;
        for Dispatch {
            pipeline,
            group,
            values,
            grid,
        } in dispatches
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

    /// Encodes a kernel between two timestamps, and returns their numbers.
    fn timed(
        &mut self,
        dispatches: &[Dispatch<Range<usize>>],
        timestamps: &Timestamps,
    ) -> [u32; 2] {
        if self.stamps_inside_passes {
            // Kernels in a row share a timestamp, which halves the cost of timing them.
            if !self.just_stamped {
                self.stamp(&timestamps.queries);
            }
            self.untimed(dispatches);
            self.stamp(&timestamps.queries);
        } else {
            let timestamp_writes = Some(timestamps.around_compute_pass(self.stamps));
            self.stamps += 2;
            let pass = wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes,
            };
            self.pass = Some(
                self.outside_pass()
                    .begin_compute_pass(&pass)
                    .forget_lifetime(),
            );
            self.untimed(dispatches);
            self.outside_pass();
        }
        [self.stamps - 2, self.stamps - 1]
    }

    fn stamp(&mut self, queries: &wgpu::QuerySet) {
        let number = self.stamps;
        self.pass().write_timestamp(queries, number);
        self.stamps += 1;
        self.just_stamped = true;
    }
}
