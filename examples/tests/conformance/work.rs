//! The bytes and operations that Granum derives, against counts by hand.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use granum::prelude::*;
use granum::tool::{Anatomy, Kernel, Settings, Span, Tool};
use granum::{Distinct, Offsets};
use granum_examples::hydro::{Axis, Solver, Tube};
use granum_examples::kernels::{dot, smooth, transpose, triad};

use crate::{Outcome, filled};

on_every_backend!(of_the_usual_kernels, of_loops_and_branches);

/// The last bytes and operations of each label, and its anatomy.
#[derive(Clone, Default)]
struct Counts(Arc<Mutex<HashMap<&'static str, Count>>>);

type Count = ([u64; 2], Anatomy);

impl Tool for Counts {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.work = true;
        settings
    }

    fn anatomy(&self, kernel: &Kernel, anatomy: &Anatomy) {
        let mut all = self.0.lock().unwrap();
        all.entry(kernel.label.as_str()).or_default().1 = anatomy.clone();
    }

    fn end_kernel(&self, kernel: &Kernel, _id: u64, _span: Span) {
        let mut all = self.0.lock().unwrap();
        all.entry(kernel.label.as_str()).or_default().0 =
            [kernel.derived.bytes, kernel.derived.operations];
    }
}

impl Counts {
    fn of(work: impl FnOnce() -> Outcome) -> anyhow::Result<Self> {
        let counts = Self::default();
        granum::with_tools(vec![Box::new(counts.clone())], work)??;
        Ok(counts)
    }

    /// Both must be within 2 %, and 0 stands for no figure.
    #[track_caller]
    fn assert(&self, label: &str, expected: [usize; 2]) {
        let found = self.0.lock().unwrap()[label].0;
        let is_near = |k: usize| found[k].abs_diff(expected[k] as u64) <= expected[k] as u64 / 50;
        assert!(
            is_near(0) && is_near(1),
            "{label}: {found:?} is not {expected:?}"
        );
    }

    fn strides(&self, label: &str) -> Vec<u64> {
        let all = self.0.lock().unwrap();
        all[label]
            .1
            .streams
            .iter()
            .filter_map(|it| it.stride)
            .collect()
    }
}

fn of_the_usual_kernels(backend: Backend) -> Outcome {
    let (n, side) = (1000, 34);
    let line = || filled(backend, [n], 1.0_f64);
    let (mut a, b, c) = (line()?, line()?, line()?);
    let (mut next, u) = (
        filled(backend, [side; 3], 0.0)?,
        filled(backend, [side; 3], 1.0)?,
    );
    let (mut to, from) = (
        filled(backend, [side; 2], 0_f32)?,
        filled(backend, [side; 2], 1_f32)?,
    );
    let counts = Counts::of(|| {
        parallel_for("triad", n, triad(&mut a, &b, &c, 3.0))?;
        parallel_for("part", n / 2..n, triad(&mut a, &b, &c, 3.0))?;
        parallel_reduce("dot", n, Sum, dot(&b, &c))?;
        parallel_reduce("norm", n, Sum, dot(&c, &b))?;
        parallel_reduce("norm", n, Sum, dot(&b, &b))?;
        parallel_scan("scan", n, Sum, Scan::inclusive(&mut a, &b))?;
        fill("fill", &mut a, 0.0)?;
        let inside = MdRange::new([1; 3], [side - 1; 3]);
        parallel_for("stencil", inside, smooth(&mut next, &u))?;
        Ok(parallel_for(
            "transpose",
            [side; 2],
            transpose(&mut to, &from),
        )?)
    })?;
    counts.assert("triad", [24 * n, 2 * n]);
    counts.assert("part", [12 * n, n]);
    counts.assert("dot", [16 * n, 2 * n]);
    counts.assert("norm", [8 * n, 2 * n]);
    counts.assert("scan", [16 * n, n]);
    counts.assert("fill", [8 * n, 0]);
    let inner = side - 2;
    counts.assert(
        "stencil",
        [8 * (2 * inner.pow(3) + 6 * inner.pow(2)), 8 * inner.pow(3)],
    );
    counts.assert("transpose", [8 * side * side, 0]);
    assert_eq!(counts.strides("transpose"), [4 * side as u64]);
    assert_eq!(counts.strides("stencil"), [0_u64; 0]);
    Ok(())
}

#[test]
fn of_every_kernel_of_hydro() -> Outcome {
    let n = 96;
    let counts = Counts::of(|| {
        let mut solver = Solver::new(Tube::along(Axis::X), n)?;
        solver.step()?;
        Ok(solver.totals().and(solver.errors()).map(drop)?)
    })?;
    // A grid has four doubles in a cell. The range of the slopes has one layer of ghosts.
    let (cells, wider, faces) = (n * n, (n + 2).pow(2), n * (n + 1));
    let by_hand = [
        ("start", cells),
        ("left", 2 * 2 * (n + 4)),
        ("right", 2 * 2 * (n + 4)),
        ("bottom", 2 * 2 * (n + 4)),
        ("top", 2 * 2 * (n + 4)),
        ("primitives", 2 * (n + 4).pow(2)),
        ("signal_speed", cells),
        ("slope_x", wider + (n + 2) * (n + 4)),
        ("slope_y", wider + (n + 2) * (n + 4)),
        ("predict", 4 * wider),
        ("flux_x", faces + 2 * n * (n + 2)),
        ("flux_y", faces + 2 * n * (n + 2)),
        ("update", 2 * cells + 2 * faces),
        ("totals", cells),
        ("error", cells),
    ];
    let all = counts.0.lock().unwrap();
    assert_eq!(
        all.keys()
            .filter(|it| it.starts_with("hydro") && **it != "hydro::time")
            .count(),
        by_hand.len()
    );
    for (name, grid_cells) in by_hand {
        let ratio = if ["predict", "update"].contains(&name) {
            8
        } else {
            0
        };
        assert_eq!(
            all[&*format!("hydro::{name}")].0[0],
            32 * grid_cells as u64 + ratio,
            "{name}"
        );
    }
    // Two differences, their sum, a product and a difference, for each of four values.
    assert_eq!(all["hydro::update"].0[1], 20 * cells as u64);
    Ok(())
}

#[test]
fn of_closures() -> Outcome {
    let n = 1000;
    let (mut y, x) = (vec![0.0_f64; n], vec![1.0_f32; n]);
    let (ends, places) = ([0_u32, 10, 400], [7_u32, 3, 500]);
    let counts = Counts::of(|| {
        parallel_for(
            "zipped",
            n,
            (&mut y, &x).each(|_, (y, x)| *y = f64::from(*x)),
        );
        let whole = (&mut y, x.into_view().whole());
        parallel_for(
            "whole",
            1..n,
            whole.each(|i, (y, x)| *y = f64::from(x[i] - x[i - 1])),
        );
        parallel_for(
            "chunks",
            10,
            (&mut y)
                .into_view()
                .chunks(50)
                .each(|_, mut row| row[0] = 1.0),
        );
        let segments = x.into_view().segments(Offsets::new(&ends)?);
        parallel_reduce("segments", 2, Sum, segments.each(|_, row| row.len()));
        let scatter = (&mut y).into_view().scatter(Distinct::new(&places)?);
        parallel_for("scatter", 3, scatter.each(|_, y| *y = 2.0));
        Ok(())
    })?;
    counts.assert("zipped", [12 * n, 0]);
    counts.assert("whole", [12 * n, 0]);
    counts.assert("chunks", [8 * 500, 0]);
    counts.assert("segments", [4 * 400 + 4 * 2, 0]);
    counts.assert("scatter", [3 * (8 + 4), 0]);
    Ok(())
}

#[kernel]
fn product([i, j]: [usize; 2], c: &mut f32, a: ViewRef<f32, 2>, b: ViewRef<f32, 2>, depth: usize) {
    *c = (0..depth).map(|k| a[[i, k]] * b[[k, j]]).sum();
}

#[kernel]
fn lower(i: usize, y: &mut f32, a: ViewRef<f32, 2>) {
    for j in 0..i {
        *y += a[[i, j]];
    }
}

#[kernel]
fn flat(at: usize, y: &mut f32, x: ViewRef<f32, 1>, side: usize) {
    let (i, j) = (at / side, at % side);
    if i == 0 || j == 0 {
        *y = 0.0;
        return;
    }
    *y = x[j * side + i] + x[(at + 1) % x.len()];
}

#[kernel]
fn halvings(_: usize, count: &mut u32, x: &f32) {
    let mut value = *x;
    *count = 0;
    while value > 1.0 {
        (value, *count) = (0.5 * value, *count + 1);
    }
}

#[kernel]
fn ragged(i: usize, y: &mut f32, starts: ViewRef<u32, 1>, x: ViewRef<f32, 1>) {
    for k in starts[i]..starts[i + 1] {
        *y += x[k as usize];
    }
}

#[kernel]
fn row_sums(team: Team, y: &mut f32, row: Row<f32>) {
    *y = team.threads(row.len()).reduce(Sum, row, |_, x| *x * *x);
}

fn of_loops_and_branches(backend: Backend) -> Outcome {
    let n = 64;
    let (mut c, a, b) = (
        filled(backend, [n; 2], 0.0)?,
        filled(backend, [n; 2], 1.0)?,
        filled(backend, [n; 2], 1.0)?,
    );
    let (mut y, x) = (
        filled(backend, [n * n], 0.0)?,
        filled(backend, [n * n], 9.0)?,
    );
    let mut integers = filled(backend, [n + 1], 0)?;
    let counts = Counts::of(|| {
        parallel_for("product", [n; 2], product(&mut c, &a, &b, n))?;
        for depth in [n, n / 2, 2] {
            parallel_for("shallow", [n; 2], product(&mut c, &a, &b, depth))?;
        }
        parallel_for("lower", n, lower(&mut y, &a))?;
        parallel_for("flat", n * n, flat(&mut y, &x, n))?;
        parallel_for("ragged", n, ragged(&mut y, &integers, &x))?;
        parallel_for("halvings", n, halvings(&mut integers, &x))?;
        Ok(parallel_for(
            "teams",
            Teams::new(n),
            row_sums(&mut y, a.view().rows(1)),
        )?)
    })?;
    counts.assert("product", [12 * n * n, 2 * n.pow(3)]);
    counts.assert("shallow", [4 * (n * n + 2 * 2 * n), 4 * n * n]);
    let below = n * (n - 1) / 2;
    counts.assert("lower", [4 * (below + 2 * n), below]);
    counts.assert("flat", [8 * n * n, n * n]);
    assert_eq!(counts.strides("flat"), [4 * n as u64]);
    counts.assert("ragged", [0, 0]);
    counts.assert("halvings", [8 * n, 0]);
    counts.assert("teams", [4 * (n * n + n), 2 * n * n]);
    // Neighbouring threads of a GPU read neighbouring columns, where a CPU walks down one.
    let strides = counts.strides("product");
    assert_eq!(strides.len(), usize::from(crate::is_cpu(backend)));
    Ok(())
}
