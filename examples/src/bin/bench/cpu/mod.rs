//! The CPU back end beside rayon, OpenMP and Kokkos. All work on the same kind of memory.

mod cg;
mod short;
mod sort;
mod stencil;

use anyhow::{Result, anyhow};
use granum::prelude::*;
use granum_examples::kernels;
use granum_tools::format::Hardware;
use rayon::prelude::*;

use crate::contest::{Arena, Args, array, elements, elements_mut, turn};
use crate::measure::Figures;
use crate::peer::{Work, checksum, first_input, second_input};

/// The items of the kernels that stream from memory.
const LONG: usize = 1 << 25;

type Suite = fn(&mut Arena) -> Result<()>;

pub(crate) fn run(args: Args) -> Result<Figures> {
    let mut arena = Arena::new(args)?;
    let suites: [(&str, Suite); _] = [
        ("small", |arena| short::add(arena, "small", 1 << 10, 50_000)),
        ("medium", |arena| short::add(arena, "medium", 1 << 16, 1000)),
        ("short", short::edge_cases),
        ("triad", triad),
        ("dot", dot),
        ("scan", scan),
        ("sort", sort::random),
        ("stencil", stencil::large),
        ("hand", stencil::in_cache),
        ("cg", cg::alone),
        ("crowded", cg::crowded),
    ];
    for (name, suite) in suites {
        if arena.wants(name) {
            suite(&mut arena)?;
        }
    }
    Ok(arena.figures)
}

fn check(out: &mut View<f64, 1>, _result: impl Sized) -> f64 {
    checksum(elements(out))
}

fn triad(arena: &mut Arena) -> Result<()> {
    let (b, c) = (array(LONG, first_input)?, array(LONG, second_input)?);
    let ours =
        |a: &mut View<f64, 1>| Ok(parallel_for("triad", LONG, kernels::triad(a, &b, &c, 3.0))?);
    let rayon = |a: &mut View<f64, 1>| {
        let zipped = (elements_mut(a), elements(&b), elements(&c)).into_par_iter();
        zipped.for_each(|(a, b, c)| *a = b + 3.0 * c);
        Ok(())
    };
    let out = || View::new("a", [LONG]);
    let turns = vec![
        ("granum", turn(out()?, ours, check)),
        ("rayon", turn(out()?, rayon, check)),
    ];
    let times = arena.contest("triad", Some(Work::Triad(LONG)), 3, turns)?;
    let best = times.ratio("").expect("there are peers");
    arena.figures.add("triad_vs_best", best);

    let turns = vec![("granum", turn(out()?, ours, check))];
    let times = arena.time("triad", Some(Work::StreamingTriad(LONG)), 3, turns)?;
    let by_hand = times.ratio("openmp").expect("it took part");
    arena.figures.add("triad_vs_streaming", by_hand);

    let threads = rayon::current_num_threads();
    let limits = granum_tools::limits::measure(&Hardware::here(), threads);
    let limits = limits.map_err(|why| anyhow!("the limits are not known: {why}"))?;
    let limit = limits
        .levels
        .last()
        .expect("memory is a level")
        .triad_gb_per_s;
    let fastest = 24.0 * LONG as f64 / 1e9 / (times.ours() * by_hand.min(1.0));
    arena.figures.add("limit_vs_triad", limit / fastest);
    Ok(())
}

fn dot(arena: &mut Arena) -> Result<()> {
    let (x, y) = (array(LONG, first_input)?, array(LONG, second_input)?);
    let ours = |(): &mut ()| Ok(parallel_reduce("dot", LONG, Sum, kernels::dot(&x, &y))?);
    let rayon = |(): &mut ()| {
        Ok((elements(&x), elements(&y))
            .into_par_iter()
            .map(|(x, y)| x * y)
            .sum())
    };
    let turns = vec![
        ("granum", turn((), ours, |(), sum| sum)),
        ("rayon", turn((), rayon, |(), sum| sum)),
    ];
    let times = arena.contest("dot", Some(Work::Dot(LONG)), 3, turns)?;
    arena
        .figures
        .add("dot_vs_best", times.ratio("").expect("there are peers"));
    Ok(())
}

fn scan(arena: &mut Arena) -> Result<()> {
    let x = array(LONG, first_input)?;
    let ours = |y: &mut View<f64, 1>| Ok(parallel_scan("scan", LONG, Sum, Scan::inclusive(y, &x))?);
    let turns = vec![("granum", turn(View::new("y", [LONG])?, ours, check))];
    arena
        .contest("scan", Some(Work::Scan(LONG)), 3, turns)
        .map(drop)
}
