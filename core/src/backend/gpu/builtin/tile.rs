//! The tile of keys that one workgroup of a sort ranks, chosen to fit the device.

use crate::backend::gpu::context::Gpu;
use crate::backend::gpu::limit::Limit;
use crate::backend::gpu::subgroups;
use crate::backend::gpu::tiling::max_threads;
use crate::error::Result;

/// How the threads of a row learn which of them hold the same digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ranking {
    /// A row is part of a subgroup, and takes a ballot on each bit.
    Ballots,
    /// Each thread sets its bit of a word in workgroup memory.
    InMemory,
}

/// Rows of threads, each of which holds some keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tile {
    pub(super) ranking: Ranking,
    pub(super) digit_bits: u32,
    pub(super) rows: u32,
    /// The threads in a row.
    pub(super) lanes: u32,
    /// The keys of a thread.
    pub(super) items: u32,
    /// The most threads that a subgroup may have.
    pub(super) largest_subgroup: u32,
}

impl Tile {
    /// The best tile that `gpu` has room for, when each key takes `item_words` of workgroup memory.
    pub(super) fn choose(gpu: Gpu, item_words: u32) -> Result<Self> {
        let (context, device) = (gpu.context(), &gpu.context().device);
        let (ranking, lanes) = match context.subgroup() {
            // Shorter rows would spend most of their time and memory on their tallies.
            Some(size @ 8..) if subgroups::can_order_lanes(device, false) => {
                (Ranking::Ballots, size.min(32))
            }
            _ => (Ranking::InMemory, 16),
        };
        let tile = |(digit_bits, rows, items)| Self {
            ranking,
            digit_bits,
            rows,
            lanes,
            items,
            largest_subgroup: device.info.subgroup_max_size,
        };
        let limit = device.limits.max_compute_workgroup_storage_size;
        let suits = |tile: &Self| {
            // A software driver takes longer to compile more items than they save.
            (tile.items <= 4 || !device.is_software())
                && tile.threads() <= max_threads(&device.limits)
                && tile.bytes(item_words) <= limit
                // The counts then fit in a view whenever the keys do.
                && tile.len() >= 2 * tile.digits()
        };
        let least = Self {
            lanes: lanes.min(max_threads(&device.limits)),
            ..tile((4, 1, 8))
        };
        let sizes = [
            // On an H100, more rows or more keys for a thread are slower.
            (8, 4, 16),
            (8, 8, 8),
            (8, 16, 4),
            (8, 8, 4),
            (4, 8, 4),
            (4, 2, 4),
        ];
        match sizes.map(tile).into_iter().find(suits) {
            Some(tile) => Ok(tile),
            None => Limit::SORT_TILE
                .check(least.bytes(item_words).into(), limit.into())
                .map(|()| least),
        }
    }

    pub(super) fn threads(self) -> u32 {
        self.rows * self.lanes
    }

    /// The number of its keys.
    pub(super) fn len(self) -> u32 {
        self.threads() * self.items
    }

    /// The number of different digits.
    pub(super) fn digits(self) -> u32 {
        1 << self.digit_bits
    }

    /// The workgroup memory of `scatter.wgsl`, which needs the most. wgpu pads each array to 16.
    fn bytes(self, item_words: u32) -> u32 {
        let arrays = [
            self.len() * item_words,
            self.rows * self.digits(),
            self.digits(),
            2 * self.threads(),
        ];
        arrays
            .map(|words| (4 * words).next_multiple_of(16))
            .iter()
            .sum()
    }
}
