//! A stable radix sort on the host's threads.
//!
//! All threads split the pairs into buckets by the highest digit in which keys differ. A bucket
//! that is still large is split in the same way, and each of the others is left to one thread, in
//! `serial`. Every pass moves the pairs between their own memory and a spare of the same length.

mod serial;
mod slices;

use std::sync::Mutex;

use granum_host::Carried;

use self::slices::{Counts, Digit, Halves, Slices, differing_bits};
use super::{Cpu, FEW_ELEMENTS};
use crate::backend::pool::{Grain, Loop};
use crate::backend::{BackendInterface, Pairs, Sorting, SpareLens};
use crate::data::{IntoView, SortKey, Value, ViewMut};
use crate::error::Result;

/// A block that is shorter than this would spend too much of its time on its buckets' bounds.
const LEAST_BLOCK: usize = 1 << 13;

/// A view with gaps needs room for a dense copy too.
pub(super) fn spare_lens<K, V>(pairs: &Pairs<'_, K, V>) -> SpareLens {
    fn spare_len<T>(view: &ViewMut<'_, T, 1>) -> usize {
        match view.len() {
            ..2 => 0,
            len if view.as_slice().is_some() => len,
            len => 2 * len,
        }
    }
    SpareLens {
        keys: spare_len(&pairs.keys),
        values: spare_len(&pairs.values),
        counts: 0,
    }
}

pub(super) fn sort<K: SortKey, V: Value>(
    cpu: Cpu,
    Sorting { pairs, spare, .. }: Sorting<'_, K, V>,
    carried: Option<&Carried>,
) -> Result<()> {
    let len = pairs.keys.len();
    if len < 2 {
        return Ok(());
    }
    let threads = Threads {
        count: cpu.threads(|| len > FEW_ELEMENTS),
        carried,
    };
    with_slices(cpu, pairs.keys, spare.keys, |keys, spare_keys| {
        with_slices(cpu, pairs.values, spare.values, |values, spare_values| {
            threads.sort(Halves {
                full: Slices::new(keys, values),
                free: Slices::new(spare_keys, spare_values),
                is_home: true,
            });
            Ok(())
        })
    })
}

/// Calls `work` with the elements of `view` and as many of `spare`, both as slices.
fn with_slices<T: Value>(
    cpu: Cpu,
    mut view: ViewMut<'_, T, 1>,
    mut spare: ViewMut<'_, T, 1>,
    work: impl FnOnce(&mut [T], &mut [T]) -> Result<()>,
) -> Result<()> {
    let spare = spare.as_mut_slice().expect("a spare is dense");
    if let Some(dense) = view.as_mut_slice() {
        return work(dense, spare);
    }
    let (dense, spare) = spare.split_at_mut(view.len());
    cpu.copy((&mut *dense).into_view(), view.view())?;
    work(dense, spare)?;
    cpu.copy(view, (&*dense).into_view())
}

/// The threads that share a sort.
#[derive(Clone, Copy)]
struct Threads<'a> {
    count: usize,
    carried: Option<&'a Carried>,
}

impl Threads<'_> {
    fn sort<K: SortKey, V: Value>(self, mut halves: Halves<'_, K, V>) {
        let len = halves.full.len();
        if self.count == 1 || len <= FEW_ELEMENTS {
            return Carried::run_on_caller(self.carried, || serial::sort(halves));
        }
        let block = len.div_ceil(4 * self.count).max(LEAST_BLOCK);
        let Some(bits) = self.unsorted_bits(halves.full.keys, block) else {
            if !halves.is_home {
                self.each(
                    len,
                    halves.split(vec![block; len.div_ceil(block)]),
                    Halves::settle,
                );
            }
            return;
        };
        let sizes = self.split(&mut halves, Digit::highest(bits), block);
        let share = (len / (2 * self.count)).max(FEW_ELEMENTS);
        let buckets = halves.swapped().split(sizes);
        let (large, small): (Vec<_>, Vec<_>) =
            buckets.partition(|bucket| bucket.full.len() > share);
        let small_len = small.iter().map(|bucket| bucket.full.len()).sum();
        self.each(small_len, small, serial::sort);
        large.into_iter().for_each(|bucket| self.sort(bucket));
    }

    /// As [`differing_bits`], or `None` if the keys are in order.
    fn unsorted_bits<K: SortKey>(self, keys: &[K], block: usize) -> Option<u32> {
        let mut findings = vec![(0, true); keys.len().div_ceil(block)];
        let blocks = findings.iter_mut().zip((0..).step_by(block));
        self.each(keys.len(), blocks, |(finding, start)| {
            // Each block ends with the first key of the next, which links their findings.
            let keys = &keys[start..keys.len().min(start + block + 1)];
            *finding = (
                differing_bits(keys),
                keys.is_sorted_by_key(|key| key.ordinal()),
            );
        });
        let is_sorted = findings.iter().all(|&(_, is_sorted)| is_sorted);
        let bits = findings.iter().map(|&(bits, _)| bits).max();
        bits.filter(|_| !is_sorted)
    }

    /// Moves the pairs to the free half in the order of `digit`. Returns how many have each.
    fn split<K: SortKey, V: Value>(
        self,
        Halves { full, free, .. }: &mut Halves<'_, K, V>,
        digit: Digit,
        block: usize,
    ) -> Counts {
        let len = full.len();
        let mut counts = vec![[0; _]; len.div_ceil(block)];
        let blocks = counts.iter_mut().zip(full.keys.chunks(block));
        self.each(len, blocks, |(counts, keys)| *counts = digit.count(keys));
        let blocks = full.reborrow().split(vec![block; counts.len()]);
        let moves = blocks.zip(free.reborrow().buckets_of_blocks(&counts));
        self.each(len, moves, |(block, mut buckets)| {
            buckets.take::<true>(&block, digit);
        });
        std::array::from_fn(|bucket| counts.iter().map(|counts| counts[bucket]).sum())
    }

    /// Calls `work` with each of `tasks`, which together hold `items`.
    fn each<T: Send>(
        self,
        items: usize,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) + Sync,
    ) {
        let tasks = tasks.into_iter().map(|task| Mutex::new(Some(task)));
        let tasks: Vec<_> = tasks.collect();
        let shared = Loop {
            units: tasks.len(),
            grain: Grain::Exact,
            carried: self.carried,
            ..Loop::unwatched(items.max(1), self.count)
        };
        shared.run(|claimed| {
            for task in &tasks[claimed] {
                let task = task.lock().ok().and_then(|mut task| task.take());
                work(task.expect("a task is claimed once"));
            }
        });
    }
}
