//! What each loop cost the last time that this thread ran it.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

const SETS: usize = 64;
const WAYS: usize = 4;

thread_local! {
    static COSTS: [[Cell<Entry>; WAYS]; SETS] =
        const { [const { [const { Cell::new(Entry::VACANT) }; WAYS] }; SETS] };
}

#[derive(Clone, Copy)]
struct Entry {
    key: u32,
    nanos_per_item: f32,
}

impl Entry {
    const VACANT: Self = Self {
        key: 0,
        nanos_per_item: 0.0,
    };
}

/// The key of one loop's cost at about one size. Costs only steer scheduling, so two loops whose
/// keys collide still give right results.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    set: usize,
    key: u32,
    items: f32,
}

impl Cost {
    #[inline]
    pub(super) fn of(code: usize, items: usize) -> Self {
        let hash = FxBuildHasher.hash_one((code, items.leading_zeros()));
        Self {
            set: hash as usize % SETS,
            key: (hash / SETS as u64) as u32 | 1,
            items: items as f32,
        }
    }

    /// The nanoseconds that one thread would take, unless the loop is new.
    #[inline]
    pub(super) fn estimate(self) -> Option<u64> {
        COSTS.with(|costs| {
            let entry = costs[self.set]
                .iter()
                .find(|way| way.get().key == self.key)?;
            Some((entry.get().nanos_per_item * self.items) as u64)
        })
    }

    /// Records that one thread takes `nanos` for the whole loop.
    #[inline]
    pub(super) fn record(self, nanos: f32) {
        let mut entry = Entry {
            key: self.key,
            nanos_per_item: nanos / self.items,
        };
        // The newest goes first, and the others move back until its old place is filled.
        COSTS.with(|costs| {
            for way in &costs[self.set] {
                entry = way.replace(entry);
                if entry.key == self.key {
                    break;
                }
            }
        });
    }
}
