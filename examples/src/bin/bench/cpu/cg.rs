//! A whole conjugate-gradient solve, on an idle machine and on a crowded one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{hint, thread};

use anyhow::Result;
use granum_examples::cg::{Solver, laplacian_row, poisson};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::contest::{Arena, elements, turn};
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
    let turns = vec![
        (
            "granum",
            turn(Solver::new(b.len())?, ours, |solver, _| {
                checksum(elements(&solver.x))
            }),
        ),
        (
            "rayon",
            turn(OnRayon::new(), rayon, |solver, _| {
                checksum(&solver.vectors[0])
            }),
        ),
    ];
    arena.contest(name, work, 1, turns).map(drop)
}

/// The same three fused loops, as parallel iterators.
struct OnRayon {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
    /// x, r, p and q.
    vectors: [Vec<f64>; 4],
}

impl OnRayon {
    fn new() -> Self {
        let (mut starts, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        for row in 0..SIDE.pow(3) {
            entries.extend(laplacian_row(SIDE, row).map(|(column, value)| (column as u32, value)));
            starts.push(entries.0.len() as u32);
        }
        Self {
            starts,
            columns: entries.0,
            values: entries.1,
            vectors: [(); 4].map(|()| vec![0.0; SIDE.pow(3)]),
        }
    }

    /// Returns the steps taken.
    fn solve(&mut self, b: &[f64]) -> usize {
        let (starts, columns, values) = (&self.starts[..], &self.columns[..], &self.values[..]);
        let [x, r, p, q] = self.vectors.each_mut().map(|vector| &mut vector[..]);
        let start = |(x, r, p, b): (&mut f64, &mut f64, &mut f64, &f64)| {
            (*x, *r, *p) = (0.0, *b, *b);
            b * b
        };
        let mut rr: f64 = (&mut *x, &mut *r, &mut *p, b)
            .into_par_iter()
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
            let rows = (&mut *q, &*p, starts.par_windows(2)).into_par_iter();
            let alpha = rr / rows.map(product).sum::<f64>();
            let update = |(x, r, p, q): (&mut f64, &mut f64, &f64, &f64)| {
                *x += alpha * p;
                *r -= alpha * q;
                *r * *r
            };
            let next_rr: f64 = (&mut *x, &mut *r, &*p, &*q)
                .into_par_iter()
                .map(update)
                .sum();
            let beta = next_rr / rr;
            (&mut *p, &*r)
                .into_par_iter()
                .for_each(|(p, r)| *p = r + beta * *p);
            (rr, steps) = (next_rr, steps + 1);
        }
        steps
    }
}
