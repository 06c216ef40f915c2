//! What `.labelled` adds to a rayon loop of about 100 µs.
//!
//! Each figure compares the same chain with and without the label, in alternating short bursts.
//! Run it with no tool for the cost of leaving labels in, or with `GRANUM_TOOLS` for that of tools.

use std::hint::black_box;

use anyhow::ensure;
use granum::LabelledExt;
use rayon::prelude::*;

use crate::measure::{Figures, median, seconds};

const LOOP_SECONDS: f64 = 100e-6;
const LOOPS_A_BURST: usize = 4;
const ROUNDS: usize = 1500;

/// A loop over inputs and outputs, which returns a number that depends on its work.
type Loop = fn(&[u32], &mut [u32]) -> u32;

/// Makes the plain and the labelled form of a chain. `$label` marks where the label goes.
macro_rules! both {
    (|$x:ident, $y:ident, $label:ident| $body:expr) => {
        [
            |$x, $y| {
                let $label = std::convert::identity;
                $body
            },
            |$x, $y| {
                let $label = |chain| LabelledExt::labelled(chain, "loop");
                $body
            },
        ]
    };
}

/// A chain for each way in which rayon drives an adaptor.
const CHAINS: [(&str, [Loop; 2]); 5] = [
    (
        "sum",
        both!(|x, _y, label| label(x.par_iter())
            .map(|x| x >> 12)
            .reduce(|| 0, u32::wrapping_add)),
    ),
    (
        "filter",
        both!(|x, _y, label| label(x.par_iter().filter(|&x| x % 3 == 0)).count() as u32),
    ),
    (
        "for_each",
        both!(|x, y, label| {
            label(y.par_iter_mut().zip(x)).for_each(|(y, x)| *y = x ^ (x >> 3));
            y[y.len() / 2]
        }),
    ),
    (
        "then_zip",
        both!(|x, y, label| {
            label(y.par_iter_mut())
                .zip(x)
                .for_each(|(y, x)| *y = x ^ (x >> 3));
            y[y.len() / 2]
        }),
    ),
    (
        "then_enumerate",
        both!(|_x, y, label| {
            label(y.par_iter_mut())
                .enumerate()
                .for_each(|(i, y)| *y = i as u32 ^ 5);
            y[y.len() / 2]
        }),
    ),
];

pub(crate) fn run() -> anyhow::Result<Figures> {
    let mut random = fastrand::Rng::with_seed(1);
    let x: Vec<u32> = (0..1 << 22).map(|_| random.u32(..)).collect();
    let mut y = x.clone();
    let mut figures = Figures::default();
    let mut worst = f64::MIN;
    for (name, [plain, labelled]) in CHAINS {
        ensure!(
            plain(&x, &mut y) == labelled(&x, &mut x.clone()),
            "the label changed {name}"
        );
        let mut time = |chain: Loop, len: usize| {
            let burst =
                || (0..LOOPS_A_BURST).for_each(|_| _ = black_box(chain(&x[..len], &mut y[..len])));
            seconds(burst) / LOOPS_A_BURST as f64
        };
        let mut len = 1 << 16;
        for _ in 0..6 {
            let taken = median((0..20).map(|_| time(plain, len)).collect());
            len = ((len as f64 * LOOP_SECONDS / taken) as usize).clamp(1 << 10, x.len());
        }
        // Each form runs both first and second, and is compared with its neighbours in time.
        let round = |_| {
            let [a, b, c, d] = [plain, labelled, labelled, plain].map(|chain| time(chain, len));
            ((a + d) / 2.0, (b + c) / (a + d))
        };
        let (times, ratios) = (0..ROUNDS).map(round).unzip();
        let percent = (median(ratios) - 1.0) * 100.0;
        figures.add(format!("{name}_plain_us"), median(times) * 1e6);
        figures.add(format!("{name}_added_percent"), percent);
        worst = worst.max(percent);
    }
    figures.add("labelled_added_percent", worst);
    Ok(figures)
}
