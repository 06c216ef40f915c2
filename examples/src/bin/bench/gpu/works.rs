//! Granum's side of each comparison. The first result of each is checked in full, on the host.

use std::collections::HashSet;
use std::io;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use granum::prelude::*;
use granum_examples::cg::{self, Matrix, Solver};
use granum_examples::kernels::triad;
use granum_examples::matmul::Method;
use rayon::prelude::*;

use super::black_scholes::Market;
use super::matmul::Matrices;
use super::nbody::Cluster;
use super::sort::{self, Sorts};

const SCALE: f32 = 3.0;
const DIFFUSION: f32 = 0.2;

/// A number in `0..1` that looks random. `peers/cuda.cu` makes the same ones.
#[kernel(helper)]
pub(super) fn uniform(index: usize, seed: u32) -> f32 {
    let mut bits = (index as u32).wrapping_add(seed.wrapping_mul(0x9e37_79b9));
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    ((bits ^ (bits >> 16)) >> 8) as f32 / 16_777_216.0
}

#[kernel]
fn fill(i: usize, x: &mut f32, seed: u32) {
    *x = uniform(i, seed);
}

#[kernel]
fn element(_i: usize, x: &f32) -> f32 {
    *x
}

#[kernel]
fn stencil([i, j]: [usize; 2], next: &mut f32, u: ViewRef<f32, 2>, k: f32) {
    let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    *next = u[[i, j]] + k * (around - 4.0 * u[[i, j]]);
}

#[kernel]
fn bump(_i: usize, x: &mut f32) {
    *x += 1.0;
}

/// The turns of a chain, in which each float operation feeds the next.
const TURNS: u32 = 256;

#[kernel]
fn chain(_i: usize, a: &mut f32, b: &f32, keep: f32) {
    let mut x = 0.0;
    for _ in 0..TURNS {
        x = x * keep + *b;
    }
    *a = x;
}

#[kernel(fast_math)]
fn fast_chain(_i: usize, a: &mut f32, b: &f32, keep: f32) {
    let mut x = 0.0;
    for _ in 0..TURNS {
        x = x * keep + *b;
    }
    *a = x;
}

/// Answers requests on standard input until it ends.
pub(super) fn serve(side: usize, cube: usize) -> Result<()> {
    let mut data = Data::new(side, cube)?;
    let mut checked = HashSet::new();
    let mut sorts = None;
    for request in io::stdin().lines() {
        let request = request?;
        let (work, repeats) = request.split_once(' ').context("expected WORK REPEATS")?;
        if sort::WORKS.contains(&work) {
            Sorts::answer(&mut sorts, side * side, work, repeats.parse()?)?;
            continue;
        }
        let (repeats, start) = (repeats.parse()?, Instant::now());
        data.run(work, repeats)?;
        granum::fence()?;
        let seconds = start.elapsed().as_secs_f64();
        if checked.insert(work.to_owned()) {
            ensure!(
                data.is_right(work, repeats)?,
                "the result of {work} is wrong"
            );
        }
        println!("{seconds} {}", data.result(work)?);
    }
    Ok(())
}

struct Data {
    side: usize,
    cube: usize,
    a: View<f32, 1>,
    b: View<f32, 1>,
    c: View<f32, 1>,
    total: View<f32, 0>,
    few: View<f32, 1>,
    /// Made in the turn of warm-up, since not every contender is asked to solve.
    system: Option<(Matrix, View<f64, 1>, Solver)>,
    steps: usize,
    market: Market,
    matrices: Matrices,
    cluster: Cluster,
}

impl Data {
    fn new(side: usize, cube: usize) -> Result<Self> {
        let random = |label, seed| {
            let mut view = View::new(label, [side * side])?;
            parallel_for("bench::fill", side * side, fill(&mut view, seed)).map(|()| view)
        };
        let (a, b, c) = (random("a", 0)?, random("b", 1)?, random("c", 2)?);
        let (total, few) = (View::new("total", [])?, View::new("few", [256])?);
        Ok(Self {
            side,
            cube,
            a,
            b,
            c,
            total,
            few,
            system: None,
            steps: 0,
            market: Market::new(side)?,
            matrices: Matrices::new(side)?,
            cluster: Cluster::new(side)?,
        })
    }

    fn run(&mut self, work: &str, repeats: usize) -> Result<()> {
        let Self {
            side,
            a,
            b,
            c,
            total,
            few,
            ..
        } = self;
        let (n, square, inside) = (a.len(), [*side; 2], MdRange::new([1; 2], [*side - 1; 2]));
        let repeat = |launch: &mut dyn FnMut() -> granum::Result<()>| {
            (0..repeats).try_for_each(|_| launch())
        };
        match work {
            "copy" => repeat(&mut || deep_copy(&mut *a, &*b))?,
            "triad" => {
                repeat(&mut || parallel_for("bench::triad", n, triad(&mut *a, &*b, &*c, SCALE)))?
            }
            "sum" => repeat(&mut || {
                parallel_reduce("bench::sum", n, Sum, element(&*b).then(store(&mut *total)))
            })?,
            "scan" => repeat(&mut || {
                parallel_scan(
                    "bench::scan",
                    n,
                    Sum,
                    Scan::inclusive(&mut *a, &*b).then(store(&mut *total)),
                )
            })?,
            "stencil" => repeat(&mut || {
                let (next, u) = (a.view_mut().reshape(square), b.view().reshape(square));
                parallel_for("bench::stencil", inside, stencil(next, u, DIFFUSION))
            })?,
            "chain" => repeat(&mut || parallel_for("bench::chain", n, chain(&mut *a, &*b, 0.5)))?,
            "fast_chain" => {
                repeat(&mut || parallel_for("bench::fast_chain", n, fast_chain(&mut *a, &*b, 0.5)))?
            }
            "launch" => repeat(&mut || parallel_for("bench::launch", few.len(), bump(&mut *few)))?,
            "black_scholes" => repeat(&mut || self.market.price::<false>())?,
            "black_scholes_textbook" => repeat(&mut || self.market.price::<true>())?,
            "matmul_naive" => repeat(&mut || self.matrices.multiply(Some(Method::Naive)))?,
            "matmul_tiled" => repeat(&mut || self.matrices.multiply(Some(Method::Tiled)))?,
            "matmul_blocked" => repeat(&mut || self.matrices.multiply(Some(Method::Blocked)))?,
            "matmul_wgsl" => repeat(&mut || self.matrices.multiply(None))?,
            _ if work.starts_with("nbody") => repeat(&mut || self.cluster.pull(work))?,
            "cg" => self.solve(repeats)?,
            _ => bail!("there is no work called {work}"),
        }
        Ok(())
    }

    fn solve(&mut self, batch: usize) -> Result<()> {
        let (matrix, b, solver) = match &mut self.system {
            Some(system) => system,
            None => {
                let (matrix, b) = cg::poisson(self.cube)?;
                self.system
                    .insert((matrix, b, Solver::new(self.cube.pow(3))?))
            }
        };
        self.steps = solver.solve(matrix, b, batch)?;
        Ok(())
    }

    fn is_right(&self, work: &str, repeats: usize) -> Result<bool> {
        let (side, b, c) = (
            self.side,
            |i| f64::from(uniform(i, 1)),
            |i| f64::from(uniform(i, 2)),
        );
        let is_near = |found: f32, exact: f64| {
            (f64::from(found) - exact).abs() <= 1e-5 * exact.abs().max(1.0)
        };
        let a_is = |exact: &(dyn Fn(usize) -> Option<f64> + Sync)| -> Result<bool> {
            let a = self.a.to_vec()?;
            Ok(a.par_iter()
                .enumerate()
                .all(|(i, &a)| exact(i).is_none_or(|exact| is_near(a, exact))))
        };
        match (work, &self.system) {
            ("black_scholes" | "black_scholes_textbook", _) => self.market.is_right(),
            _ if work.starts_with("matmul") => self.matrices.is_right(),
            _ if work.starts_with("nbody") => self.cluster.is_right(),
            ("copy", _) => a_is(&|i| Some(b(i))),
            ("chain" | "fast_chain", _) => a_is(&|i| Some(2.0 * b(i))),
            ("triad", _) => a_is(&|i| Some(b(i) + f64::from(SCALE) * c(i))),
            ("stencil", _) => a_is(&|i| {
                let is_inside = [i / side, i % side]
                    .iter()
                    .all(|at| (1..side - 1).contains(at));
                let around = || b(i - side) + b(i + side) + b(i - 1) + b(i + 1);
                is_inside.then(|| b(i) + f64::from(DIFFUSION) * (around() - 4.0 * b(i)))
            }),
            ("sum", _) => Ok(is_near(
                self.total.get()?,
                (0..side * side).into_par_iter().map(b).sum(),
            )),
            ("scan", _) => {
                let mut sum = 0.0;
                Ok(self.a.to_vec()?.into_iter().enumerate().all(|(i, a)| {
                    sum += b(i);
                    is_near(a, sum)
                }))
            }
            ("cg", Some((.., solver))) => {
                let x = solver.x.to_vec()?;
                Ok(x.iter()
                    .enumerate()
                    .all(|(i, x)| (x - cg::exact(i)).abs() < 1e-4))
            }
            _ => Ok(self
                .few
                .to_vec()?
                .iter()
                .all(|&count| count == repeats as f32)),
        }
    }

    /// The number that `peers/cuda.cu` gives for the same work.
    fn result(&mut self, work: &str) -> Result<f64> {
        let at =
            |view: &View<f32, 1>, i: usize| view.view().slice(0, i..=i).to_vec().map(|one| one[0]);
        let last = self.a.len() - 1;
        Ok(f64::from(match work {
            "black_scholes" | "black_scholes_textbook" => return self.market.result(),
            _ if work.starts_with("matmul") => return self.matrices.result(),
            _ if work.starts_with("nbody") => return self.cluster.result(),
            "cg" => self.steps as f32,
            "sum" => self.total.get()?,
            "launch" => at(&self.few, 0)?,
            "stencil" => at(&self.a, last - self.side - 1)?,
            _ => at(&self.a, last)?,
        }))
    }
}
