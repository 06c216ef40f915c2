//! The 7-point stencil: from memory on every thread, and in cache beside unchecked loops.

use anyhow::Result;
use granum::prelude::*;
use granum_examples::kernels::smooth;
use rayon::prelude::*;

use crate::contest::{Arena, elements, elements_mut, turn};
use crate::peer::{Work, checksum, first_input};

type Cube = View<f64, 3>;

fn input(shape: [usize; 3]) -> Result<Cube> {
    let place = |[i, j, k]: [usize; 3]| (i * shape[1] + j) * shape[2] + k;
    Ok(View::from_fn("u", shape, |index| {
        first_input(place(index))
    })?)
}

fn inside(cube: &Cube) -> MdRange<3> {
    MdRange::new([1; 3], cube.extents().map(|extent| extent - 1))
}

fn check(next: &mut Cube, (): ()) -> f64 {
    checksum(elements(next))
}

pub(super) fn large(arena: &mut Arena) -> Result<()> {
    const N: usize = 256;
    let u = input([N; 3])?;
    let ours = |next: &mut Cube| Ok(parallel_for("stencil", inside(&u), smooth(next, &u))?);
    let rayon = |next: &mut Cube| {
        let planes = elements_mut(next).par_chunks_mut(N * N).enumerate();
        planes.skip(1).take(N - 2).for_each(|(i, plane)| {
            let row = |i: usize, j: usize| &elements(&u)[(i * N + j) * N..][..N];
            for (j, next) in plane.chunks_exact_mut(N).enumerate().take(N - 1).skip(1) {
                let [c, w, e, s, n] = [(i, j), (i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)]
                    .map(|(i, j)| row(i, j));
                for k in 1..N - 1 {
                    next[k] = 0.4 * c[k] + 0.1 * (w[k] + e[k] + s[k] + n[k] + c[k - 1] + c[k + 1]);
                }
            }
        });
        Ok(())
    };
    let out = || View::new("next", [N; 3]);
    let turns = vec![
        ("granum", turn(out()?, ours, check)),
        ("rayon", turn(out()?, rayon, check)),
    ];
    arena
        .contest("stencil", Some(Work::Stencil(N)), 3, turns)
        .map(drop)
}

pub(super) fn in_cache(arena: &mut Arena) -> Result<()> {
    // Rows as long as those of the large stencil, and then short ones, where each row's start counts.
    beside_hand(arena, "stencil", [10, 10, 256])?;
    beside_hand(arena, "stencil_short_rows", [32; 3])
}

fn beside_hand(arena: &mut Arena, name: &str, shape: [usize; 3]) -> Result<()> {
    let u = input(shape)?;
    let policy = inside(&u).on(Backend::Serial);
    let kernel = |next: &mut Cube| Ok(parallel_for("kernel", policy, smooth(next, &u))?);
    let closure = |next: &mut Cube| {
        let smooth = (next, u.view().whole()).each(|[i, j, k], (next, u)| {
            let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]];
            *next = 0.4 * u[[i, j, k]] + 0.1 * (around + u[[i, j, k - 1]] + u[[i, j, k + 1]]);
        });
        parallel_for("closure", policy, smooth);
        Ok(())
    };
    let hand = |next: &mut Cube| {
        by_hand(elements_mut(next), elements(&u), u.extents());
        Ok(())
    };
    let out = || View::new("next", u.extents());
    for (form, ours) in [
        ("", turn(out()?, kernel, check)),
        ("_closure", turn(out()?, closure, check)),
    ] {
        let turns = vec![("granum", ours), ("hand", turn(out()?, hand, check))];
        let times = arena.time(name, None, 1000, turns)?;
        let ratio = times.ratio("hand").expect("it took part");
        arena.figures.add(format!("{name}{form}_vs_hand"), ratio);
    }
    Ok(())
}

/// Unchecked loops, for the widest vectors that Granum uses.
fn by_hand(next: &mut [f64], u: &[f64], shape: [usize; 3]) {
    #[inline(always)]
    fn loops(next: &mut [f64], u: &[f64], [l, m, n]: [usize; 3]) {
        assert!(!next.is_empty() && next.len() == l * m * n && u.len() == next.len());
        for i in 1..l - 1 {
            for j in 1..m - 1 {
                for place in (i * m + j) * n + 1..(i * m + j + 1) * n - 1 {
                    // SAFETY: No extent is 0, so the point is interior, and the assertion shows
                    // that its neighbours are in the slices.
                    unsafe {
                        let at = |place| *u.get_unchecked(place);
                        let around =
                            at(place - m * n) + at(place + m * n) + at(place - n) + at(place + n);
                        *next.get_unchecked_mut(place) =
                            0.4 * at(place) + 0.1 * (around + at(place - 1) + at(place + 1));
                    }
                }
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide(next: &mut [f64], u: &[f64], shape: [usize; 3]) {
            loops(next, u, shape);
        }
        // SAFETY: AVX2, the only feature that `wide` needs, was detected above.
        return unsafe { wide(next, u, shape) };
    }
    loops(next, u, shape);
}
