//! Phases, scratch, and what a team or a member does only once.

use std::fmt::Debug;

use granum::generic::{Extents, Policy, Space};
use granum::prelude::*;

use crate::both_sides::{on_both, plain_gpu, samples, view_of};

/// Sizes and vector lengths below, at and above a subgroup's, some of them not powers of two.
const SHAPES: [(usize, usize); 7] = [(1, 1), (75, 1), (40, 1), (6, 2), (16, 8), (4, 3), (2, 32)];

pub(crate) fn for_every_shape<T: Debug + PartialEq, const R: usize>(
    league: impl Extents<R> + Copy,
    scenario: impl Fn(Backend, Policy<Teams<R>>) -> T,
) -> [T; 7]
where
    Teams<R>: Space,
{
    let plain = plain_gpu();
    SHAPES.map(|(size, lanes)| {
        let teams = Teams::new(league).size(size).vector_length(lanes);
        let run = |backend| scenario(backend, teams.on(backend));
        let result = on_both(run);
        assert_eq!(run(plain), result, "without subgroups");
        result
    })
}

/// Composes maps `x -> a x + b`, which does not commute.
struct Compose;

#[kernel]
impl Reducer<[u32; 2]> for Compose {
    fn identity(&self) -> [u32; 2] {
        [1, 0]
    }

    fn join(&self, [a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn effects_outside_the_innermost_phase_happen_once() {
    #[kernel]
    fn count(team: Team, own: &mut u32, rows: RowMut<u32>, counters: ViewRef<Atomic<u32>, 1>) {
        *own += 1;
        let (rank, seen) = (team.league_rank(), *own);
        let ticket = counters[rank].fetch_add(10);
        let doubled = team.once(|| counters[rank].fetch_add(10) * 2);
        team.threads(rows.len()).for_each(rows, |k, item| {
            *item += seen + ticket + doubled;
            let mine = counters[3 + rank * 7 + k].fetch_add(1);
            let now = *item;
            *item += team.vector(5).reduce(Sum, (), |_, ()| mine + now);
        });
    }

    for (own, rows, counters) in for_every_shape(3, |backend, teams| {
        let (mut own, mut rows) = (view_of(backend, &[1; 3]), view_of(backend, &[0; 21]));
        let mut counters = view_of(backend, &[100; 24]);
        parallel_for(
            "count",
            teams,
            count(
                &mut own,
                rows.view_mut().chunks(7),
                counters.view_mut().atomic(),
            ),
        )
        .unwrap();
        (
            own.to_vec().unwrap(),
            rows.to_vec().unwrap(),
            counters.to_vec().unwrap(),
        )
    }) {
        assert_eq!((own, rows), (vec![2; 3], vec![322 + 5 * (100 + 322); 21]));
        assert_eq!(counters, [[120; 3].as_slice(), &[101; 21]].concat());
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn reductions_and_scans_keep_their_order_at_both_levels() {
    #[kernel]
    fn compose(team: Team, mut out: RowMut<[u32; 2]>, maps: ViewRef<[u32; 2], 1>) -> [u32; 2] {
        let first = team.league_rank();
        let scanned = team.threads(first..80).scan(
            Compose,
            &mut out,
            |k| team.vector(k..3 * k).reduce(Compose, maps, |_, map| *map),
            |_, out, prefix| *out = [prefix.before[1], prefix.after[1]],
        );
        team.threads(16)
            .for_each(out.view_mut().chunks(5), |_, chunk| {
                team.vector(chunk.len()).scan(
                    Compose,
                    chunk,
                    |k| maps[k],
                    |_, item, prefix| item[0] ^= prefix.before[1],
                );
            });
        let (reduced, least) =
            team.threads(7..maps.len())
                .reduce((Compose, Min), maps, |_, map| (*map, map[1]));
        [scanned[1] | 1, reduced[1] ^ least]
    }

    let maps = Vec::from_iter(
        samples::<[u32; 2]>(300)
            .into_iter()
            .map(|[a, b]| [a | 1, b]),
    );
    let results = for_every_shape(3, |backend, teams| {
        let (mut out, maps) = (
            View::new_on(backend, "out", [3, 80]).unwrap(),
            view_of(backend, &maps),
        );
        let total = parallel_reduce(
            "compose",
            teams,
            Compose,
            compose(out.view_mut().rows(1), &maps),
        );
        (total.unwrap(), out.to_vec().unwrap())
    });
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn scratch_starts_as_zeros_and_is_shared_between_phases() {
    #[kernel(helper)]
    fn rotate(team: Team, from: &Scratch<f64>, to: &mut Scratch<f64>) {
        team.members()
            .for_each(to, |member, to| *to += from[(member + 1) % team.size()]);
    }

    #[kernel]
    fn circulate(
        team: Team,
        mut a: Scratch<f64>,
        mut b: Scratch<f64>,
        mut bins: Scratch<u32>,
    ) -> f64 {
        if team.league_rank() % 2 == 1 {
            return 0.0;
        }
        team.members()
            .for_each(&mut a, |member, a| *a += member as f64);
        for _ in 0..2 {
            rotate(team, &a, &mut b);
            rotate(team, &b, &mut a);
        }
        bins[1] = team.vector_length() as u32;
        let shared = bins.view_mut().atomic();
        team.threads(100).for_each((), |k, ()| {
            if k % 10 == 0 {
                return;
            }
            shared[k % 2].fetch_add(1);
        });
        team.members().reduce(Sum, &a, |_, a| *a)
            + (bins[0] * bins[1]) as f64
            + team.league_size() as f64
    }

    let totals = for_every_shape(600, |_, teams| {
        let kernel = circulate(
            Scratch::per_member(1),
            Scratch::per_member(1),
            Scratch::per_team(2),
        );
        parallel_reduce("circulate", teams, Sum, kernel).unwrap()
    });
    assert_eq!(
        totals,
        SHAPES.map(
            |(size, lanes)| (300 * (5 * size * (size - 1) / 2 + 40 * (50 + lanes) + 600)) as f64
        )
    );
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_phase_zips_the_rows_of_a_view() {
    #[kernel]
    fn sums(team: Team, out: RowMut<u32>, grid: ViewRef<u32, 2>, axis: usize) {
        team.threads(3)
            .for_each((out, grid.rows(axis)), |_, (out, row)| {
                *out = team.vector(row.len()).reduce(Sum, row, |_, x| *x);
            });
    }

    for out in for_every_shape(1, |backend, teams| {
        let grid = View::from_fn_on(backend, "grid", [3, 4], |[i, j]| (10 * i + j) as u32).unwrap();
        [0, 1].map(|axis| {
            let mut out = view_of(backend, &[0; 3]);
            parallel_for("sums", teams, sums(out.view_mut().chunks(3), &grid, axis)).unwrap();
            out.to_vec().unwrap()
        })
    }) {
        assert_eq!(out, [[30, 33, 36], [6, 46, 86]]);
    }
}
