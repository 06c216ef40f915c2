//! Lets a thread repeat a choice without asking the tuner.
//!
//! Most dispatches are neither trials nor timed. The tuner grants the thread a number of those,
//! which then cost one look into a small table: no lock, no atomic write and no allocation.

use std::cell::Cell;
use std::ptr;

use granum_tools_api::tuning::size_class;
use granum_tools_api::{Offer, Shape};

/// The table is two-way associative: a holder hashes to a pair, and may use either of its leases.
const PAIRS: usize = 32;
/// The longest lease. It bounds how long a thread keeps a choice that another has changed.
const LONGEST: u32 = 255;

/// A hash of everything that picks a kernel's tuner. Static texts count by their addresses, since a
/// needless miss costs only time. So does a collision: every shape is checked before use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Holder(u64);

impl Holder {
    /// `tool` tells apart the tuning tools of one process.
    #[inline]
    pub(super) fn new<T>(tool: &T, offer: &Offer<'_>) -> Self {
        let (kernel, tunable) = (offer.kernel, offer.tunable);
        let pack = |classes: u64, &extent: &usize| {
            classes << 7 | u64::from(size_class(extent as u64).trailing_zeros())
        };
        let address = |pointer: *const u8| pointer.addr() as u64;
        // Each part has an odd factor of its own, so the multiplications can run in parallel.
        let parts = [
            (tunable.identity, 0x9E37_79B9_7F4A_7C15),
            (kernel.extents.iter().fold(1, pack), 0xBF58_476D_1CE4_E5B9),
            (kernel.label.index() as u64, 0x94D0_49BB_1331_11EB),
            (
                (tunable.threads as u64) << 8 | kernel.kind as u64,
                0xFF51_AFD7_ED55_8CCD,
            ),
            (address(kernel.device.name.as_ptr()), 0xC4CE_B9FE_1A85_EC53),
            (address(tunable.policy.as_ptr()), 0xD6E8_FEB8_6659_FD93),
            (address(ptr::from_ref(tool).cast()), 0xA076_1D64_78BD_642F),
        ];
        let products = parts
            .iter()
            .map(|&(part, factor)| part.wrapping_mul(factor));
        Self(products.fold(0, u64::wrapping_add))
    }

    #[inline]
    fn pair(self) -> usize {
        (self.0 >> (u64::BITS - PAIRS.ilog2())) as usize
    }
}

struct Lease {
    holder: Cell<Holder>,
    /// `None` stands for the default, which may differ from one dispatch to the next.
    shape: Cell<Option<Shape>>,
    granted: Cell<u32>,
    used: Cell<u32>,
}

impl Lease {
    const fn vacant() -> Self {
        Self {
            holder: Cell::new(Holder(0)),
            shape: Cell::new(None),
            granted: Cell::new(0),
            used: Cell::new(0),
        }
    }

    #[inline]
    fn left(&self) -> u32 {
        self.granted.get() - self.used.get()
    }
}

thread_local! {
    // This has no destructor, so it works in an exit handler.
    static TABLE: [[Lease; 2]; PAIRS] = const { [const { [Lease::vacant(), Lease::vacant()] }; PAIRS] };
}

/// Uses one dispatch of the holder's lease, and returns its shape. Otherwise returns how many
/// dispatches ran on the lease, which the tuner has yet to count.
#[inline]
pub(super) fn take(holder: Holder) -> Result<Option<Shape>, u32> {
    TABLE.with(|table| {
        let mut pair = table[holder.pair()].iter();
        let lease = pair
            .find(|lease| lease.holder.get() == holder)
            .ok_or(0_u32)?;
        if lease.left() == 0 {
            return Err(lease.used.get());
        }
        lease.used.update(|used| used + 1);
        Ok(lease.shape.get())
    })
}

/// Lets the holder run `shape` for up to `count` dispatches on this thread.
pub(super) fn grant(holder: Holder, shape: Option<Shape>, count: u32) {
    TABLE.with(|table| {
        let [first, second] = &table[holder.pair()];
        let worth = |lease: &Lease| (lease.holder.get() != holder, lease.left());
        let lease = std::cmp::min_by_key(first, second, |lease| worth(lease));
        lease.holder.set(holder);
        lease.shape.set(shape);
        lease.granted.set(count.min(LONGEST));
        lease.used.set(0);
    });
}
