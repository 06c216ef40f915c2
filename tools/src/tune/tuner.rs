//! The life of one tuning problem: warm up, measure the default, search, settle, watch.

use super::budget::Budget;
use super::drift::Drift;
use super::problem::{Point, Problem};
use super::round::{Costs, OpenRound, Sample, Start};
use super::search::{Proposal, Trial};
use crate::format::tuning::{Judge, Outcome};

/// The samples of the default that are taken before a search.
const PROBES: usize = 2;
/// A kernel this brief may seem several times slower than it is while threads wake and caches fill.
/// It gets this many samples, this many dispatches apart, before they set a search's budget.
const BRIEF_NANOS: f64 = 200_000.0;
const BRIEF_PROBES: usize = 6;
const BRIEF_SPACING: u32 = 7;
/// The most trials under way at once, as on a GPU that answers late.
const MOST_PENDING: usize = 12;
/// A search that has had this many trials ends when it runs out of budget.
const ENOUGH_TRIALS: usize = 40;
/// After this many dispatches in a row with no time, the tuner asks for times ever more rarely.
const MISSES: u32 = 8;
/// The most times that a measurement is put off because searches inside it are still going.
const MOST_POSTPONEMENTS: u32 = 400;
/// The most samples that are kept for the run's record.
const MOST_LOGGED: usize = 2000;

/// Reads a clock, in nanoseconds.
pub(super) type Clock = fn() -> u64;

/// How to run one dispatch.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) point: Point,
    /// Asks for a measurement, and comes back with it.
    pub(super) probe: Option<Probe>,
    /// How many more dispatches may run [`Tuner::choice`] without asking.
    pub(super) rest: u32,
}

/// Why a dispatch is measured.
#[derive(Clone, Copy, Debug)]
pub(super) struct Probe {
    /// The stage that asked. A measurement that arrives in a later one is dropped.
    epoch: u32,
    purpose: Purpose,
}

impl Probe {
    /// Whether the dispatch may be slower than it will be once the search is over.
    pub(super) fn disturbs(self) -> bool {
        !matches!(self.purpose, Purpose::Drift)
    }
}

#[derive(Clone, Copy, Debug)]
enum Purpose {
    WarmUp,
    Default,
    Trial(Trial),
    Drift,
}

/// The result of a measured dispatch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Measurement {
    /// What it is judged by. This is finite.
    pub(super) figure: f64,
    pub(super) nanos: u64,
    pub(super) compile_nanos: u64,
}

#[derive(Debug)]
enum Stage {
    /// Nothing has run. The first dispatch finds caches and pages cold, and is not judged.
    Cold,
    /// The default is being measured, or the search cannot yet be paid for.
    Probing {
        pending: usize,
    },
    Searching(Box<OpenRound>),
    Settled(Drift, Outcome),
    /// The choice is given, and nothing is measured.
    Fixed(Outcome),
}

#[derive(Debug)]
pub(super) struct Tuner {
    pub(super) judge: Judge,
    pub(super) default: Point,
    /// What runs when no trial does.
    pub(super) choice: Point,
    /// How many times better that is than the default, if known.
    pub(super) gain: Option<f64>,
    /// The samples of the unfinished search, earlier runs' too.
    pub(super) history: Vec<Sample>,
    /// The samples of this run.
    pub(super) log: Vec<Sample>,
    /// The most candidates that a round had.
    pub(super) candidates: usize,
    /// A point to try first.
    pub(super) hint: Option<Point>,
    stage: Stage,
    epoch: u32,
    rest: u32,
    /// A step to take again, and how often in a row that has happened.
    postponed: Option<Step>,
    postponements: u32,
    misses: u32,
    reopened: u32,
    costs: Option<Costs>,
    budget: Budget,
    random: fastrand::Rng,
    clock: Clock,
}

impl Tuner {
    pub(super) fn new(judge: Judge, default: Point, seed: u64, clock: Clock) -> Self {
        Self {
            judge,
            choice: default.clone(),
            default,
            gain: None,
            history: Vec::new(),
            log: Vec::new(),
            candidates: 0,
            hint: None,
            stage: Stage::Cold,
            epoch: 0,
            rest: 0,
            postponed: None,
            postponements: 0,
            misses: 0,
            reopened: 0,
            costs: None,
            budget: Budget::new(),
            random: fastrand::Rng::with_seed(seed),
            clock,
        }
    }

    /// Takes the choice as the result of an earlier search. Only drift opens another.
    pub(super) fn trust(&mut self) {
        self.enter(Stage::Settled(Drift::new(0), Outcome::Saved));
    }

    /// Keeps the choice for good.
    pub(super) fn fix(&mut self, why: Outcome) {
        self.enter(Stage::Fixed(why));
    }

    pub(super) fn outcome(&self) -> Outcome {
        match self.stage {
            Stage::Settled(_, outcome) | Stage::Fixed(outcome) => outcome,
            _ if self.misses >= MISSES => Outcome::Untimed,
            Stage::Searching(_) => Outcome::Searching,
            _ if self.history.is_empty() || self.budget.wait_to_open(1.0) > 0 => Outcome::Waiting,
            _ => Outcome::Searching,
        }
    }

    /// Changes whenever there is something new to save.
    pub(super) fn progress(&self) -> impl PartialEq + use<> {
        (self.epoch, self.history.len())
    }

    pub(super) fn overhead_nanos(&self) -> u64 {
        self.budget.overhead()
    }

    /// Says how to run a dispatch, after `rested` that did not ask.
    pub(super) fn next(&mut self, problem: &dyn Problem, rested: u32) -> Step {
        self.budget.rested(rested, self.gain.unwrap_or(1.0));
        self.rest = self.rest.saturating_sub(rested);
        if let Some(step) = self.postponed.take() {
            return step;
        }
        if self.rest > 0 {
            return self.pass(self.rest);
        }
        match &mut self.stage {
            Stage::Fixed(_) => self.pass(u32::MAX),
            Stage::Cold => {
                self.stage = Stage::Probing { pending: 0 };
                self.measure(self.choice.clone(), Purpose::WarmUp)
            }
            &mut Stage::Probing { pending } => self.probe(problem, pending),
            Stage::Searching(_) => self.search(problem),
            Stage::Settled(drift, _) => {
                self.rest = drift.spacing();
                self.measure(self.choice.clone(), Purpose::Drift)
            }
        }
    }

    /// Asks to take `step` again instead of reporting it, because other searches slowed it.
    /// Says whether the tuner agrees.
    pub(super) fn postpone(&mut self, step: &Step, disturbed: Measurement) -> bool {
        let is_trial = step.point != self.choice;
        let agrees = self.postponed.is_none()
            && self.postponements < MOST_POSTPONEMENTS
            && !(is_trial && self.budget.wait_to_try(0, 1.0) > 0);
        if agrees {
            if is_trial {
                self.budget.tried(disturbed.figure);
            }
            self.postponements += 1;
            self.postponed = Some(step.clone());
        }
        agrees
    }

    /// Takes the measurement that a probe asked for, if there is one.
    pub(super) fn report(&mut self, probe: Probe, measurement: Option<Measurement>) {
        self.postponements = 0;
        self.misses = measurement.map_or(self.misses.saturating_add(1), |_| 0);
        if self.misses >= MISSES {
            self.rest = 1 << self.misses.min(12);
        }
        if let Some(measurement) = measurement {
            let for_search = matches!(probe.purpose, Purpose::Trial(_));
            self.budget.compiled(measurement.compile_nanos, for_search);
        }
        self.learn(probe, measurement);
    }

    /// The dispatch with this probe will not run as asked.
    pub(super) fn abandon(&mut self, probe: Probe) {
        self.learn(probe, None);
    }

    fn learn(&mut self, probe: Probe, measurement: Option<Measurement>) {
        if probe.epoch != self.epoch {
            return;
        }
        let figure = measurement.map(|measurement| measurement.figure);
        let cost = figure.map(|figure| self.costs(figure).of(figure));
        match (&mut self.stage, probe.purpose) {
            (Stage::Probing { pending }, Purpose::Default) => {
                *pending -= 1;
                self.record(self.default.clone(), figure);
                self.price_default();
            }
            (Stage::Searching(round), Purpose::Trial(trial)) => {
                let start = (self.clock)();
                round.search.observe(trial, cost);
                let point = round.points[trial.candidate].clone();
                if let Some(figure) = figure.filter(|_| point != self.default) {
                    self.budget.tried(figure);
                }
                self.record(point, figure);
                self.follow_leader();
                self.budget.thought((self.clock)().saturating_sub(start));
            }
            (Stage::Settled(drift, _), Purpose::Drift) => {
                let sample = cost.zip(measurement);
                if sample.is_some_and(|(cost, sample)| drift.has_drifted(cost, sample.nanos)) {
                    self.reopened += 1;
                    self.enter(Stage::Probing { pending: 0 });
                }
            }
            _ => {}
        }
    }

    /// Measures the default, and opens the search once that can be paid for.
    fn probe(&mut self, problem: &dyn Problem, pending: usize) -> Step {
        let probes = self.samples_of_default().count();
        let nanos = self.price_default();
        let is_brief = nanos.is_some_and(|nanos| nanos < BRIEF_NANOS);
        let wanted = if is_brief { BRIEF_PROBES } else { PROBES };
        let wait = self.budget.wait_to_open(self.gain.unwrap_or(1.0));
        if probes >= PROBES && wait > 0 {
            return self.pass(wait);
        }
        if probes >= wanted {
            return self.open(problem, 0);
        }
        if probes + pending >= wanted {
            return self.pass(1);
        }
        let pending = pending + 1;
        self.stage = Stage::Probing { pending };
        let step = self.measure(self.default.clone(), Purpose::Default);
        self.rest = if probes >= PROBES { BRIEF_SPACING } else { 0 };
        step
    }

    /// Opens a round of the search, or settles if there is none.
    fn open(&mut self, problem: &dyn Problem, number: u32) -> Step {
        let began = (self.clock)();
        let start = Start {
            costs: self.costs(self.history[0].1),
            default: &self.default,
            choice: &self.choice,
            hint: self.hint.take(),
            history: &self.history,
        };
        let round = OpenRound::new(problem, number, start, &mut self.random);
        self.budget.thought((self.clock)().saturating_sub(began));
        let Some(round) = round else {
            self.history = Vec::new();
            self.enter(Stage::Settled(Drift::new(self.reopened), Outcome::Settled));
            return self.pass(1);
        };
        self.candidates = self.candidates.max(round.points.len());
        self.enter(Stage::Searching(Box::new(round)));
        self.search(problem)
    }

    fn search(&mut self, problem: &dyn Problem) -> Step {
        let Stage::Searching(round) = &mut self.stage else {
            return self.pass(1);
        };
        let OpenRound { points, search, .. } = &mut **round;
        let pending = search.pending();
        let wait = self.budget.wait_to_try(pending, self.gain.unwrap_or(1.0));
        // The closing duel runs only the default and the leader, so it needs no budget.
        let is_short = wait > 0 && search.is_exploring();
        if pending >= MOST_PENDING || is_short && pending > 0 {
            return self.pass(1);
        }
        if is_short {
            if search.trials() < ENOUGH_TRIALS {
                return self.pass(wait);
            }
            search.conclude();
        }
        let start = (self.clock)();
        let proposal = search.propose(|candidate| problem.is_legal(&points[candidate]));
        self.budget.thought((self.clock)().saturating_sub(start));
        match proposal {
            Proposal::Try(trial) => {
                let point = points[trial.candidate].clone();
                self.measure(point, Purpose::Trial(trial))
            }
            Proposal::Wait => self.pass(1),
            Proposal::Done => {
                let number = round.number + 1;
                self.follow_leader();
                self.open(problem, number)
            }
        }
    }

    fn follow_leader(&mut self) {
        if let Stage::Searching(round) = &self.stage {
            let (leader, lead) = round.search.leader();
            self.choice = round.points[leader].clone();
            self.gain = Some(lead.exp());
            if self.judge == Judge::Time {
                self.budget.set_unit(round.search.default_cost().exp());
            }
        }
    }

    /// Tells the budget the default's time, and returns it. The budget counts time, so a search
    /// that is judged by the application's figure has none.
    fn price_default(&mut self) -> Option<f64> {
        let nanos = self.samples_of_default().reduce(f64::min);
        let nanos = nanos.filter(|_| self.judge == Judge::Time)?;
        self.budget.set_unit(nanos);
        Some(nanos)
    }

    fn samples_of_default(&self) -> impl Iterator<Item = f64> {
        let is_default = |sample: &&Sample| sample.0 == self.default;
        self.history
            .iter()
            .filter(is_default)
            .map(|sample| sample.1)
    }

    fn costs(&mut self, typical: f64) -> Costs {
        *self.costs.get_or_insert(Costs::new(self.judge, typical))
    }

    fn record(&mut self, point: Point, figure: Option<f64>) {
        if let Some(figure) = figure {
            if self.log.len() < MOST_LOGGED {
                self.log.push((point.clone(), figure));
            }
            self.history.push((point, figure));
        }
    }

    fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        self.epoch += 1;
        self.rest = 0;
    }

    /// Runs the choice untimed for `count` dispatches, of which this is the first.
    fn pass(&mut self, count: u32) -> Step {
        self.budget.rested(1, self.gain.unwrap_or(1.0));
        self.rest = count - 1;
        Step {
            point: self.choice.clone(),
            probe: None,
            rest: self.rest,
        }
    }

    fn measure(&self, point: Point, purpose: Purpose) -> Step {
        let epoch = self.epoch;
        Step {
            point,
            probe: Some(Probe { epoch, purpose }),
            rest: self.rest,
        }
    }
}
