//! One round of a search, in terms of points and figures.

use std::cmp::Ordering;

use super::problem::{Point, Problem, Round};
use super::search::{Axis, Landscape, Search};
use crate::format::tuning::Judge;

/// A figure that was measured at a point.
pub(super) type Sample = (Point, f64);

/// Turns figures into the costs that a search compares.
#[derive(Clone, Copy, Debug)]
pub(super) struct Costs {
    judge: Judge,
    /// An application's figure may be zero or negative. Its cost is logarithmic far from zero and
    /// linear within about this distance.
    floor: f64,
}

impl Costs {
    /// Costs for figures like `typical`.
    pub(super) fn new(judge: Judge, typical: f64) -> Self {
        let floor = Some(typical.abs() / 100.0).filter(|floor| floor.is_normal());
        Self {
            judge,
            floor: floor.unwrap_or(1.0),
        }
    }

    pub(super) fn of(self, figure: f64) -> f64 {
        let signed_log = || (figure / self.floor).clamp(-1e100, 1e100).asinh();
        match self.judge {
            Judge::Time => figure.max(1.0).ln(),
            Judge::Lowest => signed_log(),
            Judge::Highest => -signed_log(),
        }
    }
}

/// A search, and the points that its candidates stand for.
#[derive(Debug)]
pub(super) struct OpenRound {
    pub(super) number: u32,
    pub(super) points: Vec<Point>,
    pub(super) search: Search,
}

#[derive(Debug)]
pub(super) struct Start<'a> {
    pub(super) default: &'a Point,
    /// The best point so far.
    pub(super) choice: &'a Point,
    /// A point to try first, if not that one.
    pub(super) hint: Option<Point>,
    /// The samples so far, of which one at least is the default's.
    pub(super) history: &'a [Sample],
    pub(super) costs: Costs,
}

impl OpenRound {
    /// Opens round `number`, unless the problem has no candidates for it.
    pub(super) fn new(
        problem: &dyn Problem,
        number: u32,
        start: Start<'_>,
        random: &mut fastrand::Rng,
    ) -> Option<Self> {
        let mut points = problem.candidates(Round {
            number,
            centre: start.choice,
            random,
        });
        if points.is_empty() {
            return None;
        }
        let hint = start.hint.unwrap_or_else(|| start.choice.clone());
        points.extend([start.default.clone(), hint.clone()]);
        points.sort_by(order);
        points.dedup();

        let index = |point: &Point| points.binary_search_by(|other| order(other, point)).ok();
        let known = |(point, figure): &Sample| Some((index(point)?, start.costs.of(*figure)));
        let known: Vec<_> = start.history.iter().filter_map(known).collect();
        let axis = |parameter: usize| {
            let column: Vec<f64> = points.iter().map(|point| point[parameter]).collect();
            Axis::new(&column, problem.is_ordered(parameter))
        };
        let landscape = Landscape::new(points.len(), (0..start.default.len()).map(axis));
        let default = index(start.default)?;
        let hint = index(&hint).filter(|&hint| hint != default);
        Some(Self {
            number,
            search: Search::new(landscape, default, hint, &known, random),
            points,
        })
    }
}

/// Points hold no NaN.
fn order(a: &Point, b: &Point) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}
