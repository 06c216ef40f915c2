//! Sorts of random `u32` beside CUB's radix sort. Both sides make new keys before each sort,
//! outside the time.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use granum::Sorter;
use granum::prelude::*;
use rayon::prelude::*;

use super::{Args, Contender, race};
use crate::measure::Figures;

/// `sort` and `sort_by_key` keep their temporary memory, as CUB's side always does. `sort_once`
/// allocates its own each time.
pub(super) const WORKS: [&str; 3] = ["sort", "sort_once", "sort_by_key"];

pub(super) fn compare(
    args: &Args,
    ours: &mut Contender,
    mut cuda: Option<&mut Contender>,
    figures: &mut Figures,
) -> Result<()> {
    let (rounds, repeats) = (args.rounds as usize, args.repeats.div_ceil(20) as usize);
    for work in WORKS {
        let times = race(rounds, work, repeats, ours, cuda.as_deref_mut())?;
        let [ours_ms, cuda_ms] = times.map(|seconds| seconds * 1e3 / repeats as f64);
        figures.add(format!("{work}_ms"), ours_ms);
        if let Some(cuda) = &cuda {
            ensure!(ours.result == cuda.result, "{work} differs from CUB's");
            figures.add(format!("{work}_cuda_ms"), cuda_ms);
            figures.add(format!("{work}_vs_cuda"), cuda_ms / ours_ms);
        }
    }
    Ok(())
}

/// Bits that look random. `peers/cuda.cu` makes the same ones.
#[kernel(helper)]
fn key_at(index: u32) -> u32 {
    // The first step is not one to one, so some keys repeat.
    let mut bits = index.wrapping_add(index.wrapping_mul(index) >> 7);
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    bits ^ (bits >> 16)
}

#[kernel]
fn draw(i: usize, key: &mut u32, value: &mut u32) {
    *key = key_at(i as u32);
    *value = i as u32;
}

#[kernel]
fn weigh(i: usize, key: &u32, value: &u32) -> u32 {
    (*key ^ (*value >> 1)).wrapping_mul(i as u32 | 1)
}

/// Granum's side.
pub(super) struct Sorts {
    keys: View<u32, 1>,
    values: View<u32, 1>,
    sorter: Sorter,
    checked: HashSet<String>,
}

impl Sorts {
    /// Answers a request. The first one makes the views, and the first for each work is checked.
    pub(super) fn answer(
        sorts: &mut Option<Self>,
        len: usize,
        work: &str,
        repeats: usize,
    ) -> Result<()> {
        let sorts = match sorts {
            Some(sorts) => sorts,
            None => sorts.insert(Self::new(len)?),
        };
        let (seconds, checksum) = sorts.run(work, repeats)?;
        if sorts.checked.insert(work.into()) {
            ensure!(sorts.is_right(work)?, "the result of {work} is wrong");
        }
        println!("{seconds} {checksum}");
        Ok(())
    }

    fn new(len: usize) -> Result<Self> {
        Ok(Self {
            keys: View::new("keys", [len])?,
            values: View::new("values", [len])?,
            sorter: Sorter::new(),
            checked: HashSet::new(),
        })
    }

    /// The seconds of `repeats` sorts, and the checksum that `peers/cuda.cu` gives too.
    fn run(&mut self, work: &str, repeats: usize) -> Result<(f64, u32)> {
        let Self {
            keys,
            values,
            sorter,
            ..
        } = self;
        let (len, mut seconds) = (keys.len(), 0.0);
        for _ in 0..repeats {
            parallel_for("bench::draw", len, draw(&mut *keys, &mut *values))?;
            granum::fence()?;
            let start = Instant::now();
            match work {
                "sort" => sorter.sort("bench::sort", &mut *keys)?,
                "sort_once" => sort("bench::sort_once", &mut *keys)?,
                _ => sorter.sort_by_key("bench::sort_by_key", &mut *keys, &mut *values)?,
            }
            granum::fence()?;
            seconds += start.elapsed().as_secs_f64();
        }
        let checksum = parallel_reduce("bench::weigh", len, Sum, weigh(&*keys, &*values))?;
        Ok((seconds, checksum))
    }

    /// Whether the latest result is that of rayon's sort.
    fn is_right(&self, work: &str) -> Result<bool> {
        let indices = (0..self.keys.len() as u32).into_par_iter();
        let mut pairs: Vec<_> = indices.map(|index| (key_at(index), index)).collect();
        pairs.par_sort_unstable();
        let holds = |view: &View<u32, 1>, part: fn(&(u32, u32)) -> u32| -> Result<bool> {
            let mut both = view.to_vec()?.into_iter().zip(&pairs);
            Ok(both.all(|(found, pair)| found == part(pair)))
        };
        Ok(holds(&self.keys, |pair| pair.0)?
            && (work != "sort_by_key" || holds(&self.values, |pair| pair.1)?))
    }
}
