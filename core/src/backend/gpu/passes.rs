//! Times for the passes that an application records on its own encoders.
//!
//! A pass gets a pair of timestamp queries and a callback for when it has finished. Now and then
//! a later pass hands the finished ones to [`Timing`]. All of that happens on the application's
//! threads, and none of it waits.

use std::sync::{Arc, OnceLock};

use granum_host::DeferredTime;
use granum_tools_api::Time;
use parking_lot::Mutex;
use wgpu::wgc::resource::ParentDevice;

use super::callbacks::Inside;
use super::context::Gpu;
use super::device::Device;
use super::exit::Permit;
use super::service;
use super::timing::{NO_QUERIES, Queries, Source, Stopwatch, Timed, Timing};

/// Finished passes are looked for after this long, or after this many new ones.
const ROUND_NANOS: u64 = 100_000_000;
const ROUND_PASSES: usize = 256;

/// The passes of one device that are not known to have finished.
#[derive(Debug, Default)]
pub(super) struct Passes(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    pending: Vec<Pass>,
    /// When the current round began, and how many passes it has had.
    round: Option<(Time, usize)>,
}

#[derive(Debug)]
struct Pass {
    /// `None` for a pass of Granum's own.
    stopwatch: Option<Stopwatch>,
    pair: Queries,
    recorded: Time,
    /// Whether it ran, once that is known.
    ran: Arc<OnceLock<bool>>,
}

/// Held by the encoder's completion callback. If it is dropped unused, the pass was not submitted.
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

impl Gpu {
    /// The GPU that `encoder` was made on, unless the process is ending.
    pub(crate) fn of_encoder(encoder: &wgpu::CommandEncoder) -> Option<Self> {
        let _permit = Permit::try_new()?;
        let device = encoder.as_core()?.device().clone();
        let queue = wgpu::Queue::from_core(device.get_queue()?);
        Some(Self::register(&wgpu::Device::from_core(device), &queue))
    }

    /// The queries to put around the next pass of `encoder`, if it can be timed.
    pub(crate) fn time_pass(
        self,
        encoder: &mut wgpu::CommandEncoder,
        late: DeferredTime,
        takes_queries: bool,
    ) -> Option<Queries> {
        let _permit = Permit::try_new()?;
        let context = self.context();
        let stopwatch = Stopwatch::new(&context.device, late)?;
        if !takes_queries {
            stopwatch.missing("the pass has timestamp queries of its own, or several views");
            return None;
        }
        service::wait_at_thread_end(self);
        (context.passes).add(&context.device, &context.queue.timing, encoder, stopwatch)
    }
}

impl Passes {
    pub(super) fn are_pending(&self) -> bool {
        !self.0.lock().pending.is_empty()
    }

    /// Waits for the passes that have been submitted, and hands them to `timing`.
    pub(super) fn collect(&self, device: &Device, timing: &Timing) {
        if self.are_pending() && device.wait(None).is_ok() {
            self.hand_over(timing);
        }
    }

    /// Finds queries for the next pass of `encoder`, and fetches the times of earlier ones.
    fn add(
        &self,
        device: &Device,
        timing: &Timing,
        encoder: &mut wgpu::CommandEncoder,
        stopwatch: Stopwatch,
    ) -> Option<Queries> {
        if Inside::current().is_none() {
            if self.begins_round() {
                self.hand_over(timing);
                self.mark_time(device, timing);
            }
            timing.advance(device);
        }
        let Some(pair) = timing.queries(device, 2) else {
            stopwatch.missing(NO_QUERIES);
            return None;
        };
        self.await_pass(encoder, pair.clone(), Some(stopwatch));
        Some(pair)
    }

    fn begins_round(&self) -> bool {
        let (now, round) = (Time::now(), &mut self.0.lock().round);
        let current = round.filter(|&(began, passes)| {
            passes < ROUND_PASSES && now.nanos() <= began.nanos() + ROUND_NANOS
        });
        *round = Some(current.map_or((now, 1), |(began, passes)| (began, passes + 1)));
        current.is_none()
    }

    fn await_pass(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        pair: Queries,
        stopwatch: Option<Stopwatch>,
    ) {
        let fate = Fate(Arc::default());
        self.0.lock().pending.push(Pass {
            stopwatch,
            pair,
            recorded: Time::now(),
            ran: Arc::clone(&fate.0),
        });
        encoder.on_submitted_work_done(|| fate.ran());
    }

    /// Submits an empty pass, to align the device's clock with the host's: unlike the application's
    /// passes, it is known to be submitted as soon as it is recorded.
    fn mark_time(&self, device: &Device, timing: &Timing) {
        let Some(pair) = timing.queries(device, 2) else {
            return;
        };
        device.or_lose(|raw| {
            let mut encoder = raw.create_command_encoder(&Default::default());
            drop(encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes: Some(pair.around_compute_pass()),
            }));
            self.await_pass(&mut encoder, pair, None);
            device.submit(encoder.finish());
        });
    }

    /// Hands the passes that have finished to `timing`.
    fn hand_over(&self, timing: &Timing) {
        let mut state = self.0.lock();
        let settled = state
            .pending
            .extract_if(.., |pass| pass.ran.get().is_some());
        let (finished, dropped): (Vec<_>, Vec<_>) =
            settled.partition(|pass| pass.ran.get() == Some(&true));
        let now = Time::now();
        let timed = |pass: Pass| {
            let timed = Timed {
                stopwatch: pass.stopwatch,
                source: Source::Passes,
                window: pass.recorded..now,
            };
            (timed, pass.pair)
        };
        timing.add_finished(finished.into_iter().map(timed).collect());
        drop(state);
        for stopwatch in dropped.into_iter().filter_map(|pass| pass.stopwatch) {
            stopwatch.missing("its encoder was never submitted");
        }
    }
}
