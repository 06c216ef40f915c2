//! Every pattern over random policies, against a sequential loop.

use granum::Prefix;
use granum::generic::Policy;
use granum::prelude::*;

use crate::pool;

/// Maps `x` to `x * scale + shift`, wrapping. Composing these does not commute.
type Affine = (u64, u64);

struct Compose;

impl Reducer<Affine> for Compose {
    fn identity(&self) -> Affine {
        (1, 0)
    }

    fn join(&self, first: Affine, second: Affine) -> Affine {
        (
            first.0.wrapping_mul(second.0),
            first.1.wrapping_mul(second.0).wrapping_add(second.1),
        )
    }
}

fn map(i: usize) -> Affine {
    (2 * i as u64 + 3, i as u64)
}

fn composed(indices: impl Iterator<Item = usize>) -> Affine {
    indices
        .map(map)
        .fold((1, 0), |total, next| Compose.join(total, next))
}

/// A number below `2^bits`, as likely to be small as large.
fn size(rng: &mut fastrand::Rng, bits: u32) -> usize {
    let end = 1 << rng.u32(0..=bits);
    rng.usize(..end)
}

fn scheduled<P: IntoPolicy>(rng: &mut fastrand::Rng, policy: P) -> Policy<P::Space> {
    let mut policy = policy.on(if rng.u8(..5) == 0 {
        Backend::Serial
    } else {
        Backend::Cpu
    });
    if rng.bool() {
        policy = policy.dynamic();
    }
    if rng.bool() {
        policy = policy.chunk(1 + size(rng, 10));
    }
    policy
}

/// Runs `property` with many seeds, on pools of several sizes.
fn check(property: impl Fn(&mut fastrand::Rng) + Sync) {
    for threads in [2, 3, 8] {
        pool(threads).install(|| {
            for seed in 100 * threads..100 * threads + 60 {
                println!("seed {seed}");
                property(&mut fastrand::Rng::with_seed(seed as u64));
            }
        });
    }
}

#[test]
fn ranges() {
    check(|rng| {
        let range = size(rng, 6)..size(rng, 16);
        let mut visits = vec![0; range.end];
        parallel_for(
            "for",
            scheduled(rng, range.clone()),
            (&mut visits).each(|_, visits| *visits += 1),
        );
        assert!((0..range.end).all(|i| visits[i] == usize::from(range.contains(&i))));
        let total = parallel_reduce(
            "reduce",
            scheduled(rng, range.clone()),
            Compose,
            each_index(map),
        );
        assert_eq!(total, composed(range.clone()));
        let sum = parallel_reduce(
            "lanes",
            scheduled(rng, range.clone()),
            Sum,
            each_index(|i: usize| i),
        );
        assert_eq!(sum, range.sum::<usize>());
    });
}

#[test]
fn scans() {
    check(|rng| {
        let (range, period, initial) = (
            size(rng, 6)..size(rng, 16),
            1 + size(rng, 17),
            map(rng.usize(..9)),
        );
        let mut found = vec![Prefix::default(); range.end];
        let scan = Scan::new(
            each_index(map),
            (&mut found).each_with(|_, to, prefix| *to = prefix),
        );
        let scan = scan
            .starting_at(initial)
            .restart_where(each_index(|i: usize| i.is_multiple_of(period)));
        let total = parallel_scan("scan", scheduled(rng, range.clone()), Compose, scan);
        let mut after = initial;
        for i in range {
            let before = if i.is_multiple_of(period) {
                initial
            } else {
                after
            };
            after = Compose.join(before, map(i));
            assert_eq!(found[i], Prefix { before, after });
        }
        assert_eq!(total, after);
    });
}

#[test]
fn tiles() {
    check(|rng| {
        let [start, end, tile] = [2, 5, 4].map(|bits| [0; 3].map(|_| size(rng, bits)));
        let range = MdRange::new(start, end).tile(tile);
        let mut visits = View::<usize, 3>::new_on(Backend::Cpu, "visits", end).unwrap();
        parallel_for(
            "rows",
            scheduled(rng, range),
            (&mut visits).each(|_, visits| *visits += 1),
        );
        let columns = scheduled(rng, range.column_major());
        let sum = parallel_reduce(
            "columns",
            columns,
            Sum,
            (&mut visits).each(|[i, j, k], visits| {
                *visits += 1;
                i + 100 * j + 10_000 * k
            }),
        );
        let mut expected = 0;
        for place in 0..visits.len() {
            let index @ [i, j, k] = [
                place / end[2] / end[1],
                place / end[2] % end[1],
                place % end[2],
            ];
            let inside = usize::from((0..3).all(|axis| index[axis] >= start[axis]));
            assert_eq!(visits[index], 2 * inside);
            expected += inside * (i + 100 * j + 10_000 * k);
        }
        assert_eq!(sum, expected);
    });
}

#[test]
fn teams() {
    check(|rng| {
        let [league, threads, vector] = [5, 6, 6].map(|bits| size(rng, bits));
        let teams = Teams::new(league)
            .size(1 + size(rng, 5))
            .vector_length(1 + size(rng, 4));
        let len = league * threads * vector;
        let mut places =
            View::<usize, 2>::new_on(Backend::Cpu, "places", [league, threads * vector]).unwrap();
        let kernel = places.view_mut().rows(1).each_team(|team, mut row| {
            let first = |t| (team.league_rank() * threads + t) * vector;
            team.threads(row.len())
                .for_each(&mut row, |k, place| *place += first(0) + k);
            team.threads(threads).reduce(Compose, (), |t, ()| {
                team.vector(t * vector..(t + 1) * vector)
                    .reduce(Compose, &row, |_, &place| map(place))
            })
        });
        assert_eq!(
            parallel_reduce("teams", scheduled(rng, teams), Compose, kernel),
            composed(0..len)
        );
        assert_eq!(places.to_vec().unwrap(), Vec::from_iter(0..len));
    });
}
