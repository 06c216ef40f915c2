//! Small programs with one cause of slowness each, and their healthy twins. Run one with
//! `granum run --tools timer,hotspots` to see the finding that names its cause.

use std::hint::black_box;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::{Parser, ValueEnum};
use granum::prelude::*;
use rayon::prelude::*;

/// Runs a loop that is slow for one reason.
#[derive(Parser)]
struct Args {
    cause: Cause,
    /// How the loop is written.
    form: Form,
    /// Run the twin, in which the cause has been removed.
    #[arg(long)]
    healthy: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Cause {
    Memory,
    Call,
    Branch,
    Lock,
    FewItems,
    Unlabelled,
    Stride,
    ShortRows,
    NarrowTile,
    Recompiling,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Closure,
    Kernel,
    Rayon,
}

/// Items that stay in cache, and are enough to share.
const IN_CACHE: usize = 1 << 16;

fn main() -> Result<()> {
    let Args {
        cause,
        form,
        healthy,
    } = Args::parse();
    match (cause, healthy) {
        (Cause::Memory, false) => triad(form, 1 << 24),
        (Cause::Memory, true) => triad(form, IN_CACHE / 2),
        (Cause::Call, false) => map(form, exponential, |y, x| {
            parallel_for("map", y.len(), exponentials(y, x))
        }),
        (Cause::Branch, false) => map(form, root, |y, x| parallel_for("map", y.len(), roots(y, x))),
        (Cause::Call | Cause::Branch | Cause::Unlabelled, true) => smooth(form),
        (Cause::Unlabelled, false) => {
            black_box(shuffle_table());
            smooth(form)
        }
        (Cause::Lock, _) => total(form, healthy),
        (Cause::FewItems, _) => rows(form, if healthy { 256 } else { 1 }),
        (Cause::Stride, _) => copy(form, healthy),
        (Cause::ShortRows, false) => {
            scale(form, MdRange::new([0; 2], [IN_CACHE, 2]), [IN_CACHE, 2])
        }
        (Cause::NarrowTile, false) => scale(
            form,
            MdRange::new([0; 2], [256, 512]).tile([64, 1]),
            [256, 512],
        ),
        (Cause::ShortRows | Cause::NarrowTile, true) => {
            scale(form, MdRange::new([0; 2], [256, 512]), [256, 512])
        }
        (Cause::Recompiling, _) => stage(healthy),
    }
}

/// Calls `step` until the run is long enough to be sampled.
fn repeat(mut step: impl FnMut() -> granum::Result<()>) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(500) {
        step()?;
    }
    Ok(())
}

fn ones<const R: usize>(label: &str, shape: [usize; R]) -> granum::Result<View<f64, R>> {
    let mut view = View::new(label, shape)?;
    fill("ones", &mut view, 1.0).map(|()| view)
}

fn slices<'a, const R: usize>(
    y: &'a mut View<f64, R>,
    x: &'a View<f64, R>,
) -> (&'a mut [f64], &'a [f64]) {
    y.as_mut_slice()
        .zip(x.as_slice())
        .expect("rayon needs views on the host")
}

#[kernel]
fn add(_: usize, y: &mut f64, x: &f64) {
    *y += 0.5 * *x;
}

fn triad(form: Form, len: usize) -> Result<()> {
    let setup = region("setup");
    let (mut y, x) = (ones("y", [len])?, ones("x", [len])?);
    drop(setup);
    repeat(|| match form {
        Form::Kernel => parallel_for("add", len, add(&mut y, &x)),
        Form::Closure => {
            parallel_for("add", len, (&mut y, &x).each(|_, (y, x)| *y += 0.5 * x));
            Ok(())
        }
        Form::Rayon => {
            let (y, x) = slices(&mut y, &x);
            let pairs = y.par_chunks_mut(4096).zip(x.par_chunks(4096));
            (pairs.labelled("add".with_bytes(24 * len)))
                .for_each(|(y, x)| y.iter_mut().zip(x).for_each(|(y, x)| *y += 0.5 * x));
            Ok(())
        }
    })
}

#[kernel(helper)]
fn exponential(x: f64) -> f64 {
    x.exp()
}

/// Newton's method, until it has converged.
#[kernel(helper)]
fn root(x: f64) -> f64 {
    let mut guess = 100.0 + x;
    while guess * guess - x > 1e-9 {
        guess = 0.5 * (guess + x / guess);
    }
    guess
}

/// The first terms of the exponential's series.
#[kernel(helper)]
fn series(x: f64) -> f64 {
    let mut sum = 1.0;
    for k in [8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0] {
        sum = 1.0 + sum * x * (1.0 / k);
    }
    sum
}

#[kernel]
fn exponentials(_: usize, y: &mut f64, x: &f64) {
    *y = exponential(*x);
}

#[kernel]
fn roots(_: usize, y: &mut f64, x: &f64) {
    *y = root(*x);
}

#[kernel]
fn all_series(_: usize, y: &mut f64, x: &f64) {
    *y = series(*x);
}

fn smooth(form: Form) -> Result<()> {
    map(form, series, |y, x| {
        parallel_for("map", y.len(), all_series(y, x))
    })
}

type Line = View<f64, 1>;

/// `y = function(x)`, which `as_kernel` also computes.
fn map(
    form: Form,
    function: impl Fn(f64) -> f64 + Sync,
    as_kernel: fn(&mut Line, &Line) -> granum::Result<()>,
) -> Result<()> {
    let (mut y, x) = (ones("y", [IN_CACHE])?, ones("x", [IN_CACHE])?);
    repeat(|| {
        match form {
            Form::Kernel => as_kernel(&mut y, &x)?,
            Form::Closure => parallel_for(
                "map",
                IN_CACHE,
                (&mut y, &x).each(|_, (y, x)| *y = function(*x)),
            ),
            Form::Rayon => {
                let (y, x) = slices(&mut y, &x);
                (y.par_iter_mut().zip(x).labelled("map")).for_each(|(y, x)| *y = function(*x));
            }
        }
        Ok(())
    })
}

#[inline(never)]
fn shuffle_table() -> Vec<u32> {
    let mut table = Vec::from_iter(0..1 << 16);
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(400) {
        fastrand::shuffle(&mut table);
    }
    table
}

/// Adds up rows, under a lock or as a reduction.
fn total(form: Form, healthy: bool) -> Result<()> {
    let mut rows = vec![vec![1.0_f64; 4096]; 64];
    let work = |row: &mut Vec<f64>| {
        for _ in 0..16 {
            row.iter_mut().for_each(|x| *x = 0.25 * series(*x));
        }
        row[0]
    };
    let sum = Mutex::new(0.0);
    let add_to_sum = |row: &mut Vec<f64>| {
        let mut sum = sum.lock().expect("no job panics");
        *sum += work(row);
    };
    if let Form::Kernel = form {
        bail!("a `#[kernel]` function cannot take a lock");
    }
    repeat(|| {
        match (form, healthy) {
            (Form::Rayon, false) => rows.par_iter_mut().labelled("total").for_each(add_to_sum),
            (Form::Rayon, true) => {
                _ = black_box(rows.par_iter_mut().labelled("total").map(work).sum::<f64>())
            }
            (_, false) => parallel_for("total", 64, (&mut rows).each(|_, row| add_to_sum(row))),
            (_, true) => {
                _ = black_box(parallel_reduce(
                    "total",
                    64,
                    Sum,
                    (&mut rows).each(|_, row| work(row)),
                ))
            }
        }
        Ok(())
    })
}

#[kernel]
fn series_in_row(_: usize, mut row: RowMut<f64>) {
    for k in 0..row.len() {
        row[k] = 0.25 * series(row[k]);
    }
}

/// The same work, in `count` items.
fn rows(form: Form, count: usize) -> Result<()> {
    let (mut y, len) = (ones("y", [1 << 20])?, (1 << 20) / count);
    let in_row = |row: &mut [f64]| row.iter_mut().for_each(|y| *y = 0.25 * series(*y));
    repeat(|| {
        let chunks = y.view_mut().chunks(len);
        match form {
            Form::Kernel => parallel_for("rows", count, series_in_row(chunks))?,
            Form::Closure => parallel_for(
                "rows",
                count,
                chunks.each(|_, mut row| row.as_mut_slice().into_iter().for_each(in_row)),
            ),
            Form::Rayon => {
                let all = y.as_mut_slice().expect("rayon needs views on the host");
                all.par_chunks_mut(len).labelled("rows").for_each(in_row);
            }
        }
        Ok(())
    })
}

#[kernel]
fn take([i, j]: [usize; 2], y: &mut f64, x: ViewRef<f64, 2>) {
    *y = 2.0 * x[[i, j]];
}

#[kernel]
fn take_across([i, j]: [usize; 2], y: &mut f64, x: ViewRef<f64, 2>) {
    *y = 2.0 * x[[j, i]];
}

/// Reads a square by its rows, or by its columns.
fn copy(form: Form, healthy: bool) -> Result<()> {
    const SIDE: usize = 512;
    let (mut y, x) = (ones("y", [SIDE; 2])?, ones("x", [SIDE; 2])?);
    repeat(|| {
        let source = if healthy {
            x.view()
        } else {
            x.view().transposed()
        };
        match (form, healthy) {
            (Form::Kernel, true) => parallel_for("copy", [SIDE; 2], take(&mut y, &x))?,
            (Form::Kernel, false) => parallel_for("copy", [SIDE; 2], take_across(&mut y, &x))?,
            (Form::Closure, _) => parallel_for(
                "copy",
                [SIDE; 2],
                (&mut y, source).each(|_, (y, x)| *y = 2.0 * x),
            ),
            (Form::Rayon, _) => {
                let (y, x) = slices(&mut y, &x);
                let rows = y
                    .par_chunks_mut(SIDE)
                    .labelled("copy".with_bytes(16 * x.len()));
                rows.enumerate().for_each(|(i, row)| {
                    if healthy {
                        row.iter_mut()
                            .zip(&x[i * SIDE..])
                            .for_each(|(y, x)| *y = 2.0 * x);
                    } else {
                        row.iter_mut()
                            .enumerate()
                            .for_each(|(j, y)| *y = 2.0 * x[j * SIDE + i]);
                    }
                });
            }
        }
        Ok(())
    })
}

fn scale(form: Form, range: MdRange<2>, shape: [usize; 2]) -> Result<()> {
    let (mut y, x) = (ones("y", shape)?, ones("x", shape)?);
    if let Form::Rayon = form {
        bail!("a rayon loop has no rows or tiles");
    }
    repeat(|| {
        match form {
            Form::Kernel => parallel_for("scale", range, take(&mut y, &x))?,
            _ => parallel_for("scale", range, (&mut y, &x).each(|_, (y, x)| *y = 2.0 * x)),
        }
        Ok(())
    })
}

#[kernel]
fn staged(team: Team, mut row: RowMut<f32>, mut scratch: Scratch<f32>) {
    team.threads(row.len())
        .for_each(&mut scratch, |k, value| *value = (k as f32).sqrt());
    team.threads(row.len())
        .for_each(&mut row, |k, y| *y += scratch[k]);
}

/// On a GPU, each size of scratch is a shader of its own.
fn stage(healthy: bool) -> Result<()> {
    let (mut y, mut len) = (View::new("y", [4096, 256])?, 256);
    repeat(|| {
        len += usize::from(!healthy);
        let rows = y.view_mut().rows(1);
        parallel_for(
            "staged",
            Teams::new(4096),
            staged(rows, Scratch::per_team(len)),
        )?;
        granum::fence()
    })
}
