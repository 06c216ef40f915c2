//! Leagues of teams.

use std::ops::Range;

use granum_tools_api::Shape;

use super::{Form, Geometry, Iteration, Partition, Space};
use crate::data::Hint;

/// A league of teams, each of which runs the kernel once and has parallel loops inside it.
///
/// On a GPU a team is a workgroup. On the CPU, its size is how widely its loops may spread over
/// threads when there are fewer teams than threads. Any size runs on any number of threads.
///
/// ```
/// use granum::prelude::*;
///
/// let (matrix, x, mut y) = ([1, 2, 3, 4, 5, 6], [1, 0, 2], [0; 2]);
/// let data = (&mut y, matrix.into_view().chunks(3));
/// parallel_for("product", Teams::new(2), data.each_team(|team, (y, row)| {
///     *y = team.threads(3).reduce(Sum, (row, &x), |_, (a, x)| a * x);
/// }));
/// assert_eq!(y, [7, 16]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Teams {
    league: usize,
    size: Option<usize>,
    vector_length: Option<usize>,
}

impl Teams {
    /// `league` teams, of automatic size and vector length.
    pub fn new(league: usize) -> Self {
        Self {
            league,
            size: None,
            vector_length: None,
        }
    }

    /// Fixes the members in a team, at no more than [`limits`](crate::limits()) gives.
    pub fn size(self, members: usize) -> Self {
        Self {
            size: Some(members),
            ..self
        }
    }

    /// Fixes the lanes of each member. On the CPU, 1 makes nested reductions run in index order,
    /// and anything more lets long ones use vector lanes.
    pub fn vector_length(self, lanes: usize) -> Self {
        Self {
            vector_length: Some(lanes),
            ..self
        }
    }
}

/// The team that runs a kernel. Its loops are [`Phase`](crate::Phase)s.
#[derive(Clone, Copy, Debug)]
pub struct Team {
    league_rank: usize,
    league_size: usize,
    size: usize,
    vector_length: usize,
    /// The size of the pool if the team's loops may spread over it, and else 1.
    pub(crate) threads: usize,
}

impl Team {
    /// Which team this is, from 0.
    pub fn league_rank(self) -> usize {
        self.league_rank
    }

    /// The number of teams.
    pub fn league_size(self) -> usize {
        self.league_size
    }

    /// The number of members in a team.
    pub fn size(self) -> usize {
        self.size
    }

    /// The number of lanes that a member has.
    pub fn vector_length(self) -> usize {
        self.vector_length
    }
}

impl Iteration for Team {
    seal!();

    type Index = usize;

    #[inline(always)]
    fn index(&self) -> usize {
        self.league_rank
    }

    fn team_size(&self) -> usize {
        self.size
    }
}

impl Space for Teams {
    seal!();

    type Iteration = Team;
    type Partition = League;

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        let form = Form::Teams {
            size: self.size,
            vector_length: self.vector_length,
        };
        Geometry::new(&[0], &[self.league], form)
    }

    #[inline]
    fn partition(&self, shape: &Shape, threads: usize) -> League {
        let size = shape.values()[0] as usize;
        let spreads = self.league < threads && size > 1;
        League(Team {
            league_rank: 0,
            league_size: self.league,
            size,
            vector_length: shape.values()[1] as usize,
            threads: if spreads { threads } else { 1 },
        })
    }
}

/// The partition of [`Teams`]. It holds the first team, and the others differ only in rank.
#[derive(Clone, Copy, Debug)]
pub struct League(Team);

// SAFETY: Unit `u` is the team of rank `u`, so units are distinct and within the league.
unsafe impl Partition for League {
    type Iteration = Team;
    const VECTORISES: bool = false;

    fn units(&self) -> usize {
        self.0.league_size
    }

    fn allows_dense(&self) -> bool {
        self.0.threads == 1
    }

    #[inline(always)]
    fn fold_runs<A>(
        &self,
        units: Range<usize>,
        first: A,
        mut visit: impl FnMut(A, Team, usize) -> A,
    ) -> A {
        let team = Team {
            league_rank: units.start,
            ..self.0
        };
        visit(first, team, units.end - units.start)
    }

    #[inline]
    fn advance(first: Team, steps: usize, hint: Hint) -> Team {
        Team {
            league_rank: first.league_rank + steps,
            // As a constant, this removes the code that hands a phase's captures to other threads,
            // which would keep them out of registers.
            threads: if hint.dense { 1 } else { first.threads },
            ..first
        }
    }
}
