//! Leagues and phases of several dimensions, tiles, private values and atomic scratch.

use granum::prelude::*;

use crate::both_sides::{on_both, samples, view_of};
use crate::teams::for_every_shape;

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_blocked_product_is_right_at_ragged_edges() {
    const BLOCK: usize = 2;
    const SIDE: usize = 3;
    const TILE: usize = SIDE * BLOCK;

    #[kernel]
    fn product(
        team: Team<2>,
        c: TileMut<u32, 2>,
        a: ViewRef<u32, 2>,
        b: ViewRef<u32, 2>,
        mut near: Scratch<[u32; 2], 2>,
    ) {
        let [top, left] = team.league_rank().map(|rank| rank * TILE);
        let ([rows, depth], [_, columns]) = (a.extents(), b.extents());
        let mut sums = team.private([SIDE, SIDE], [[0; BLOCK]; BLOCK]);
        for start in (0..depth).step_by(TILE) {
            team.threads([TILE, TILE])
                .for_each(&mut near, |[y, x], near| {
                    near[0] = if top + y < rows && start + x < depth {
                        a[[top + y, start + x]]
                    } else {
                        0
                    };
                    near[1] = if start + y < depth && left + x < columns {
                        b[[start + y, left + x]]
                    } else {
                        0
                    };
                });
            team.threads([SIDE, SIDE])
                .for_each(&mut sums, |[y, x], sums| {
                    for (i, j) in (0..BLOCK).flat_map(|i| (0..BLOCK).map(move |j| (i, j))) {
                        let term = |k| near[[y * BLOCK + i, k]][0] * near[[k, x * BLOCK + j]][1];
                        sums[i][j] += (0..TILE).map(term).sum::<u32>();
                    }
                });
        }
        team.threads([SIDE, SIDE])
            .for_each((c.tiles([BLOCK; 2]), &sums), |_, (mut c, sums)| {
                let [height, width] = c.extents();
                for i in 0..height {
                    for j in 0..width {
                        c[[i, j]] = sums[i][j];
                    }
                }
            });
    }

    let (a, b) = (
        |[i, k]: [usize; 2]| (3 * i + k) as u32,
        |[k, j]: [usize; 2]| (k ^ j) as u32,
    );
    let expected = (0..7 * 15).map(|at| {
        (0..8)
            .map(|k| a([at / 15, k]) * b([k, at % 15]))
            .sum::<u32>()
    });
    let results = for_every_shape([2, 4], |backend, teams| {
        let a = View::from_fn_on(backend, "a", [7, 8], a).unwrap();
        let b = View::from_fn_on(backend, "b", [8, 15], b).unwrap();
        let mut c = View::new_on(backend, "c", [7, 15]).unwrap();
        let kernel = product(
            c.view_mut().tiles([TILE; 2]),
            &a,
            &b,
            Scratch::per_team([TILE; 2]),
        );
        parallel_for("product", teams, kernel).unwrap();
        c.to_vec().unwrap()
    });
    assert_eq!(results, [(); 7].map(|()| Vec::from_iter(expected.clone())));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn three_dimensions_reach_every_index_once() {
    #[kernel]
    fn number(
        team: Team<3>,
        own: &mut [usize; 3],
        tile: TileMut<u32, 3>,
        source: ViewRef<u32, 3>,
    ) -> u32 {
        let ([i, j, k], [_, wide, deep]) = (team.league_rank(), team.league_size());
        *own = [i, j, k];
        let rank = ((i * wide + j) * deep + k) as u32;
        team.threads(tile.extents())
            .for_each(tile, |[x, y, z], cell| {
                *cell += rank * 1000 + (x * 100 + y * 10 + z) as u32
            });
        team.threads([2, 3]).reduce(Sum, source.rows(1), |_, row| {
            team.vector([2, 2])
                .reduce(Sum, (), |[y, x], ()| row[2 * y + x])
        })
    }

    for (total, owns, cells) in for_every_shape([2, 3, 2], |backend, teams| {
        let mut owns = View::new_on(backend, "owns", [2, 3, 2]).unwrap();
        let mut cells = View::new_on(backend, "cells", [3, 7, 4]).unwrap();
        let source = View::from_fn_on(backend, "source", [2, 4, 3], |[i, j, k]| {
            (12 * i + 3 * j + k) as u32
        })
        .unwrap();
        let total = parallel_reduce(
            "",
            teams,
            Sum,
            number(&mut owns, cells.view_mut().tiles([2, 3, 2]), &source),
        );
        (
            total.unwrap(),
            owns.to_vec().unwrap(),
            cells.to_vec().unwrap(),
        )
    }) {
        assert_eq!(total, 12 * (23 * 24 / 2));
        assert_eq!(
            owns,
            Vec::from_iter((0..12).map(|at| [at / 6, at / 2 % 3, at % 2]))
        );
        let cell = |[i, j, k]: [u32; 3]| {
            ((i / 2 * 3 + j / 3) * 2 + k / 2) * 1000 + i % 2 * 100 + j % 3 * 10 + k % 2
        };
        assert_eq!(
            cells,
            Vec::from_iter((0..84).map(|at| cell([at / 28, at / 4 % 7, at % 4])))
        );
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn private_values_stay_with_their_index_whatever_the_range() {
    #[kernel]
    fn keep(team: Team, out: RowMut<u32>) -> u32 {
        let mut values = team.private(50, 1);
        team.threads(10..45)
            .for_each(&mut values, |k, value| *value = k as u32);
        team.threads(50).scan(
            Sum,
            &mut values,
            |_| 2,
            |_, value, prefix| *value += prefix.before,
        );
        team.threads(out.len())
            .for_each((out, &values), |_, (out, value)| *out = *value);
        team.threads(50).reduce(Max, &values, |_, value| *value)
    }

    let value = |k: u32| 2 * k + if (10..45).contains(&k) { k } else { 1 };
    for (greatest, out) in for_every_shape(1, |backend, teams| {
        let mut out = view_of(backend, &[0; 47]);
        let greatest = parallel_reduce("", teams, Max, keep(out.view_mut().chunks(47)));
        (greatest.unwrap(), out.to_vec().unwrap())
    }) {
        assert_eq!(
            (greatest, out),
            (value(44), Vec::from_iter((0..47).map(value)))
        );
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_phase_can_fill_a_local_array() {
    #[kernel]
    fn local(team: Team, counter: ViewRef<Atomic<u32>, 1>) -> u32 {
        let (mut squares, mut ticket) = ([0; 6], 0);
        let total = team.threads(6).reduce(Sum, &mut squares, |k, square| {
            *square = (k * k) as u32;
            counter[0].fetch_add(1);
            *square
        });
        team.once(|| ticket = counter[0].fetch_add(1));
        team.threads(6)
            .reduce(Sum, &squares, |k, square| square * squares[5 - k])
            + total
            + ticket
    }

    let totals = for_every_shape(1, |backend, teams| {
        let mut counter = view_of(backend, &[0]);
        parallel_reduce("", teams, Sum, local(counter.view_mut().atomic())).unwrap()
    });
    assert_eq!(totals, [2 * (16 + 4 * 9) + 55 + 6; 7]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn scratch_can_be_atomic() {
    #[kernel]
    fn count(
        team: Team,
        bytes: Row<u8>,
        bins: ViewRef<Atomic<u32>, 2>,
        own: Scratch<Atomic<u32>, 2>,
    ) {
        team.threads(bytes.len()).for_each(bytes, |_, &byte| {
            own[[usize::from(byte >> 4), usize::from(byte & 15)]].fetch_add(1);
        });
        team.threads([16, 16])
            .for_each((bins, &own), |_, (bin, own)| _ = bin.fetch_add(own.load()));
    }

    let bytes = samples::<u8>(3000);
    let bins = on_both(|backend| {
        let (bytes, mut bins) = (
            view_of(backend, &bytes),
            View::new_on(backend, "", [16, 16]).unwrap(),
        );
        let kernel = count(
            bytes.view().chunks(700),
            bins.view_mut().atomic(),
            Scratch::per_team([16, 16]),
        );
        parallel_for("", Teams::new(5), kernel).unwrap();
        bins.to_vec().unwrap()
    });
    let count = |bin| bytes.iter().filter(|&&byte| byte == bin).count() as u32;
    assert_eq!(bins, Vec::from_iter((0..=255).map(count)));
}
