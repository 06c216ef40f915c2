//! The system's monotonic clock, read as cheaply as the processor's cycle counter.
//!
//! The counter may restart or leap after a suspend, and may differ between cores. So it only
//! measures short distances from an *anchor*: a moment at which a thread read both clocks. An
//! anchor is valid while the counter moves forward and stays near it. Any other reading comes from
//! the system's clock, and makes a new anchor.

use std::cell::Cell;
use std::iter;
use std::time::Instant;

/// The nanoseconds for which an anchor is valid, which bound the error after a leap.
const LEASE: u64 = 250_000;

/// The nanoseconds over which the counter's rate is checked at the start.
const TRIAL: u64 = 50_000;

const UNANCHORED: u64 = u64::MAX;

pub(super) trait Sources {
    /// Reads the counter.
    fn ticks(&self) -> u64;

    /// The nanoseconds that `ticks` of the counter take.
    fn nanos_in(&self, ticks: u64) -> u64;

    /// Reads the system's clock.
    fn system_nanos(&self) -> u64;
}

pub(super) struct Machine(quanta::Clock, Instant);

impl Sources for Machine {
    #[inline]
    fn ticks(&self) -> u64 {
        self.0.raw()
    }

    #[inline]
    fn nanos_in(&self, ticks: u64) -> u64 {
        self.0.delta_as_nanos(0, ticks)
    }

    fn system_nanos(&self) -> u64 {
        self.1.elapsed().as_nanos() as u64
    }
}

/// A reading of the system's clock between two of the counter.
#[derive(Clone, Copy)]
struct Reading {
    nanos: u64,
    /// The counter just before, and how far it had moved just after.
    ticks: u64,
    width: u64,
}

impl Reading {
    fn take(sources: &impl Sources) -> Self {
        let ticks = sources.ticks();
        let nanos = sources.system_nanos();
        let width = sources.ticks().wrapping_sub(ticks);
        Self {
            nanos,
            ticks,
            width,
        }
    }

    /// The least disturbed of several readings.
    fn narrowest(sources: &impl Sources) -> Self {
        let readings = iter::repeat_with(|| Self::take(sources)).take(8);
        (readings.min_by_key(|reading| reading.width)).expect("there are eight")
    }
}

/// One thread's anchor. It has no destructor, so it works in an exit handler.
struct Anchor {
    ticks: Cell<u64>,
    nanos: Cell<u64>,
    /// The ticks from the anchor to the latest reading. If it is [`UNANCHORED`], the counter is not
    /// used, and `nanos` is that reading.
    age: Cell<u64>,
}

impl Anchor {
    const fn none() -> Self {
        Self {
            ticks: Cell::new(0),
            nanos: Cell::new(0),
            age: Cell::new(UNANCHORED),
        }
    }
}

pub(super) struct Clock<S = Machine> {
    sources: S,
    /// [`LEASE`] in ticks, or 0 if the counter is not to be used.
    lease: u64,
    /// The most ticks in a [`Reading`] that makes an anchor. A wider one was interrupted.
    widest: u64,
}

impl Clock {
    pub(super) fn start(origin: Instant) -> Self {
        Self::new(Machine(quanta::Clock::new(), origin))
    }

    #[inline]
    pub(super) fn nanos(&self) -> u64 {
        thread_local!(static ANCHOR: Anchor = const { Anchor::none() });
        ANCHOR.with(|anchor| self.read(anchor))
    }
}

impl<S: Sources> Clock<S> {
    /// Checks the counter's rate, which is wrong if the counter leapt while it was calibrated.
    fn new(sources: S) -> Self {
        let first = Reading::narrowest(&sources);
        while sources.system_nanos() < first.nanos + TRIAL {}
        let last = Reading::narrowest(&sources);

        let (nanos, ticks) = (
            last.nanos - first.nanos,
            last.ticks.wrapping_sub(first.ticks),
        );
        let least = sources.nanos_in(ticks.saturating_sub(first.width));
        let most = sources.nanos_in(ticks.saturating_add(last.width));
        let slack = nanos / 100;
        let is_right = least <= nanos + slack && nanos - slack <= most;
        let ticks_in = |time: u64| (ticks as f64 * time as f64 / nanos as f64) as u64;
        Self {
            sources,
            lease: if is_right { ticks_in(LEASE) } else { 0 },
            // A coarse counter may not move at all during a reading.
            widest: last.width.saturating_mul(3).max(ticks_in(100)),
        }
    }

    #[inline]
    fn read(&self, anchor: &Anchor) -> u64 {
        let age = self.sources.ticks().wrapping_sub(anchor.ticks.get());
        if (anchor.age.get()..self.lease).contains(&age) {
            anchor.age.set(age);
            anchor.nanos.get() + self.sources.nanos_in(age)
        } else {
            self.renew(anchor)
        }
    }

    /// Reads the system's clock, and anchors the thread there unless the reading was interrupted.
    /// If the counter has run ahead, time stands still until the system's clock catches up.
    #[cold]
    fn renew(&self, anchor: &Anchor) -> u64 {
        let latest = match anchor.age.get() {
            UNANCHORED => anchor.nanos.get(),
            age => anchor.nanos.get() + self.sources.nanos_in(age),
        };
        let reading = Reading::take(&self.sources);
        let is_sound = reading.width <= self.widest && reading.nanos >= latest;
        anchor.age.set(if is_sound { 0 } else { UNANCHORED });
        (anchor.ticks).set(reading.ticks.wrapping_add(reading.width / 2));
        anchor.nanos.set(reading.nanos.max(latest));
        anchor.nanos.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A counter of three ticks a nanosecond. Each reading of either clock takes 10 ns.
    #[derive(Default)]
    struct Simulated {
        nanos: Cell<u64>,
        offset: Cell<u64>,
        believed_rate: u64,
        system_readings: Cell<u64>,
        /// How long the thread is interrupted for after it next reads the system's clock.
        interruption: Cell<u64>,
    }

    impl Simulated {
        fn clock(believed_rate: u64) -> Clock<Self> {
            Clock::new(Self {
                believed_rate,
                ..Self::default()
            })
        }

        fn pass(&self, nanos: u64) -> u64 {
            self.nanos.update(|now| now + nanos);
            self.nanos.get()
        }
    }

    impl Sources for Simulated {
        fn ticks(&self) -> u64 {
            (3 * self.pass(10)).wrapping_add(self.offset.get())
        }

        fn nanos_in(&self, ticks: u64) -> u64 {
            ticks / self.believed_rate
        }

        fn system_nanos(&self) -> u64 {
            self.system_readings.update(|count| count + 1);
            let now = self.pass(10);
            self.pass(self.interruption.take());
            now
        }
    }

    #[test]
    fn time_is_monotonic_and_near_the_truth_whatever_the_counter_does() {
        let mut random = fastrand::Rng::with_seed(8);
        let (clock, anchor) = (Simulated::clock(3), Anchor::none());
        let (machine, mut previous) = (&clock.sources, 0);
        for _ in 0..50_000 {
            let before = machine.pass(random.u64(..) >> random.u32(44..64));
            let leap = random.u64(..) >> random.u32(..64);
            match random.u8(..20) {
                0 => machine.offset.update(|offset| offset.wrapping_add(leap)),
                1 => machine.offset.update(|offset| offset.wrapping_sub(leap)),
                2 => machine.interruption.set(random.u64(..5_000_000)),
                _ => {}
            }
            let now = clock.read(&anchor);
            assert!(now >= previous, "{now} follows {previous}");
            // Time runs ahead by a lease at most. A step back that hides a pause makes it lag.
            let truth = before.saturating_sub(5 * LEASE)..machine.nanos.get() + LEASE;
            assert!(truth.contains(&now), "{now} is outside {truth:?}");
            previous = now;
        }
    }

    #[test]
    fn a_steady_counter_is_exact_and_spares_the_system_clock() {
        let (clock, anchor) = (Simulated::clock(3), Anchor::none());
        clock.sources.system_readings.set(0);
        while clock.sources.nanos.get() < TRIAL + 10 * LEASE {
            assert!(clock.read(&anchor).abs_diff(clock.sources.nanos.get()) <= 10);
        }
        assert_eq!(clock.sources.system_readings.get(), 10);
    }

    #[test]
    fn an_interrupted_reading_makes_no_anchor() {
        let (clock, anchor) = (Simulated::clock(3), Anchor::none());
        clock.sources.interruption.set(100_000);
        clock.read(&anchor);
        assert!(clock.read(&anchor).abs_diff(clock.sources.nanos.get()) <= 10);
    }

    #[test]
    fn a_counter_whose_rate_was_mismeasured_is_not_used() {
        for believed_rate in [1, 4, u64::MAX] {
            let (clock, anchor) = (Simulated::clock(believed_rate), Anchor::none());
            for _ in 0..100 {
                let before = clock.sources.pass(10_000);
                assert!(clock.read(&anchor).abs_diff(before) <= 40);
            }
        }
    }
}
