//! Lets a thread repeat a choice without asking the tuner.
//!
//! Most dispatches are neither trials nor timed. The tuner grants the thread a number of those,
//! which then cost one look into a small table: no lock, no atomic write and no allocation.

use std::cell::Cell;
use std::ptr;

use granum_tools_api::tuning::size_class;
use granum_tools_api::{KernelKind, Offer, Shape};

/// A holder may have either lease of one pair.
const PAIRS: usize = 32;
/// The longest lease. It bounds how long a thread keeps a choice that another has changed.
const LONGEST: u32 = 255;

/// Everything that picks a kernel's tuner. Static texts are compared by address: a false
/// difference costs only time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Holder {
    label: usize,
    identity: u64,
    classes: u64,
    threads: usize,
    device: usize,
    policy: usize,
    tool: usize,
    kind: KernelKind,
}

impl Holder {
    /// `tool` tells apart the tuning tools of one process.
    #[inline]
    pub(super) fn new<T>(tool: &T, offer: &Offer<'_>) -> Self {
        let kernel = offer.kernel;
        let pack = |classes: u64, &extent: &usize| {
            classes << 7 | u64::from(size_class(extent as u64).trailing_zeros())
        };
        Self {
            label: kernel.label.index(),
            identity: offer.tunable.identity,
            classes: kernel.extents.iter().fold(1, pack),
            threads: offer.tunable.threads,
            device: kernel.device.name.as_ptr().addr(),
            policy: offer.tunable.policy.as_ptr().addr(),
            tool: ptr::from_ref(tool).addr(),
            kind: kernel.kind,
        }
    }

    #[inline]
    fn pair(&self) -> usize {
        let spread = (self.identity ^ self.classes).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        self.label.wrapping_add(spread as usize) % PAIRS
    }
}

struct Lease {
    holder: Cell<Option<Holder>>,
    /// `None` stands for the default, which may differ from one dispatch to the next.
    shape: Cell<Option<Shape>>,
    granted: Cell<u32>,
    used: Cell<u32>,
}

impl Lease {
    const fn vacant() -> Self {
        Self {
            holder: Cell::new(None),
            shape: Cell::new(None),
            granted: Cell::new(0),
            used: Cell::new(0),
        }
    }

    #[inline]
    fn is_held_by(&self, holder: &Holder) -> bool {
        self.holder.get().as_ref() == Some(holder)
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
/// dispatches the tuner has not heard of.
#[inline]
pub(super) fn take(holder: &Holder) -> Result<Option<Shape>, u32> {
    TABLE.with(|table| {
        let mut pair = table[holder.pair()].iter();
        let lease = pair.find(|lease| lease.is_held_by(holder)).ok_or(0_u32)?;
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
        let worth = |lease: &Lease| (!lease.is_held_by(&holder), lease.left());
        let lease = std::cmp::min_by_key(first, second, |lease| worth(lease));
        lease.holder.set(Some(holder));
        lease.shape.set(shape);
        lease.granted.set(count.min(LONGEST));
        lease.used.set(0);
    });
}
