//! Granum beside rayon and the C++ peers on one piece of work, with every result checked.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use granum::prelude::*;

use crate::measure::{Figures, median, seconds};
use crate::peer::{Peer, Work};

/// The options of the suites that have C++ peers.
#[derive(Debug, clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// Measure Kokkos too, as installed with OpenMP under this prefix.
    #[arg(long, value_name = "PREFIX")]
    kokkos: Option<PathBuf>,
    #[command(flatten)]
    turns: Turns,
}

/// Which work is run, and how often.
#[derive(Debug, clap::Args)]
pub(crate) struct Turns {
    /// Run only the work with these names, such as `triad` or `122`.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// The turns that each contender gets.
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) rounds: u16,
}

/// Runs some work a number of times, and gives the seconds for all of them and a checksum.
pub(crate) type Turn<'a> = Box<dyn FnMut(usize) -> Result<(f64, f64)> + 'a>;

/// The compiled peers, and the figures so far.
pub(crate) struct Arena {
    args: Turns,
    peers: Vec<Peer>,
    pub(crate) figures: Figures,
}

/// The median seconds of each contender for one run of the work. Granum is the first. Contenders of
/// one name are one peer with several settings, of which the best counts.
pub(crate) struct Times(Vec<(String, f64)>);

impl Times {
    /// Granum's seconds.
    pub(crate) fn ours(&self) -> f64 {
        self.0[0].1
    }

    /// The least time among the contenders whose names start with `prefix`, over Granum's.
    pub(crate) fn ratio(&self, prefix: &str) -> Option<f64> {
        let peers = self.0[1..]
            .iter()
            .filter(|(name, _)| name.starts_with(prefix));
        Some(peers.map(|&(_, time)| time).reduce(f64::min)? / self.0[0].1)
    }
}

impl Arena {
    pub(crate) fn new(args: Args) -> Result<Self> {
        let mut peers = Peer::openmp()?;
        if let Some(prefix) = &args.kokkos {
            peers.extend(Peer::kokkos(prefix)?);
        }
        Self::with_peers(args.turns, peers)
    }

    pub(crate) fn with_peers(args: Turns, peers: Vec<Peer>) -> Result<Self> {
        ensure!(
            Backend::from_env()? == Backend::Cpu,
            "this suite measures the CPU: unset GRANUM_BACKEND"
        );
        let mut figures = Figures::default();
        figures.add("threads", rayon::current_num_threads() as f64);
        Ok(Self {
            args,
            peers,
            figures,
        })
    }

    pub(crate) fn wants(&self, name: &str) -> bool {
        self.args.only.is_empty() || self.args.only.iter().any(|only| only == name)
    }

    /// As [`time`](Self::time), and adds Granum's time as `NAME_us`, and each other's time over
    /// that as `NAME_vs_PEER`.
    pub(crate) fn contest(
        &mut self,
        name: &str,
        work: Option<Work>,
        repeats: usize,
        turns: Vec<(&str, Turn<'_>)>,
    ) -> Result<Times> {
        let times = self.time(name, work, repeats, turns)?;
        let ours = times.ours();
        self.figures.add(format!("{name}_us"), ours * 1e6);
        for (who, time) in &times.0[1..] {
            self.figures.add(format!("{name}_vs_{who}"), time / ours);
        }
        Ok(times)
    }

    /// Times `turns`, of which Granum's is the first, and the C++ peers on `work` if there is any.
    pub(crate) fn time(
        &self,
        name: &str,
        work: Option<Work>,
        repeats: usize,
        mut turns: Vec<(&str, Turn<'_>)>,
    ) -> Result<Times> {
        for (peer, work) in self.peers.iter().zip(work.into_iter().cycle()) {
            let mut running = peer.start(work, rayon::current_num_threads())?;
            let turn = move |repeats| {
                running
                    .sample(repeats)
                    .map(|sample| (sample.seconds, sample.checksum))
            };
            turns.push((peer.name, Box::new(turn)));
        }
        let (mut samples, mut expected) = (vec![Vec::new(); turns.len()], None);
        for round in 0..=self.args.rounds {
            for ((who, turn), samples) in turns.iter_mut().zip(&mut samples) {
                // The last contender's threads stop spinning.
                thread::sleep(Duration::from_millis(3));
                wake_threads(who);
                let (seconds, checksum) = turn(repeats)?;
                let expected = *expected.get_or_insert(checksum);
                let agrees = (checksum - expected).abs() <= 1e-7 * expected.abs();
                ensure!(
                    agrees,
                    "{name}: {who} gave {checksum}, and Granum {expected}"
                );
                if round > 0 {
                    samples.push(seconds / repeats as f64);
                }
            }
        }
        let mut times: Vec<(String, f64)> = Vec::new();
        for ((who, _), time) in turns.iter().zip(samples.into_iter().map(median)) {
            match times.iter_mut().find(|(name, _)| name == who) {
                Some((_, best)) => *best = time.min(*best),
                None => times.push(((*who).to_owned(), time)),
            }
        }
        Ok(Times(times))
    }
}

/// A C++ peer's threads are awake when its clock starts, and so are those of the others.
fn wake_threads(who: &str) {
    let threads = rayon::current_num_threads();
    let linger = |_: usize| {
        let start = Instant::now();
        while start.elapsed() < Duration::from_micros(300) {}
    };
    match who {
        "granum" => parallel_for("wake", threads, each_index(linger)),
        "rayon" => _ = rayon::broadcast(|thread| linger(thread.index())),
        _ => {}
    }
}

/// A turn that times `run` on `state`, and takes the checksum from `check` and the last result.
pub(crate) fn turn<'a, S: 'a, T>(
    mut state: S,
    run: impl Fn(&mut S) -> Result<T> + 'a,
    check: impl Fn(&mut S, T) -> f64 + 'a,
) -> Turn<'a> {
    Box::new(move |repeats| {
        let mut last = None;
        let time = seconds(|| {
            last = (0..repeats)
                .map(|_| run(std::hint::black_box(&mut state)))
                .reduce(Result::and)
        });
        Ok((time, check(&mut state, last.expect("there is a repeat")?)))
    })
}

/// A host view's elements.
pub(crate) fn elements<T: Value, const R: usize>(view: &View<T, R>) -> &[T] {
    view.as_slice().expect("the view is on the host")
}

/// A host view's elements.
pub(crate) fn elements_mut<T: Value, const R: usize>(view: &mut View<T, R>) -> &mut [T] {
    view.as_mut_slice().expect("the view is on the host")
}

/// A view of `len` elements, with `element(i)` at `i`.
pub(crate) fn array(len: usize, element: impl Fn(usize) -> f64 + Sync) -> Result<View<f64, 1>> {
    Ok(View::from_fn("array", [len], |[i]| element(i))?)
}
