//! The seventeen kernels of `granum_examples::hierarchy` beside OpenMP and Kokkos.

use std::num::NonZero;

use anyhow::Result;
use granum::prelude::*;
use granum_examples::hierarchy::{Levels, Nest, TEAM_IDS, index, write_index};

use crate::contest::{self, Arena, Turn, array, elements, turn};
use crate::measure::{Figures, seconds};
use crate::peer::{Hierarchy, Work, checksum, first_input};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    peers: contest::Args,
    /// The teams in the league.
    #[arg(long, default_value = "4096")]
    league: NonZero<usize>,
    /// The members in a team.
    #[arg(long, default_value = "2")]
    team: NonZero<usize>,
    /// The length of the thread level.
    #[arg(long, default_value = "64")]
    threads: NonZero<usize>,
    /// The length of the vector level.
    #[arg(long, default_value = "128")]
    vector: NonZero<usize>,
    /// The items of the three flat kernels.
    #[arg(long, default_value_t = 1 << 22, value_parser = clap::value_parser!(i32).range(1..))]
    flat: i32,
    /// The dispatches in a turn. By default there are enough for about 20 ms.
    #[arg(long)]
    repeats: Option<NonZero<usize>>,
    /// How often a team runs its thread level.
    #[arg(long, default_value = "1")]
    thread_repeats: NonZero<usize>,
    /// How often a member runs its vector level.
    #[arg(long, default_value = "1")]
    vector_repeats: NonZero<usize>,
}

pub(crate) fn run(args: Args) -> Result<Figures> {
    let sizes = Hierarchy {
        league: args.league.get(),
        team: args.team.get(),
        threads: args.threads.get(),
        vector: args.vector.get(),
        thread_repeats: args.thread_repeats.get(),
        vector_repeats: args.vector_repeats.get(),
    };
    let (mut arena, n) = (Arena::new(args.peers)?, args.flat as usize);
    let mut results = Vec::new();
    for id in TEAM_IDS.into_iter().chain([300, 400, 500]) {
        if !arena.wants(&id.to_string()) {
            continue;
        }
        let (work, mut ours) = match id {
            300.. => (Work::Flat { id, n }, flat(id, n)?),
            _ => (Work::Teams { id, sizes }, teams(id, sizes)?),
        };
        let repeats = match args.repeats {
            Some(repeats) => repeats.get(),
            None => (0.02 * 20.0 / ours(20).and(ours(20))?.0).ceil() as usize,
        };
        results.push(arena.contest(
            &format!("k{id}"),
            Some(work),
            repeats,
            vec![("granum", ours)],
        )?);
    }
    for peer in ["openmp", "kokkos"] {
        let ratios: Vec<f64> = results
            .iter()
            .filter_map(|times| times.ratio(peer))
            .collect();
        if let Some(worst) = ratios.iter().copied().reduce(f64::min) {
            let mean_log = ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64;
            arena
                .figures
                .add(format!("geomean_vs_{peer}"), mean_log.exp());
            arena.figures.add(format!("worst_vs_{peer}"), worst);
        }
    }
    Ok(arena.figures)
}

fn teams(id: u32, sizes: Hierarchy) -> Result<Turn<'static>> {
    let levels = Levels {
        threads: sizes.threads,
        vector: sizes.vector,
        thread_repeats: sizes.thread_repeats,
        vector_repeats: sizes.vector_repeats,
    };
    let nest = Nest::new(Backend::Cpu, id, [sizes.league, sizes.team], levels)?;
    let teams = Teams::new(sizes.league).size(sizes.team).on(Backend::Cpu);
    let check = |nest: &mut Nest, sum: f64| {
        let outputs = [&nest.members, &nest.threads, &nest.lanes];
        sum + outputs
            .map(|output| checksum(elements(output)))
            .iter()
            .sum::<f64>()
    };
    Ok(turn(nest, move |nest| Ok(nest.run(teams)?), check))
}

fn flat(id: u32, n: usize) -> Result<Turn<'static>> {
    let mut a = array(if id == 400 { 0 } else { n }, first_input)?;
    Ok(match id {
        300 => turn(
            a,
            move |a| Ok(parallel_for("300", n, write_index(a))?),
            |a, ()| checksum(elements(a)),
        ),
        400 => turn(
            (),
            move |()| Ok(parallel_reduce("400", n, Sum, index())?),
            |(), sum| sum,
        ),
        _ => Box::new(move |repeats| {
            let mut time = 0.0;
            for _ in 0..repeats {
                parallel_for("refill", n, (&mut a).each(|i, a| *a = first_input(i)));
                let mut total = Ok(0.0);
                time += seconds(|| {
                    total = parallel_scan("500", n, Sum, Scan::inclusive_in_place(&mut a))
                });
                total?;
            }
            Ok((time, checksum(elements(&a))))
        }),
    })
}
