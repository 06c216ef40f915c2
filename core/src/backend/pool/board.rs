//! The hand-off of a loop from its caller to the helpers. `README.md` beside this file gives the
//! protocol, and `core/tests/handoff/` checks this file under loom.

use std::any::Any;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use super::sync::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Condvar, Mutex, fence};

/// The ranges of blocks that one thread claims, one after another.
pub(super) type Claims<'a> = &'a mut dyn Iterator<Item = Range<u32>>;

/// Runs a helper's claims.
pub(super) type Body<'a> = dyn Fn(Claims<'_>) + Sync + 'a;

/// Where one caller posts its loops. Seat 0 is the caller's, and each helper holds another.
pub(super) struct Board {
    seats: Box<[Seat]>,
    caller_sleeps: AtomicBool,
    bed: Mutex<()>,
    alarm: Condvar,
}

#[derive(Default)]
struct Seat {
    share: CachePadded<Share>,
    /// All the blocks ever finished at this seat. Only its holder writes this.
    finished: CachePadded<AtomicU32>,
}

/// The blocks meant for one seat.
#[derive(Default)]
struct Share {
    /// The unclaimed blocks, as [`pack`] stores them.
    blocks: AtomicU64,
    /// How many to claim at a time.
    grain: AtomicU32,
    /// A [`Posting`], which only a thread that holds a claim may dereference.
    posting: AtomicPtr<()>,
}

/// A loop in progress, on its caller's stack.
struct Posting<'a> {
    body: &'a Body<'a>,
    /// Whether helpers go on to other shares as soon as their own is done.
    steal: bool,
    failed: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// How a loop's blocks are divided among the seats.
#[derive(Clone, Copy, Debug)]
pub(super) struct Deal {
    pub(super) blocks: u32,
    /// The number of seats that get a share.
    pub(super) width: u32,
    /// The number of blocks in a claim.
    pub(super) grain: u32,
}

/// What the caller does while some blocks are unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wait {
    /// Leaves them to their seats, whose threads have the data in cache.
    Spin,
    /// Takes any that are unclaimed.
    Steal,
    /// Takes any that are unclaimed, and then sleeps.
    Sleep,
}

impl Board {
    pub(super) fn new(seats: usize) -> Self {
        Self {
            seats: (0..seats).map(|_| Seat::default()).collect(),
            caller_sleeps: AtomicBool::new(false),
            bed: Mutex::new(()),
            alarm: Condvar::new(),
        }
    }

    /// Gives every block once to `own` here or to `body` on a helper, and resumes the first panic.
    ///
    /// `posted` runs once helpers can see the loop. `linger` runs while the caller waits for
    /// them, and says how it should go on.
    ///
    /// # Safety
    ///
    /// No other `run` may be in progress on this board. `posted` and `linger` must not unwind.
    pub(super) unsafe fn run(
        &self,
        deal: Deal,
        body: &Body<'_>,
        own: &mut dyn FnMut(Claims<'_>),
        posted: impl FnOnce(),
        mut linger: impl FnMut() -> Wait,
    ) {
        let posting = Posting {
            body,
            steal: deal.grain < deal.blocks.div_ceil(deal.width),
            failed: AtomicBool::new(false),
            panic: Mutex::new(None),
        };
        let goal = self.finished().wrapping_add(deal.blocks);
        let boundary = |seat: u64| (u64::from(deal.blocks) * seat).div_ceil(deal.width.into());
        for (number, seat) in (0..).zip(&self.seats[..deal.width as usize]) {
            let share = &seat.share;
            share
                .posting
                .store(ptr::from_ref(&posting) as *mut (), Relaxed);
            share.grain.store(deal.grain, Relaxed);
            let blocks = boundary(number) as u32..boundary(number + 1) as u32;
            share.blocks.store(pack(blocks), Release);
        }
        posted();
        let mut wait = Wait::Steal;
        if !posting.steal {
            self.work(0, false, |_, claims| own(claims));
            wait = Wait::Spin;
        }
        let mut all_claimed = false;
        loop {
            if wait != Wait::Spin && !all_claimed {
                while self.work(0, true, |_, claims| own(claims)) {}
                all_claimed = true;
            }
            if wait == Wait::Sleep {
                self.sleep_until(goal);
            }
            if self.finished() == goal {
                break;
            }
            wait = linger();
        }
        if posting.failed.load(Relaxed) {
            let panic = posting
                .panic
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take();
            panic::resume_unwind(panic.expect("a failed posting holds its panic"));
        }
    }

    /// Runs blocks from `seat`'s share or, with `steal`, from any. Returns false if there were
    /// none. One thread at a time may help at a seat.
    #[inline]
    pub(super) fn help(&self, seat: usize, steal: bool) -> bool {
        let helped = self.work(seat, steal, |body, claims| body(claims));
        if helped {
            // Pairs with the fence in `sleep_until`: the caller sees the count, or we see it sleep.
            fence(SeqCst);
            if self.caller_sleeps.load(Relaxed) {
                drop(self.bed.lock());
                self.alarm.notify_one();
            }
        }
        helped
    }

    #[inline]
    fn work(&self, seat: usize, steal: bool, run: impl FnOnce(&Body<'_>, Claims<'_>)) -> bool {
        let Some((share, first)) = self.claim(seat, steal) else {
            return false;
        };
        // SAFETY: The claim acquired this pointer from the `run` that posted the blocks, and that
        // call cannot return until they are counted as finished below.
        let posting = unsafe { &*share.posting.load(Relaxed).cast::<Posting<'_>>() };
        // Until then no other loop can be posted, so later claims belong to this posting too.
        let more = std::iter::from_fn(|| Some(self.claim(seat, posting.steal)?.1));
        let mut claimed = first.end - first.start;
        let more = more.inspect(|blocks| claimed += blocks.end - blocks.start);
        let mut claims = [first]
            .into_iter()
            .chain(more)
            .filter(|_| !posting.failed.load(Relaxed));
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| run(posting.body, &mut claims)))
        {
            posting.fail(panic);
        }

        let finished = &self.seats[seat].finished;
        finished.store(finished.load(Relaxed).wrapping_add(claimed), Release);
        true
    }

    /// Whether any block is unclaimed.
    pub(super) fn has_work(&self) -> bool {
        let unclaimed = |seat: &Seat| unpack(seat.share.blocks.load(Relaxed));
        self.seats.iter().any(|seat| !unclaimed(seat).is_empty())
    }

    /// Takes from the front of `seat`'s share, or else from the back of another's.
    #[inline]
    fn claim(&self, seat: usize, steal: bool) -> Option<(&Share, Range<u32>)> {
        let (before, after) = self.seats.split_at(seat);
        let candidates = if steal { self.seats.len() } else { 1 };
        let mut shares = after.iter().chain(before).take(candidates).enumerate();
        shares.find_map(|(turn, seat)| Some((&*seat.share, seat.share.claim(turn == 0)?)))
    }

    fn finished(&self) -> u32 {
        let counts = self.seats.iter().map(|seat| seat.finished.load(Acquire));
        counts.fold(0, u32::wrapping_add)
    }

    #[cold]
    fn sleep_until(&self, goal: u32) {
        let mut bed = self.bed.lock().unwrap_or_else(PoisonError::into_inner);
        self.caller_sleeps.store(true, Relaxed);
        fence(SeqCst);
        while self.finished() != goal {
            bed = self.alarm.wait(bed).unwrap_or_else(PoisonError::into_inner);
        }
        self.caller_sleeps.store(false, Relaxed);
    }
}

impl Share {
    #[inline]
    fn claim(&self, from_front: bool) -> Option<Range<u32>> {
        let mut packed = self.blocks.load(Relaxed);
        loop {
            let Range { start, end } = unpack(packed);
            if start == end {
                return None;
            }
            // A stale grain, from an earlier loop, only changes how much is claimed.
            let len = self.grain.load(Relaxed).clamp(1, end - start);
            let (claim, rest) = if from_front {
                (start..start + len, start + len..end)
            } else {
                (end - len..end, start..end - len)
            };
            match (self.blocks).compare_exchange(packed, pack(rest), Acquire, Relaxed) {
                Ok(_) => return Some(claim),
                Err(now) => packed = now,
            }
        }
    }
}

impl Posting<'_> {
    /// Keeps the first panic for the caller, and has the remaining blocks skipped.
    #[cold]
    fn fail(&self, panic: Box<dyn Any + Send>) {
        self.failed.store(true, Relaxed);
        let mut first = self.panic.lock().unwrap_or_else(PoisonError::into_inner);
        if first.is_none() {
            *first = Some(panic);
        } else {
            // Dropping a payload can panic, and the claims must still be counted.
            std::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(panic))));
        }
    }
}

fn pack(blocks: Range<u32>) -> u64 {
    u64::from(blocks.start) << 32 | u64::from(blocks.end)
}

fn unpack(packed: u64) -> Range<u32> {
    (packed >> 32) as u32..packed as u32
}
