//! A whole conjugate-gradient solve, on an idle machine and on a crowded one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{hint, thread};

use anyhow::Result;
use granum::View;
use granum_examples::cg::{Solver, laplacian_row, poisson};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::contest::{Arena, elements, elements_mut, turn};
use crate::peer::{Work, checksum};

const SIDE: usize = 64;

pub(super) fn alone(arena: &mut Arena) -> Result<()> {
    contest(arena, "cg", Some(Work::Cg(SIDE)))
}

pub(super) fn crowded(arena: &mut Arena) -> Result<()> {
    let doubled = ThreadPoolBuilder::new().num_threads(2 * rayon::current_num_threads());
    doubled
        .build()?
        .install(|| contest(arena, "cg_oversubscribed", None))?;

    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                hint::black_box(());
            }
        });
        let result = contest(arena, "cg_beside_busy", None);
        done.store(true, Ordering::Relaxed);
        result
    })
}

fn contest(arena: &mut Arena, name: &str, work: Option<Work>) -> Result<()> {
    let (matrix, b) = poisson(SIDE)?;
    let ours = |solver: &mut Solver| Ok(solver.solve(&matrix, &b, 1)?);
    let rayon = |solver: &mut OnRayon| Ok(solver.solve(elements(&b)));
    let check = |solver: &mut Solver, _| checksum(elements(&solver.x));
    let mut turns = vec![("granum", turn(Solver::new(b.len())?, ours, check))];
    for jobs_each in [1, 4, 32] {
        let solver = OnRayon::new(b.len() / (jobs_each * rayon::current_num_threads()))?;
        let check = |solver: &mut OnRayon, _| checksum(elements(&solver.vectors[0]));
        turns.push(("rayon", turn(solver, rayon, check)));
    }
    arena.contest(name, work, 1, turns).map(drop)
}

/// The same three fused loops, as parallel iterators.
struct OnRayon {
    /// The fewest rows in a job.
    min_len: usize,
    starts: View<u32, 1>,
    columns: View<u32, 1>,
    values: View<f64, 1>,
    /// x, r, p and q.
    vectors: [View<f64, 1>; 4],
}

impl OnRayon {
    fn new(min_len: usize) -> Result<Self> {
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for row in 0..SIDE.pow(3) {
            entries.extend(laplacian_row(SIDE, row));
            starts.push(entries.len() as u32);
        }
        let vector = || View::new("vector", [SIDE.pow(3)]);
        Ok(Self {
            min_len,
            starts: View::from_fn("starts", [starts.len()], |[i]| starts[i])?,
            columns: View::from_fn("columns", [entries.len()], |[at]| entries[at].0 as u32)?,
            values: View::from_fn("values", [entries.len()], |[at]| entries[at].1)?,
            vectors: [vector()?, vector()?, vector()?, vector()?],
        })
    }

    /// Returns the steps taken.
    fn solve(&mut self, b: &[f64]) -> usize {
        let (starts, columns) = (elements(&self.starts), elements(&self.columns));
        let (values, min_len) = (elements(&self.values), self.min_len);
        let [x, r, p, q] = self.vectors.each_mut().map(elements_mut);
        let start = |(x, r, p, b): (&mut f64, &mut f64, &mut f64, &f64)| {
            (*x, *r, *p) = (0.0, *b, *b);
            b * b
        };
        let mut rr: f64 = (&mut *x, &mut *r, &mut *p, b)
            .into_par_iter()
            .with_min_len(min_len)
            .map(start)
            .sum();
        let (enough, mut steps) = (1e-16 * rr, 0);
        while rr > enough {
            let product = |(q, own, ends): (&mut f64, &f64, &[u32])| {
                let row = ends[0] as usize..ends[1] as usize;
                let entries = values[row.clone()].iter().zip(&columns[row]);
                *q = entries
                    .map(|(value, &column)| value * p[column as usize])
                    .sum();
                own * *q
            };
            let rows = (&mut *q, &*p, starts.par_windows(2))
                .into_par_iter()
                .with_min_len(min_len);
            let alpha = rr / rows.map(product).sum::<f64>();
            let update = |(x, r, p, q): (&mut f64, &mut f64, &f64, &f64)| {
                *x += alpha * p;
                *r -= alpha * q;
                *r * *r
            };
            let next_rr: f64 = (&mut *x, &mut *r, &*p, &*q)
                .into_par_iter()
                .with_min_len(min_len)
                .map(update)
                .sum();
            let beta = next_rr / rr;
            (&mut *p, &*r)
                .into_par_iter()
                .with_min_len(min_len)
                .for_each(|(p, r)| *p = r + beta * *p);
            (rr, steps) = (next_rr, steps + 1);
        }
        steps
    }
}
