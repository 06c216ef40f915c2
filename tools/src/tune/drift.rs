//! Notices when a settled kernel's cost has moved and stayed there.

/// The samples in a window, whose median is compared with the first window's.
const WINDOW: usize = 8;
/// The change of cost that counts as drift: a factor of 1.3.
const DRIFT: f64 = 0.26;
/// The drifted windows in a row that reopen a search, the first time.
const PATIENCE: u32 = 6;
/// The kernel time between samples, within the bounds on the dispatches between them.
const SPACING_NANOS: f64 = 4e6;
const SPACING: (u32, u32) = (3, 4095);

#[derive(Debug)]
pub(super) struct Drift {
    window: [f64; WINDOW],
    filled: usize,
    reference: Option<f64>,
    /// The latest windows in a row that lay above the reference, or below it if negative.
    streak: i64,
    patience: i64,
    spacing: u32,
}

impl Drift {
    /// Watches a kernel whose search has been opened `again` times. Each doubles the patience, so a
    /// noisy machine causes few searches.
    pub(super) fn new(again: u32) -> Self {
        Self {
            window: [0.0; WINDOW],
            filled: 0,
            reference: None,
            streak: 0,
            patience: i64::from(PATIENCE) << again.min(16),
            spacing: SPACING.0,
        }
    }

    /// The dispatches to let pass between samples.
    pub(super) fn spacing(&self) -> u32 {
        self.spacing
    }

    /// Takes the cost of a dispatch that lasted `nanos`, and says whether drift has now lasted.
    pub(super) fn has_drifted(&mut self, cost: f64, nanos: u64) -> bool {
        self.spacing = ((SPACING_NANOS / nanos as f64) as u32).clamp(SPACING.0, SPACING.1);
        self.window[self.filled] = cost;
        self.filled = (self.filled + 1) % WINDOW;
        if self.filled == 0 {
            self.window.sort_unstable_by(f64::total_cmp);
            let median = self.window[WINDOW / 2];
            self.streak = match median - *self.reference.get_or_insert(median) {
                change if change > DRIFT => self.streak.max(0) + 1,
                change if change < -DRIFT => self.streak.min(0) - 1,
                _ => 0,
            };
        }
        self.streak.abs() >= self.patience
    }
}
