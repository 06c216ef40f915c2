//! Sorts of random `u32` beside rayon's. All contenders sort the same view, which is given the
//! same keys before each turn, outside the time.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use granum::Sorter;
use granum::prelude::*;
use rayon::prelude::*;

use crate::contest::{Arena, Turn, elements, elements_mut};
use crate::measure::seconds;

/// The keys for each thread: 2²⁵ in all on 2 threads, and 2²⁸ on 16 or more.
const KEYS_FOR_THREAD: usize = 1 << 24;

type Sort = Box<dyn FnMut(&mut [u32]) -> granum::Result<()>>;

pub(super) fn random(arena: &mut Arena) -> Result<()> {
    let len = KEYS_FOR_THREAD * rayon::current_num_threads().min(16);
    let mut random = fastrand::Rng::with_seed(28);
    let drawn: Vec<u32> = (0..len).map(|_| random.u32(..)).collect();
    let mut expected = drawn.clone();
    expected.par_sort_unstable();

    let keys = RefCell::new(View::new("keys", [len])?);
    let (drawn, expected, keys) = (&drawn, &expected, &keys);
    let turn = |mut sort: Sort| -> Turn<'_> {
        Box::new(move |_repeats| {
            let (keys, mut outcome) = (&mut *keys.borrow_mut(), Ok(()));
            deep_copy(&mut *keys, drawn)?;
            let time = seconds(|| outcome = sort(elements_mut(keys)));
            outcome?;
            ensure!(elements(keys) == expected, "the keys are not sorted");
            Ok((time, keys[len / 2].into()))
        })
    };
    let mut sorter = Sorter::new();
    let rayon = |keys: &mut [u32]| {
        keys.par_sort_unstable();
        Ok(())
    };
    let turns = vec![
        ("granum", turn(Box::new(|keys| sort("sort", keys)))),
        ("rayon", turn(Box::new(rayon))),
        (
            "sorter",
            turn(Box::new(move |keys| sorter.sort("sort", keys))),
        ),
    ];
    arena.figures.add("sort_keys", len as f64);
    arena.contest("sort", None, 1, turns).map(drop)
}
