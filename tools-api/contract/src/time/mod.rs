//! The clock that all events share.

#[cfg(feature = "fast-clock")]
mod fast;

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

#[cfg(feature = "fast-clock")]
use fast::Clock;

use crate::process;

/// A moment, in nanoseconds since the program started.
///
/// It follows the system's monotonic clock, and never goes back on a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

static EPOCH: LazyLock<(SystemTime, Clock)> = LazyLock::new(|| {
    let origin = process::started();
    let by_wall_clock = SystemTime::now() - origin.elapsed();
    (by_wall_clock, Clock::start(origin))
});

impl Time {
    /// Reads the clock.
    #[inline]
    pub fn now() -> Self {
        Self(EPOCH.1.nanos())
    }

    /// The moment this long after the start.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since the start.
    pub const fn nanos(self) -> u64 {
        self.0
    }

    /// The same moment by the wall clock, as that stood when this clock was first read.
    pub fn wall(self) -> SystemTime {
        EPOCH.0 + Duration::from_nanos(self.0)
    }
}

/// The time from a start to an end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// When it began.
    pub start: Time,
    /// When it ended.
    pub end: Time,
}

impl Span {
    /// From `start` until now.
    #[inline]
    pub fn since(start: Time) -> Self {
        Self {
            start,
            end: Time::now().max(start),
        }
    }

    /// The length in nanoseconds.
    #[inline]
    pub fn nanos(self) -> u64 {
        self.end.0.saturating_sub(self.start.0)
    }
}

#[cfg(not(feature = "fast-clock"))]
struct Clock(std::time::Instant);

#[cfg(not(feature = "fast-clock"))]
impl Clock {
    fn start(origin: std::time::Instant) -> Self {
        Self(origin)
    }

    #[inline]
    fn nanos(&self) -> u64 {
        self.0.elapsed().as_nanos() as u64
    }
}
