//! The last part of a search: the leader against the default, on fresh samples.
//!
//! The leader was picked for its samples, so those are biased in its favour, and the default's may
//! be old. Here the two run in adjacent pairs, in alternating order, which cancels both faults.

use std::f64::consts::SQRT_2;

use super::samples::{Samples, Series};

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
    sides: [Side; 2],
    /// The standard deviation of the difference within a pair.
    noise: f64,
    /// The pairs before which there is no verdict, and those after which there must be one.
    quorum: usize,
    limit: usize,
}

#[derive(Debug)]
struct Side {
    candidate: usize,
    costs: Vec<f64>,
    /// Its lowest cost, in the duel or before.
    lowest: f64,
    /// Its turns that have a cost or are under way.
    turns: usize,
}

impl Duel {
    pub(super) fn new(default: usize, leader: usize, lead: f64, earlier: &Samples) -> Self {
        let noise = earlier.noise() * SQRT_2;
        let pairs = (PROOF * noise / RESOLUTION).powi(2) as usize;
        let side = |candidate| Side {
            candidate,
            costs: Vec::new(),
            lowest: earlier.of(candidate).map_or(f64::INFINITY, Series::lowest),
            turns: 0,
        };
        Self {
            sides: [default, leader].map(side),
            noise,
            quorum: if earlier.are_disturbed() {
                LEAST_PAIRS
            } else if lead > RUNAWAY {
                1
            } else {
                3
            },
            limit: pairs.clamp(LEAST_PAIRS, MOST_PAIRS),
        }
    }

    pub(super) fn leader(&self) -> usize {
        self.sides[1].candidate
    }

    /// The candidate whose turn it is, unless all turns are under way.
    pub(super) fn propose(&mut self) -> Option<usize> {
        let [default, leader] = [0, 1].map(|side| self.sides[side].turns);
        let is_leaders = leader < default || leader == default && leader % 2 == 1;
        let side = &mut self.sides[usize::from(is_leaders)];
        (side.turns < self.limit).then(|| {
            side.turns += 1;
            side.candidate
        })
    }

    /// Ends a turn. One with no cost is taken again.
    pub(super) fn observe(&mut self, candidate: usize, cost: Option<f64>) {
        let side = &mut self.sides[usize::from(candidate == self.leader())];
        side.costs.extend(cost);
        side.lowest = side.lowest.min(cost.unwrap_or(f64::INFINITY));
        side.turns -= usize::from(cost.is_none());
    }

    /// The winner and its lead over the default, once the pairs so far decide it.
    pub(super) fn verdict(&self) -> Option<(usize, f64)> {
        let [default, leader] = &self.sides;
        let pairs = default.costs.iter().zip(&leader.costs);
        let mut leads: Vec<f64> = pairs.map(|(default, leader)| default - leader).collect();
        let pairs = leads.len();
        if pairs < self.quorum {
            return None;
        }
        // Clamping around the median gives an outlier no more weight than ordinary noise.
        leads.sort_by(f64::total_cmp);
        let (middle, reach) = (leads[(pairs - 1) / 2], 2.0 * self.noise);
        let clamped = |lead: &f64| lead.clamp(middle - reach, middle + reach);
        let sum: f64 = leads.iter().map(clamped).sum();
        // Disturbances only add time, so however many there are, the lowest costs bound the lead.
        let sum = sum.min((default.lowest - leader.lowest + reach) * pairs as f64);

        if sum > PROOF * self.noise * (self.limit as f64).sqrt() {
            return Some((leader.candidate, sum / pairs as f64));
        }
        let is_hopeless = pairs >= LEAST_PAIRS / 2 && sum < 0.0;
        (is_hopeless || pairs == self.limit).then_some((default.candidate, 0.0))
    }
}
