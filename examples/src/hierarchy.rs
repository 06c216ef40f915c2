//! Seventeen kernels that cover every nesting of `for` and `sum` in a team, and the flat patterns.
//!
//! The digits of an id stand for the league, thread and vector levels: 1 is a `for`, 2 is a sum,
//! and 0 leaves the level out. 300, 400 and 500 are a flat `for`, sum and scan. The inner levels
//! read their addends from tables, so that no compiler can work the sums out.

use granum::Result;
use granum::generic::Policy;
use granum::prelude::*;

/// The kernels that run over teams.
pub const TEAM_IDS: [u32; 14] = [
    100, 110, 111, 112, 120, 121, 122, 200, 210, 211, 212, 220, 221, 222,
];

/// The lengths of the inner loops, and how often each level runs.
#[derive(Clone, Copy, Debug, Value)]
pub struct Levels {
    /// The length of the thread level.
    pub threads: usize,
    /// The length of the vector level.
    pub vector: usize,
    /// How often the thread level runs. Results are those of one run.
    pub thread_repeats: usize,
    /// How often the vector level runs.
    pub vector_repeats: usize,
}

/// One team kernel with its data.
#[derive(Debug)]
pub struct Nest {
    id: u32,
    team: usize,
    levels: Levels,
    /// An element for each member, if the kernel writes one.
    pub members: View<f64, 1>,
    /// An element for each index of each team's thread level, if the kernel writes one.
    pub threads: View<f64, 1>,
    /// An element for each index of each vector level, if the kernel writes one.
    pub lanes: View<f64, 1>,
    ones: View<f64, 1>,
    ramp: View<f64, 1>,
}

impl Nest {
    /// The data of kernel `id` for `league` teams of `team` members. Outputs start as 99.
    pub fn new(
        backend: Backend,
        id: u32,
        [league, team]: [usize; 2],
        levels: Levels,
    ) -> Result<Self> {
        let output = |label, is_written: bool, len| {
            View::from_fn_on(backend, label, [usize::from(is_written) * len], |_| 99.0)
        };
        let longest = [levels.threads.max(levels.vector)];
        Ok(Self {
            id,
            team,
            levels,
            members: output("members", id == 100 || id / 10 == 12, league * team)?,
            threads: output(
                "threads",
                [110, 112, 210, 212].contains(&id),
                league * levels.threads,
            )?,
            lanes: output(
                "lanes",
                id % 10 == 1,
                league * levels.threads * levels.vector,
            )?,
            ones: View::from_fn_on(backend, "ones", longest, |_| 1.0)?,
            ramp: View::from_fn_on(backend, "ramp", longest, |[i]| i as f64)?,
        })
    }

    /// Runs the kernel, and gives its sum, or 0 if its league level is a `for`.
    ///
    /// # Panics
    ///
    /// If the id is not one of [`TEAM_IDS`].
    pub fn run(&mut self, teams: Policy<Teams>) -> Result<f64> {
        let (label, n, ones, ramp) = (self.id.to_string(), self.levels, &self.ones, &self.ramp);
        let a = self.members.view_mut().chunks(self.team);
        let b = self.threads.view_mut().chunks(n.threads);
        let c = self.lanes.view_mut().chunks(n.threads * n.vector);
        match self.id {
            100 => parallel_for(label, teams, k100(a))?,
            110 => parallel_for(label, teams, k110(b, ramp, n))?,
            111 => parallel_for(label, teams, k111(c, ramp, n))?,
            112 => parallel_for(label, teams, k112(b, ones, n))?,
            120 => parallel_for(label, teams, k120(a, ones, n))?,
            121 => parallel_for(label, teams, k121(a, c, ones, ramp, n))?,
            122 => parallel_for(label, teams, k122(a, ones, n))?,
            200 => return parallel_reduce(label, teams, Sum, k200()),
            210 => return parallel_reduce(label, teams, Sum, k210(b, ramp, n)),
            211 => return parallel_reduce(label, teams, Sum, k211(c, ramp, n)),
            212 => return parallel_reduce(label, teams, Sum, k212(b, ramp, n)),
            220 => return parallel_reduce(label, teams, Sum, k220(ramp, n)),
            221 => return parallel_reduce(label, teams, Sum, k221(c, ones, ramp, n)),
            222 => return parallel_reduce(label, teams, Sum, k222(ramp, n)),
            id => panic!("there is no team kernel {id}"),
        }
        Ok(0.0)
    }
}

/// A member's rank in the whole league.
#[kernel(helper)]
fn rank(team: Team, member: usize) -> f64 {
    (team.league_rank() * team.size() + member) as f64
}

/// The sum over the members of their rank plus `extra`.
#[kernel(helper)]
fn sum_ranks(team: Team, extra: f64) -> f64 {
    team.members()
        .reduce(Sum, (), |member, ()| rank(team, member) + extra)
}

/// The sum over the members of the league rank times `value`.
#[kernel(helper)]
fn sum_scaled(team: Team, value: f64) -> f64 {
    team.members()
        .reduce(Sum, (), |_, ()| team.league_rank() as f64 * value)
}

#[kernel(helper)]
fn fill_members(team: Team, a: RowMut<f64>, value: f64) {
    team.members().for_each(a, |_, a| *a = value);
}

#[kernel(helper)]
fn write_lanes(team: Team, mut row: RowMut<f64>, ramp: ViewRef<f64, 1>, n: Levels) {
    for _ in 0..n.vector_repeats {
        team.vector(n.vector)
            .for_each((&mut row, ramp), |_, (to, v)| *to = *v);
    }
}

#[kernel(helper)]
fn sum_lanes(team: Team, addends: ViewRef<f64, 1>, n: Levels) -> f64 {
    let mut sum = 0.0;
    for _ in 0..n.vector_repeats {
        sum = team
            .vector(n.vector)
            .reduce(Sum, addends, |_, addend| *addend);
    }
    sum
}

#[kernel(helper)]
fn write_threads(team: Team, mut b: RowMut<f64>, ramp: ViewRef<f64, 1>, n: Levels) {
    for _ in 0..n.thread_repeats {
        team.threads(n.threads)
            .for_each((&mut b, ramp), |_, (to, t)| *to = *t);
    }
}

#[kernel(helper)]
fn write_rows(team: Team, mut c: RowMut<f64>, ramp: ViewRef<f64, 1>, n: Levels) {
    for _ in 0..n.thread_repeats {
        team.threads(n.threads)
            .for_each(c.view_mut().chunks(n.vector), |_, row| {
                write_lanes(team, row, ramp, n)
            });
    }
}

#[kernel(helper)]
fn write_sums(team: Team, mut b: RowMut<f64>, addends: ViewRef<f64, 1>, n: Levels) {
    for _ in 0..n.thread_repeats {
        team.threads(n.threads)
            .for_each(&mut b, |_, to| *to = sum_lanes(team, addends, n));
    }
}

#[kernel(helper)]
fn sum_threads(team: Team, addends: ViewRef<f64, 1>, n: Levels) -> f64 {
    let mut sum = 0.0;
    for _ in 0..n.thread_repeats {
        sum = team
            .threads(n.threads)
            .reduce(Sum, addends, |_, addend| *addend);
    }
    sum
}

/// Writes each row, and sums `1 + slope * t` over the thread level.
#[kernel(helper)]
fn write_rows_and_sum(
    team: Team,
    mut c: RowMut<f64>,
    ones: ViewRef<f64, 1>,
    ramp: ViewRef<f64, 1>,
    slope: f64,
    n: Levels,
) -> f64 {
    let mut sum = 0.0;
    for _ in 0..n.thread_repeats {
        sum = team.threads(n.threads).reduce(
            Sum,
            (c.view_mut().chunks(n.vector), ones, ramp),
            |_, (row, one, t)| {
                write_lanes(team, row, ramp, n);
                *one + slope * *t
            },
        );
    }
    sum
}

/// Sums `weight * addends[t]` and the vector level's sum of `addends` over the thread level.
#[kernel(helper)]
fn sum_sums(team: Team, addends: ViewRef<f64, 1>, weight: f64, n: Levels) -> f64 {
    let mut sum = 0.0;
    for _ in 0..n.thread_repeats {
        sum = team.threads(n.threads).reduce(Sum, addends, |_, addend| {
            weight * *addend + sum_lanes(team, addends, n)
        });
    }
    sum
}

#[kernel]
fn k100(team: Team, a: RowMut<f64>) {
    team.members()
        .for_each(a, |member, a| *a = rank(team, member));
}

#[kernel]
fn k110(team: Team, b: RowMut<f64>, ramp: ViewRef<f64, 1>, n: Levels) {
    write_threads(team, b, ramp, n);
}

#[kernel]
fn k111(team: Team, c: RowMut<f64>, ramp: ViewRef<f64, 1>, n: Levels) {
    write_rows(team, c, ramp, n);
}

#[kernel]
fn k112(team: Team, b: RowMut<f64>, ones: ViewRef<f64, 1>, n: Levels) {
    write_sums(team, b, ones, n);
}

#[kernel]
fn k120(team: Team, a: RowMut<f64>, ones: ViewRef<f64, 1>, n: Levels) {
    fill_members(team, a, sum_threads(team, ones, n));
}

#[kernel]
fn k121(
    team: Team,
    a: RowMut<f64>,
    c: RowMut<f64>,
    ones: ViewRef<f64, 1>,
    ramp: ViewRef<f64, 1>,
    n: Levels,
) {
    fill_members(team, a, write_rows_and_sum(team, c, ones, ramp, 0.0, n));
}

#[kernel]
fn k122(team: Team, a: RowMut<f64>, ones: ViewRef<f64, 1>, n: Levels) {
    fill_members(team, a, sum_sums(team, ones, 0.0, n));
}

#[kernel]
fn k200(team: Team) -> f64 {
    sum_ranks(team, 0.0)
}

#[kernel]
fn k210(team: Team, b: RowMut<f64>, ramp: ViewRef<f64, 1>, n: Levels) -> f64 {
    write_threads(team, b, ramp, n);
    sum_ranks(team, 1.0)
}

#[kernel]
fn k211(team: Team, c: RowMut<f64>, ramp: ViewRef<f64, 1>, n: Levels) -> f64 {
    write_rows(team, c, ramp, n);
    sum_ranks(team, 1.0)
}

#[kernel]
fn k212(team: Team, b: RowMut<f64>, ramp: ViewRef<f64, 1>, n: Levels) -> f64 {
    write_sums(team, b, ramp, n);
    team.members().reduce(Sum, (), |member, ()| {
        rank(team, member) + sum_lanes(team, ramp, n)
    })
}

#[kernel]
fn k220(team: Team, ramp: ViewRef<f64, 1>, n: Levels) -> f64 {
    sum_scaled(team, sum_threads(team, ramp, n))
}

#[kernel]
fn k221(
    team: Team,
    c: RowMut<f64>,
    ones: ViewRef<f64, 1>,
    ramp: ViewRef<f64, 1>,
    n: Levels,
) -> f64 {
    sum_scaled(team, write_rows_and_sum(team, c, ones, ramp, 1.0, n))
}

#[kernel]
fn k222(team: Team, ramp: ViewRef<f64, 1>, n: Levels) -> f64 {
    sum_scaled(team, sum_sums(team, ramp, 1.0, n))
}

/// Kernel 300: `a[i] = i`, for `i` below 2^31.
#[kernel]
pub fn write_index(i: usize, a: &mut f64) {
    *a = f64::from(i as i32);
}

/// Kernel 400: `i`, for `i` below 2^31.
#[kernel]
pub fn index(i: usize) -> f64 {
    f64::from(i as i32)
}
