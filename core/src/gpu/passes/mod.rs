//! Times for the passes that an application records on its own encoders.
//!
//! A pass gets a pair of timestamp queries and a callback for when it has finished. Now and then
//! a later pass sends a small submission that copies the finished pairs out, and a later one still
//! reads them. All of that happens on the application's threads, and none of it waits.

mod encoder;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use granum_tools_api::Time;
use parking_lot::Mutex;

pub use encoder::{LabelledEncoder, LabelledPass};

use super::device::{Device, Readback};
use super::timeline::{Source, Timeline};
use super::timing::{self, Reading, Stopwatch, Timestamps};

/// Finished passes are fetched this often, and whenever a set of queries has been used up.
const FETCH_NANOS: u64 = 100_000_000;
/// Passes go untimed while this many have not finished.
const MAX_PENDING: usize = 1 << 16;
/// The first pair of each set is Granum's own, for placing the device's clock.
const FIRST_QUERY: u32 = 2;

/// The passes of one device whose times have not been delivered.
#[derive(Debug, Default)]
pub(super) struct Passes(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    /// The set in use, and its next free query.
    free: Option<(Arc<Timestamps>, u32)>,
    pending: Vec<Pass>,
    fetches: VecDeque<Fetch>,
    fetched: Time,
}

#[derive(Debug)]
struct Pass {
    stopwatch: Stopwatch,
    timestamps: Arc<Timestamps>,
    query: u32,
    recorded: Time,
    /// Whether it ran, once that is known.
    ran: Arc<OnceLock<bool>>,
}

/// Finished passes of one set, whose timestamps are on their way to the host.
#[derive(Debug)]
struct Fetch {
    passes: Vec<Pass>,
    outcome: Readback,
    sent: Time,
}

/// The two queries for a pass.
#[derive(Debug)]
struct Pair {
    timestamps: Arc<Timestamps>,
    first: u32,
    fate: Fate,
}

/// Travels with the encoder. If it is dropped unused, the pass was never submitted.
#[derive(Debug)]
struct Fate(Arc<OnceLock<bool>>);

impl Fate {
    fn ran(self) {
        self.0.get_or_init(|| true);
    }
}

impl Drop for Fate {
    fn drop(&mut self) {
        self.0.get_or_init(|| false);
    }
}

impl Passes {
    pub(super) fn are_pending(&self) -> bool {
        let state = self.0.lock();
        !(state.pending.is_empty() && state.fetches.is_empty())
    }

    /// Waits for the passes that have been submitted, and delivers their times.
    pub(super) fn collect(&self, device: &Device, timeline: &Mutex<Timeline>) {
        if self.are_pending() && device.wait(None).is_ok() {
            self.fetch(device);
            if device.wait(None).is_ok() {
                self.deliver(device, timeline, true);
            }
        }
    }

    /// Finds queries for a new pass, and moves the times of earlier ones along.
    fn add(
        &self,
        device: &Device,
        timeline: &Mutex<Timeline>,
        stopwatch: Stopwatch,
    ) -> Option<Pair> {
        let recorded = Time::now();
        let state = self.0.lock();
        let is_used_up = state
            .free
            .as_ref()
            .is_some_and(|free| free.1 == Timestamps::COUNT);
        let is_due = is_used_up || recorded.nanos() > state.fetched.nanos() + FETCH_NANOS;
        let has_fetches = !state.fetches.is_empty();
        drop(state);
        if has_fetches {
            self.deliver(device, timeline, false);
        }
        if is_due {
            self.fetch(device);
        }

        let mut state = self.0.lock();
        let free = state.free.take().filter(|free| free.1 < Timestamps::COUNT);
        let fresh = || Some((Arc::new(device.checked(Timestamps::new).ok()?), FIRST_QUERY));
        let has_room = state.pending.len() < MAX_PENDING;
        let Some((timestamps, query)) = has_room.then(|| free.or_else(fresh)).flatten() else {
            drop(state);
            stopwatch.missing("too many passes were waiting to run");
            return None;
        };
        state.free = Some((Arc::clone(&timestamps), query + 2));
        let ran = Arc::default();
        let pair = Pair {
            timestamps: Arc::clone(&timestamps),
            first: query,
            fate: Fate(Arc::clone(&ran)),
        };
        state.pending.push(Pass {
            stopwatch,
            timestamps,
            query,
            recorded,
            ran,
        });
        Some(pair)
    }

    /// Asks the device for the timestamps of the passes that have finished.
    fn fetch(&self, device: &Device) {
        let mut state = self.0.lock();
        state.fetched = Time::now();
        let settled = state
            .pending
            .extract_if(.., |pass| pass.ran.get().is_some());
        let (mut finished, dropped): (Vec<_>, Vec<_>) =
            settled.partition(|pass| pass.ran.get() == Some(&true));
        // A submission runs the application's callbacks, which may record passes.
        drop(state);
        for pass in dropped {
            pass.stopwatch.missing("its encoder was never submitted");
        }
        while let Some(timestamps) = finished.first().map(|pass| Arc::clone(&pass.timestamps)) {
            let passes = finished
                .extract_if(.., |pass| Arc::ptr_eq(&pass.timestamps, &timestamps))
                .collect();
            if let Ok(fetch) = device.checked(|_| Fetch::submit(device, &timestamps, passes)) {
                self.0.lock().fetches.push_back(fetch);
            }
        }
    }

    /// Delivers the times that have arrived, or all that were fetched.
    fn deliver(&self, device: &Device, timeline: &Mutex<Timeline>, all: bool) {
        let next = || {
            self.0
                .lock()
                .fetches
                .pop_front_if(|fetch| all || fetch.outcome.is_answered(device))
        };
        let mut readings = Vec::new();
        let mut own = Vec::new();
        while let Some(Fetch {
            passes,
            outcome,
            sent,
        }) = next()
        {
            // If the device is lost, the passes are dropped, and tools hear that they have no time.
            let Ok(ticks) = outcome.read(device, bytemuck::pod_collect_to_vec::<u8, u64>) else {
                continue;
            };
            own.push((ticks[0]..ticks[1], sent));
            readings.extend(passes.into_iter().map(|pass| Reading {
                ticks: ticks[pass.query as usize]..ticks[pass.query as usize + 1],
                stopwatch: pass.stopwatch,
                sent: pass.recorded,
            }));
        }
        let mut timeline = timeline.lock();
        for (ticks, sent) in own.into_iter().filter(|own| Timeline::is_sound(&own.0)) {
            timeline.bound(&ticks, sent.nanos()..Time::now().nanos());
        }
        timing::deliver(&mut timeline, Source::Passes, readings);
    }
}

impl Fetch {
    fn submit(device: &Device, timestamps: &Timestamps, passes: Vec<Pass>) -> Self {
        let mut outcome = Readback::new(&device.raw, Timestamps::BYTES);
        let mut encoder = device.raw.create_command_encoder(&Default::default());
        // When the application submitted its passes is unknown. This one's submission is known.
        drop(encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(timestamps.around_compute_pass(0)),
        }));
        timestamps.copy_to(&mut encoder, Timestamps::COUNT, &outcome.buffer, 0);
        let commands = encoder.finish();
        let sent = Time::now();
        device.queue.submit([commands]);
        outcome.request();
        Self {
            passes,
            outcome,
            sent,
        }
    }
}
