//! Finds the cheapest of a list of candidates from few, noisy, possibly late samples.
//!
//! A candidate is an index, and a cost is a logarithm: a difference of 0.1 is about 10 %.
//! `docs/tuning.md` describes the method.

mod duel;
mod explore;
mod landscape;
mod model;
mod samples;

pub(super) use landscape::{Axis, Landscape};

use duel::Duel;
use explore::Explorer;

#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub(super) candidate: usize,
    /// Its number in the exploration, unless it is a turn of the duel.
    number: Option<usize>,
}

/// What a search wants next.
#[derive(Clone, Copy, Debug)]
pub(super) enum Proposal {
    Try(Trial),
    /// Nothing, until a trial that is under way ends.
    Wait,
    /// It is over, and [`Search::leader`] has won.
    Done,
}

#[derive(Debug)]
pub(super) struct Search {
    explorer: Explorer,
    default: usize,
    stage: Stage,
    /// The trials that have not ended.
    pending: usize,
}

#[derive(Debug)]
enum Stage {
    Exploring,
    Duelling(Duel),
    Done { winner: usize, lead: f64 },
}

impl Search {
    /// Goes on from the costs in `known`, which include one of `default`. `hint` is tried first.
    pub(super) fn new(
        landscape: Landscape,
        default: usize,
        hint: Option<usize>,
        known: &[(usize, f64)],
        random: &mut fastrand::Rng,
    ) -> Self {
        let explorer = Explorer::new(landscape, default, hint, known, random);
        // Runs too short to finish a duel have together taken as many samples as one, so skip it.
        let stage = if known.len() >= explorer.limit() + 2 * duel::MOST_PAIRS {
            Stage::Done {
                winner: explorer.leader(),
                lead: explorer.lead(explorer.leader()),
            }
        } else {
            Stage::Exploring
        };
        Self {
            explorer,
            default,
            stage,
            pending: 0,
        }
    }

    /// The next trial, among the candidates that can run now. The default always can.
    pub(super) fn propose(&mut self, can_run: impl Fn(usize) -> bool) -> Proposal {
        let trial = loop {
            match &mut self.stage {
                Stage::Exploring => match self.explorer.propose() {
                    Some(candidate) if candidate == self.default || can_run(candidate) => {
                        let number = Some(self.explorer.begin(candidate));
                        break Some(Trial { candidate, number });
                    }
                    Some(candidate) => self.explorer.ban(candidate),
                    None if self.pending > 0 => break None,
                    None => self.conclude(),
                },
                Stage::Duelling(duel) => {
                    let candidate = can_run(duel.leader()).then(|| duel.propose()).flatten();
                    let number = None;
                    break candidate.map(|candidate| Trial { candidate, number });
                }
                Stage::Done { .. } => return Proposal::Done,
            }
        };
        self.pending += usize::from(trial.is_some());
        trial.map_or(Proposal::Wait, Proposal::Try)
    }

    /// Ends a trial, with its cost if that could be measured.
    pub(super) fn observe(&mut self, trial: Trial, cost: Option<f64>) {
        self.pending -= 1;
        match (&mut self.stage, trial.number, cost) {
            (Stage::Exploring, Some(number), Some(cost)) => self.explorer.observe(number, cost),
            (Stage::Duelling(duel), None, _) => {
                duel.observe(trial.candidate, cost);
                if let Some((winner, lead)) = duel.verdict() {
                    self.stage = Stage::Done { winner, lead };
                }
            }
            _ => {}
        }
    }

    /// Stops exploring, and goes on to confirm the leader.
    pub(super) fn conclude(&mut self) {
        let (leader, lead) = self.leader();
        self.stage = if leader == self.default {
            Stage::Done {
                winner: leader,
                lead,
            }
        } else {
            Stage::Duelling(Duel::new(
                self.default,
                leader,
                lead,
                self.explorer.samples(),
            ))
        };
    }

    /// What the search would settle on now, and its lead over the default.
    pub(super) fn leader(&self) -> (usize, f64) {
        match self.stage {
            Stage::Done { winner, lead } => (winner, lead),
            _ => {
                let leader = self.explorer.leader();
                (leader, self.explorer.lead(leader))
            }
        }
    }

    pub(super) fn is_exploring(&self) -> bool {
        matches!(self.stage, Stage::Exploring)
    }

    pub(super) fn default_cost(&self) -> f64 {
        self.explorer.default_cost()
    }

    pub(super) fn trials(&self) -> usize {
        self.explorer.trials()
    }

    pub(super) fn pending(&self) -> usize {
        self.pending
    }
}
