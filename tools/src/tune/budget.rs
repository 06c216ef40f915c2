//! Holds what a search loses to a small share of the kernel's time.
//!
//! The account is kept in dispatches of the default. Slow trials, compiling and the tuner's own
//! computation ("thinking") are charged to it, and time saved against the default is credited. So a
//! tuned kernel is never behind an untuned one by more than the allowance, the share and one trial.

/// The opening balance: what a search may lose before it has gained anything.
const ALLOWANCE: f64 = 30.0;
/// The credit for each dispatch.
const SHARE: f64 = 0.01;
/// What is held back for each trial that is under way.
const DEPOSIT: f64 = 2.0;
/// A search begins only when it can pay for this much thinking, and for [`OPENING_COMPILES`].
const OPENING_NANOS: f64 = 800_000.0;
const OPENING_COMPILES: f64 = 2.0;

#[derive(Debug)]
pub(super) struct Budget {
    balance: f64,
    /// The time of the latest step of thinking, and of the latest compile.
    thinking: u64,
    compiling: u64,
    /// All the time spent on both.
    overhead: u64,
    /// The time of one dispatch of the default, once known.
    unit: Option<f64>,
}

impl Budget {
    pub(super) fn new() -> Self {
        Self {
            balance: ALLOWANCE,
            thinking: 0,
            compiling: 0,
            overhead: 0,
            unit: None,
        }
    }

    /// The nanoseconds spent on thinking and compiling.
    pub(super) fn overhead(&self) -> u64 {
        self.overhead
    }

    /// The default takes `nanos`. Until this is called, nothing is charged and nothing refused.
    pub(super) fn set_unit(&mut self, nanos: f64) {
        self.unit = Some(nanos.max(1.0));
    }

    /// `count` dispatches ran untimed, with a choice thought to be `gain` times as fast.
    pub(super) fn rested(&mut self, count: u32, gain: f64) {
        self.balance += f64::from(count) * income(gain);
    }

    /// A trial took `nanos`.
    pub(super) fn tried(&mut self, nanos: f64) {
        self.balance += SHARE + 1.0 - self.dispatches(nanos);
    }

    pub(super) fn thought(&mut self, nanos: u64) {
        self.thinking = nanos;
        self.charge(nanos);
    }

    /// Compiling took `nanos`. The search is charged unless the program would have paid it anyway.
    pub(super) fn compiled(&mut self, nanos: u64, for_search: bool) {
        if nanos > 0 {
            self.compiling = nanos;
            self.charge(nanos * u64::from(for_search));
        }
    }

    /// The dispatches to let pass before a search can begin.
    pub(super) fn wait_to_open(&self, gain: f64) -> u32 {
        let nanos = OPENING_NANOS + OPENING_COMPILES * self.compiling as f64;
        self.wait_for(self.dispatches(nanos), gain)
    }

    /// The dispatches to let pass before the next trial, beside those `pending`.
    pub(super) fn wait_to_try(&self, pending: usize, gain: f64) -> u32 {
        let each = self.dispatches((self.thinking + self.compiling) as f64);
        self.wait_for(each + pending as f64 * (each + DEPOSIT), gain)
    }

    fn wait_for(&self, need: f64, gain: f64) -> u32 {
        // The cast saturates, so a surplus gives 0.
        (self.unit).map_or(0, |_| ((need - self.balance) / income(gain)).ceil() as u32)
    }

    fn charge(&mut self, nanos: u64) {
        self.overhead += nanos;
        self.balance -= self.dispatches(nanos as f64);
    }

    fn dispatches(&self, nanos: f64) -> f64 {
        self.unit.map_or(0.0, |unit| nanos / unit)
    }
}

/// The credit for an untimed dispatch. Its gain is only an estimate, so half of it counts.
fn income(gain: f64) -> f64 {
    SHARE + (1.0 - 1.0 / gain).max(0.0) / 2.0
}
