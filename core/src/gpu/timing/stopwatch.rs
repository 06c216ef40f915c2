//! Timestamp queries, and the way from their results to the tools.

use std::ops::Range;
use std::time::Duration;

use granum_tools_api::{NoTime, Time};
use wgpu::{BufferUsages, Features};

use super::device::{Device, create_buffer};
use super::timeline::{Source, Timeline};
use crate::seam::Late;

/// A set of timestamp queries, with the buffer that they resolve into.
#[derive(Debug)]
pub(super) struct Timestamps {
    pub(super) queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

impl Timestamps {
    pub(super) const COUNT: u32 = 512;
    pub(super) const BYTES: u64 = (Self::COUNT * wgpu::QUERY_SIZE) as u64;

    pub(super) fn new(device: &wgpu::Device) -> Self {
        let label = "granum timestamps";
        let queries = wgpu::QuerySetDescriptor {
            label: Some(label),
            ty: wgpu::QueryType::Timestamp,
            count: Self::COUNT,
        };
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        Self {
            queries: device.create_query_set(&queries),
            resolved: create_buffer(device, label, Self::BYTES, usage),
        }
    }

    /// Has a compute pass write the queries `first` and `first + 1`.
    pub(super) fn around_compute_pass(&self, first: u32) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    /// Copies the first `count` results to `offset` in `buffer`.
    pub(super) fn copy_to(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        count: u32,
        buffer: &wgpu::Buffer,
        offset: u64,
    ) {
        encoder.resolve_query_set(&self.queries, 0..count, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(
            &self.resolved,
            0,
            buffer,
            offset,
            u64::from(count * wgpu::QUERY_SIZE),
        );
    }
}

/// A launch whose time on the device some tool awaits.
#[derive(Debug)]
pub(super) struct Stopwatch {
    late: Late,
    compile: Duration,
}

impl Stopwatch {
    /// A stopwatch, if a tool wants one and the device can give it.
    pub(super) fn new(device: &Device, late: Option<Late>, compile: Duration) -> Option<Self> {
        let late = late?;
        if device.features.contains(Features::TIMESTAMP_QUERY) {
            return Some(Self { late, compile });
        }
        late.missing(NoTime::Unsupported);
        None
    }

    pub(super) fn missing(self, why: &'static str) {
        self.late.missing(NoTime::Lost(why));
    }
}

/// What the device measured for one launch.
#[derive(Debug)]
pub(super) struct Reading {
    pub(super) stopwatch: Stopwatch,
    pub(super) ticks: Range<u64>,
    /// The work cannot have begun before this.
    pub(super) sent: Time,
}

/// Tells the tools of finished work.
pub(super) fn deliver(timeline: &mut Timeline, source: Source, mut readings: Vec<Reading>) {
    if readings.is_empty() {
        return;
    }
    let now = Time::now();
    for reading in readings.extract_if(.., |reading| !Timeline::is_sound(&reading.ticks)) {
        reading.stopwatch.late.missing(NoTime::Bad);
    }
    readings.sort_by_key(|reading| reading.ticks.start);
    // Backwards, since the end of the last bounds them all, and a launch has the final say.
    for reading in readings.iter().rev() {
        timeline.bound(&reading.ticks, reading.sent.nanos()..now.nanos());
    }
    for Reading {
        stopwatch, ticks, ..
    } in readings
    {
        let run = timeline.place(source, ticks);
        let compile = stopwatch.compile.as_nanos() as u64;
        stopwatch.late.deliver(
            Time::from_nanos(run.start),
            Time::from_nanos(run.end),
            compile,
        );
    }
}

#[cfg(test)]
mod tests {
    use granum_tools_api::record::Event;
    use granum_tools_api::{KernelKind, Shape, Work};

    use super::*;
    use crate::seam::{self, Launch};

    fn reading(ticks: Range<u64>) -> Reading {
        let (kind, device) = (KernelKind::For, granum_tools_api::Device::gpu(0, "test"));
        let mut watch = seam::begin(|| Launch {
            label: "kernel",
            fallback: "",
            kind,
            device,
            extents: &[],
            work: Work::NONE,
        });
        watch.start(Shape::NONE);
        let stopwatch = Stopwatch {
            late: watch.on_device().unwrap(),
            compile: Duration::ZERO,
        };
        Reading {
            stopwatch,
            ticks,
            sent: Time::now(),
        }
    }

    #[test]
    fn bad_pairs_are_reported_as_such_and_good_ones_are_scaled() {
        let events = crate::record(|| {
            let readings = [(0, 0), (900, 800), (100, 104)].map(|(start, end)| reading(start..end));
            deliver(&mut Timeline::new(2.5), Source::Kernels, readings.into());
        });
        let nanos = events.iter().filter_map(|event| match event {
            Event::DeviceTime(time) => Some(time.span.map(|span| span.nanos())),
            _ => None,
        });
        assert_eq!(
            nanos.collect::<Vec<_>>(),
            [Err(NoTime::Bad), Err(NoTime::Bad), Ok(10)]
        );
    }
}
