//! Leagues of teams.

use std::ops::Range;

use granum_tools_api::Shape;

use super::{Form, Geometry, Iteration, Partition, Space};
use crate::data::Hint;
use crate::data::index::{self, Extents, Index, Rank, Zippable};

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
pub struct Teams<const R: usize = 1> {
    league: [usize; R],
    size: Option<usize>,
    vector_length: Option<usize>,
}

impl<const R: usize> Teams<R> {
    /// A count of teams, or two or three extents of them, of automatic size and vector length.
    pub fn new(league: impl Extents<R>) -> Self {
        Self {
            league: league.into_array(),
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

/// The team that runs a kernel, in a league of rank `R`. Its loops are [`Phase`](crate::Phase)s.
#[derive(Clone, Copy, Debug)]
pub struct Team<const R: usize = 1> {
    /// Its place in the league, in row-major order.
    place: usize,
    league: [usize; R],
    size: usize,
    vector_length: usize,
    /// The size of the pool if the team's loops may spread over it, and else 1.
    pub(crate) threads: usize,
}

impl<I: Index, const R: usize> Team<R>
where
    Rank<R>: Zippable<Index = I>,
{
    /// Which team this is, from 0: a `usize`, or an array in a league of several dimensions.
    #[inline(always)]
    pub fn league_rank(self) -> I {
        I::from_coordinates(&index::unravel(self.place, &self.league))
    }

    /// The number of teams, along each axis if there are several.
    #[inline(always)]
    pub fn league_size(self) -> I {
        I::from_coordinates(&self.league)
    }
}

impl<const R: usize> Team<R> {
    /// The number of members in a team.
    pub fn size(self) -> usize {
        self.size
    }

    /// The number of lanes that a member has.
    pub fn vector_length(self) -> usize {
        self.vector_length
    }
}

impl<I: Index, const R: usize> Iteration for Team<R>
where
    Rank<R>: Zippable<Index = I>,
{
    seal!();

    type Index = I;

    #[inline(always)]
    fn index(&self) -> I {
        self.league_rank()
    }

    fn team_size(&self) -> usize {
        self.size
    }
}

impl<const R: usize> Space for Teams<R>
where
    Rank<R>: Zippable,
{
    seal!();

    type Iteration = Team<R>;
    type Partition = League<R>;

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        let form = Form::Teams {
            size: self.size,
            vector_length: self.vector_length,
        };
        Geometry::new(&[0; R], &self.league, form)
    }

    #[inline]
    fn partition(&self, shape: &Shape, threads: usize) -> League<R> {
        let size = shape.values()[0] as usize;
        let spreads = index::count(&self.league).is_some_and(|teams| teams < threads) && size > 1;
        League(Team {
            place: 0,
            league: self.league,
            size,
            vector_length: shape.values()[1] as usize,
            threads: if spreads { threads } else { 1 },
        })
    }
}

/// The partition of [`Teams`]. It holds the first team, and the others differ only in rank.
#[derive(Clone, Copy, Debug)]
pub struct League<const R: usize>(Team<R>);

// SAFETY: Unit `u` is the team at place `u`, so units are distinct and within the league.
unsafe impl<const R: usize> Partition for League<R>
where
    Rank<R>: Zippable,
{
    type Iteration = Team<R>;
    const VECTORISES: bool = false;

    fn units(&self) -> usize {
        index::count(&self.0.league).expect("the dispatch counted its teams")
    }

    fn allows_dense(&self) -> bool {
        self.0.threads == 1
    }

    #[inline(always)]
    fn fold_runs<A>(
        &self,
        units: Range<usize>,
        first: A,
        mut visit: impl FnMut(A, Team<R>, usize) -> A,
    ) -> A {
        let team = Team {
            place: units.start,
            ..self.0
        };
        visit(first, team, units.end - units.start)
    }

    #[inline]
    fn advance(first: Team<R>, steps: usize, hint: Hint) -> Team<R> {
        Team {
            place: first.place + steps,
            // As a constant, this removes the code that hands a phase's captures to other threads,
            // which would keep them out of registers.
            threads: if hint.dense { 1 } else { first.threads },
            ..first
        }
    }
}
