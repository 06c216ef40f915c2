//! Loops so short that the dispatch is most of their cost.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use cpu_time::ProcessTime;
use granum::prelude::*;
use rayon::prelude::*;

use crate::contest::{Arena, array, elements, elements_mut, turn};
use crate::measure::seconds;
use crate::peer::{Work, checksum, first_input};

type Add = Box<dyn Fn(&mut [f64])>;

/// Adds 1 to each of `n` items, `repeats` times in a turn.
pub(super) fn add(arena: &mut Arena, name: &str, n: usize, repeats: usize) -> Result<()> {
    let contender = |add: Add| -> Result<_> {
        let run = move |x: &mut View<f64, 1>| {
            add(elements_mut(x));
            Ok(())
        };
        let check_and_reset = |x: &mut View<f64, 1>, ()| {
            let sum = checksum(elements(x));
            (0..x.len()).for_each(|i| x[i] = first_input(i));
            sum
        };
        Ok(turn(array(n, first_input)?, run, check_and_reset))
    };
    let split = |pieces: usize| {
        let min_len = n / pieces;
        contender(Box::new(move |x| {
            x.par_iter_mut()
                .with_min_len(min_len)
                .for_each(|x| *x += 1.0)
        }))
    };
    let ours = move |x: &mut [f64]| parallel_for("add", n, x.each(|_, x| *x += 1.0));
    let sequential = |x: &mut [f64]| x.iter_mut().for_each(|x| *x += 1.0);
    let mut turns = vec![
        ("granum", contender(Box::new(ours))?),
        ("sequential", contender(Box::new(sequential))?),
    ];
    for pieces in [1, 2, 4, 16, n] {
        turns.push(("rayon", split(pieces)?));
    }
    arena
        .contest(name, Some(Work::Add(n)), repeats, turns)
        .map(drop)
}

/// The cases in which a pool that decides by count, or spins while idle, does badly.
pub(super) fn edge_cases(arena: &mut Arena) -> Result<()> {
    let x = array(2000, first_input)?;
    let ours = |x: &mut &[f64]| Ok(parallel_reduce("sum", x.len(), Sum, x.each(|_, x| *x)));
    let plain = |x: &mut &[f64]| Ok(black_box(x.iter().sum()));
    let turns = vec![
        ("granum", turn(elements(&x), ours, |_, sum| sum)),
        ("sequential", turn(elements(&x), plain, |_, sum| sum)),
    ];
    arena.contest("sum_2000", None, 2000, turns)?;

    let pause = || thread::sleep(Duration::from_millis(10));
    let time = seconds(|| parallel_for("long", 16, each_index(|_: usize| pause())));
    arena.figures.add("sixteen_long_items_speedup", 0.16 / time);

    let (mut y, start) = ([0.0; 100], ProcessTime::now());
    let time = seconds(|| {
        for _ in 0..100 {
            parallel_for("tiny", 100, (&mut y).each(|_, y| *y += 1.0));
            pause();
        }
    });
    anyhow::ensure!(y == [100.0; 100], "the tiny loop gave {y:?}");
    let share = start.elapsed().as_secs_f64() / time;
    arena
        .figures
        .add("rare_dispatch_core_percent", 100.0 * share);
    Ok(())
}
