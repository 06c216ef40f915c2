//! The way from a pair of timestamps to the tools.

use std::ops::Range;
use std::time::Duration;

use granum_tools_api::{NoTime, Time};
use wgpu::Features;

use super::timeline::{Source, Timeline};
use crate::gpu::device::Device;
use crate::seam::Late;

/// A launch whose time on the device some tool awaits.
#[derive(Debug)]
pub(in crate::gpu) struct Stopwatch {
    late: Late,
    compile: Duration,
}

impl Stopwatch {
    /// A stopwatch, if a tool wants one and the device can give it.
    pub(in crate::gpu) fn new(
        device: &Device,
        late: Option<Late>,
        compile: Duration,
    ) -> Option<Self> {
        let late = late?;
        if device.features.contains(Features::TIMESTAMP_QUERY) {
            return Some(Self { late, compile });
        }
        late.missing(NoTime::Unsupported);
        None
    }

    pub(in crate::gpu) fn missing(self, why: &'static str) {
        self.late.missing(NoTime::Lost(why));
    }
}

/// Work that was timed on the device.
#[derive(Debug)]
pub(in crate::gpu) struct Timed {
    /// `None` for work that only serves to place the device's clock.
    pub(in crate::gpu) stopwatch: Option<Stopwatch>,
    pub(in crate::gpu) source: Source,
    /// From when it was sent until it was seen to have finished.
    pub(in crate::gpu) window: Range<Time>,
}

/// Tells the tools of finished work, which ran during these ticks.
pub(super) fn deliver(timeline: &mut Timeline, mut readings: Vec<(Timed, Range<u64>)>) {
    let unsound = readings.extract_if(.., |(_, ticks)| !Timeline::is_sound(ticks));
    for stopwatch in unsound.filter_map(|(timed, _)| timed.stopwatch) {
        stopwatch.late.missing(NoTime::Bad);
    }
    readings.sort_by_key(|(_, ticks)| ticks.start);
    // Backwards, since the end of the last bounds them all, and a launch has the final say.
    for (Timed { window, .. }, ticks) in readings.iter().rev() {
        timeline.bound(ticks, window.start.nanos()..window.end.nanos());
    }
    for (timed, ticks) in readings {
        if let Some(Stopwatch { late, compile }) = timed.stopwatch {
            let run = timeline.place(timed.source, ticks);
            let [start, end] = [run.start, run.end].map(Time::from_nanos);
            late.deliver(start, end, compile.as_nanos() as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use granum_tools_api::record::Event;
    use granum_tools_api::{KernelKind, Shape, Work};

    use super::*;
    use crate::seam::{self, Launch};

    fn reading(ticks: Range<u64>) -> (Timed, Range<u64>) {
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
        let timed = Timed {
            stopwatch: Some(stopwatch),
            source: Source::Kernels,
            window: Time::now()..Time::now(),
        };
        (timed, ticks)
    }

    #[test]
    fn bad_pairs_are_reported_as_such_and_good_ones_are_scaled() {
        let events = crate::record(|| {
            let readings = [(0, 0), (900, 800), (100, 104)].map(|(start, end)| reading(start..end));
            deliver(&mut Timeline::new(2.5), readings.into());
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
