//! Solves the heat equation on a square with cold walls, and checks it against the analytic
//! solution.

use std::f64::consts::PI;
use std::mem;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use granum::prelude::*;

/// Solves the 2-D heat equation by explicit steps.
#[derive(Parser)]
struct Args {
    /// The points along each side, walls included.
    #[arg(long, default_value_t = 2048, value_parser = value_parser!(u16).range(3..))]
    size: u16,
    /// The time steps.
    #[arg(long, default_value_t = 500)]
    steps: u32,
}

/// The time step over the square of the spacing. The scheme is stable up to 0.25.
const RATE: f64 = 0.2;
/// The steps between two residuals.
const ROUND: u32 = 50;
/// The starting field is a sum of standing waves: an amplitude, and half-waves along each axis.
const WAVES: [(f64, [f64; 2]); 3] = [(0.5, [1.0, 1.0]), (0.25, [2.0, 3.0]), (0.25, [9.0, 14.0])];

#[kernel]
fn step([i, j]: [usize; 2], next: &mut f32, u: ViewRef<f32, 2>, rate: f32) {
    let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    *next = u[[i, j]] + rate * (around - 4.0 * u[[i, j]]);
}

#[kernel]
fn distance(_index: [usize; 2], a: &f32, b: &f32) -> f32 {
    // A NaN must not pass for a match, and `Max` would ignore it.
    let distance = (*a - *b).abs();
    if distance.is_nan() {
        f32::INFINITY
    } else {
        distance
    }
}

/// The analytic solution, in which each wave decays on its own.
struct Exact {
    n: usize,
    steps: f64,
}

impl Exact {
    /// The angle between neighbouring points of a wave.
    fn angle(&self, half_waves: f64) -> f64 {
        half_waves * PI / (self.n - 1) as f64
    }

    fn decay(&self, half_waves: [f64; 2]) -> f64 {
        let [x, y] = half_waves.map(|count| self.angle(count).powi(2));
        (-RATE * self.steps * (x + y)).exp()
    }

    fn field(&self, label: &str) -> granum::Result<View<f32, 2>> {
        let sines = |count| -> Vec<f64> {
            (0..self.n)
                .map(|i| (self.angle(count) * i as f64).sin())
                .collect()
        };
        let waves =
            WAVES.map(|(amplitude, counts)| (amplitude * self.decay(counts), counts.map(sines)));
        View::from_fn(label, [self.n; 2], |[i, j]| {
            waves
                .iter()
                .map(|(height, [x, y])| height * x[i] * y[j])
                .sum::<f64>() as f32
        })
    }

    /// How far a right solver may be from it: the grid's own error for each wave, and rounding.
    fn tolerance(&self) -> f64 {
        let of_grid = WAVES.map(|(amplitude, counts)| {
            let [x, y] = counts.map(|count| (self.angle(count) / 2.0).sin().powi(2));
            let on_grid = (1.0 - 4.0 * RATE * (x + y)).powf(self.steps);
            amplitude * (on_grid - self.decay(counts)).abs()
        });
        of_grid.iter().sum::<f64>() + 2.0 * f64::from(f32::EPSILON) * (self.steps + 1.0)
    }
}

fn main() -> Result<()> {
    let Args { size, steps } = Args::parse();
    let n = usize::from(size);
    let inside = MdRange::new([1, 1], [n - 1, n - 1]);
    let points = (n - 2).pow(2);

    let setup = region("setup");
    let mut u = Exact { n, steps: 0.0 }.field("u")?;
    let mut next = View::new("next", [n, n])?;
    drop(setup);

    let solve = region("solve");
    let mut residual = 0.0;
    for done in 1..=steps {
        let label = "heat::step"
            .with_bytes(8 * points)
            .with_operations(7 * points);
        parallel_for(label, inside, step(&mut next, &u, RATE as f32))?;
        mem::swap(&mut u, &mut next);
        if done % ROUND == 0 || done == steps {
            let _region = region("monitor");
            residual = parallel_reduce("heat::residual", inside, Max, distance(&u, &next))?;
        }
    }
    drop(solve);

    let _region = region("check");
    let exact = Exact {
        n,
        steps: steps.into(),
    };
    let error = parallel_reduce(
        "heat::error",
        inside,
        Max,
        distance(&u, &exact.field("exact")?),
    )?;
    let tolerance = exact.tolerance();
    ensure!(
        f64::from(error) <= tolerance,
        "the field is {error:.1e} from the analytic solution, above {tolerance:.1e}"
    );
    println!("heat: {n} × {n} points, {steps} steps, last residual {residual:.2e}");
    println!("heat: {error:.1e} from the analytic solution (at most {tolerance:.1e} is right)");
    Ok(())
}
