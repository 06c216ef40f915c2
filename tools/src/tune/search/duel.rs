//! The last part of a search: the leader against the default, on fresh samples.
//!
//! The leader was picked for its samples, so those flatter it, and the default's may be old.
//! Here the two run in adjacent pairs, in alternating order, which cancels both faults.

use std::f64::consts::SQRT_2;

/// A duel has enough pairs to show a lead of this size, within the bounds on their number.
const RESOLUTION: f64 = 0.04;
const LEAST_PAIRS: usize = 12;
pub(super) const MOST_PAIRS: usize = 64;
/// The standard deviations of the sum of all pairs that the leader must gain. A clear lead gets
/// there early; an equal candidate gets there about once in 400 duels.
const PROOF: f64 = 3.0;
/// A lead this large (a factor of 2) needs only one pair to confirm it.
const RUNAWAY: f64 = 0.7;

#[derive(Debug)]
pub(super) struct Duel {
    /// The default and the leader.
    pub(super) sides: [usize; 2],
    /// The standard deviation of the difference within a pair.
    noise: f64,
    /// The pairs before which there is no verdict.
    quorum: usize,
    pairs: Vec<[Option<f64>; 2]>,
    turns: usize,
}

impl Duel {
    pub(super) fn new(default: usize, leader: usize, lead: f64, noise: f64) -> Self {
        let noise = noise * SQRT_2;
        let pairs = (PROOF * noise / RESOLUTION).powi(2) as usize;
        Self {
            sides: [default, leader],
            noise,
            quorum: if lead > RUNAWAY { 1 } else { 3 },
            pairs: vec![[None; 2]; pairs.clamp(LEAST_PAIRS, MOST_PAIRS)],
            turns: 0,
        }
    }

    /// The number and the candidate of the next turn, if any is left.
    pub(super) fn propose(&mut self) -> Option<(usize, usize)> {
        let turn = self.turns;
        (turn < 2 * self.pairs.len()).then(|| {
            self.turns += 1;
            (turn, self.sides[side(turn)])
        })
    }

    pub(super) fn observe(&mut self, turn: usize, cost: f64) {
        self.pairs[turn / 2][side(turn)] = Some(cost);
    }

    /// The winner and its lead over the default, once the pairs so far decide it.
    pub(super) fn verdict(&self) -> Option<(usize, f64)> {
        let lead = |&[default, leader]: &[Option<f64>; 2]| Some(default? - leader?);
        let mut leads: Vec<f64> = self.pairs.iter().filter_map(lead).collect();
        if leads.len() < self.quorum {
            return None;
        }
        // A disturbed sample counts for no more than an unlucky one.
        leads.sort_by(f64::total_cmp);
        let (middle, reach) = (leads[(leads.len() - 1) / 2], 2.0 * self.noise);
        let clamped = |lead: &f64| lead.clamp(middle - reach, middle + reach);
        let sum: f64 = leads.iter().map(clamped).sum();

        let pairs = leads.len() as f64;
        if sum > PROOF * self.noise * (self.pairs.len() as f64).sqrt() {
            return Some((self.sides[1], sum / pairs));
        }
        let is_hopeless = leads.len() >= 6 && sum < 0.0;
        is_hopeless.then_some((self.sides[0], 0.0))
    }
}

/// 0, 1, 1, 0, 0, 1, 1, 0 and so on.
fn side(turn: usize) -> usize {
    turn.div_ceil(2) % 2
}
