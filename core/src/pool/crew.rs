//! The helpers that one caller borrows from its rayon pool, and when they come and go.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, fence};
use std::{hint, mem, ptr, thread};

use granum_tools_api::{Span, Time};

use super::board::{Board, Body, Claims, Deal, Wait};

/// A helper leaves once it has had nothing to do for this many nanoseconds.
const LINGER: u64 = 100_000;
/// A helper leaves after at most this many nanoseconds, since a user's `join` may be under it. All
/// leave together, so that their successors wake one sleeping thread once, and not once each.
const TENURE: u64 = 1_000_000;
/// An idle thread lets others run after this many nanoseconds, and again as often.
const PATIENCE: u64 = 40_000;
/// A share is left to its own seat for this many nanoseconds.
const GRACE: u64 = 12_000;
/// A loop shorter than this many nanoseconds ends before a sleeping helper could join it.
const WAKE_UP: u64 = 25_000;
/// Polls between two readings of the clock.
const POLLS: u32 = 64;

thread_local! {
    /// This thread's crews that have no loop. A dispatch inside a kernel takes another.
    static CREWS: RefCell<Vec<Lead>> = const { RefCell::new(Vec::new()) };
    static ROLE: Cell<Role> = const { Cell::new(Role::Free) };
}

/// What a thread is doing beneath the rayon job that it is about to start.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Free,
    /// Inside a block, which a helper on top would hold up.
    Working,
    /// An idle helper that is letting rayon run a job.
    Yielding,
}

impl Role {
    fn during<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Role);
        impl Drop for Restore {
            fn drop(&mut self) {
                ROLE.set(self.0);
            }
        }
        let _restore = Restore(ROLE.replace(self));
        work()
    }
}

struct Crew {
    board: Board,
    seats: Box<[Seat]>,
    /// The helpers that hold a seat or have been asked for.
    staff: AtomicUsize,
    /// The helpers that the latest loop can use.
    wanted: AtomicUsize,
    /// Tells the caller's thread from others.
    caller: usize,
}

struct Seat {
    taken: AtomicBool,
    /// The thread that last held it, and so may have its data in cache.
    holder: AtomicUsize,
}

/// The caller's exclusive handle on a crew.
pub(super) struct Lead {
    crew: Arc<Crew>,
    last_short_loop: Time,
}

impl Lead {
    /// Lends `work` a crew for a pool of `threads`.
    pub(super) fn with<T>(threads: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        // A thread that is ending may have lost its crews, and then makes one for each loop.
        let kept = CREWS
            .try_with(|crews| crews.borrow_mut().pop())
            .ok()
            .flatten();
        let kept = kept.filter(|lead| lead.crew.seats.len() == threads);
        let mut lead = kept.unwrap_or_else(|| Self::new(threads));
        let result = work(&mut lead);
        _ = CREWS.try_with(|crews| crews.borrow_mut().push(lead));
        result
    }

    fn new(threads: usize) -> Self {
        let seat = |number| Seat {
            taken: AtomicBool::new(number == 0),
            holder: AtomicUsize::new(0),
        };
        let crew = Crew {
            board: Board::new(threads),
            seats: (0..threads).map(seat).collect(),
            staff: AtomicUsize::new(0),
            wanted: AtomicUsize::new(0),
            caller: this_thread(),
        };
        Self {
            crew: Arc::new(crew),
            last_short_loop: Time::default(),
        }
    }

    /// Whether helpers would shorten a loop of `nanos`. Sleeping ones are woken for a short loop
    /// only if it follows another closely, since they will then still be there for the next.
    pub(super) fn is_worth_calling(&mut self, nanos: u64) -> bool {
        if nanos >= WAKE_UP || self.crew.staff.load(Relaxed) > 0 {
            return true;
        }
        let gap = Span::since(self.last_short_loop);
        self.last_short_loop = gap.end;
        gap.nanos() < LINGER
    }

    /// Gives every block once to `own` here, or to `body` on whatever helpers turn up.
    pub(super) fn run(&mut self, deal: Deal, body: &Body<'_>, own: &mut dyn FnMut(Claims<'_>)) {
        let crew = &self.crew;
        let wanted = deal.width as usize - 1;
        if crew.wanted.load(Relaxed) != wanted {
            crew.wanted.store(wanted, Relaxed);
        }
        let posted = || {
            // Pairs with the fence in `leave`: this sees the vacancy, or the leaver sees the loop.
            fence(SeqCst);
            crew.recruit();
        };
        let mut idle = Idle::default();
        let linger = || {
            hint::spin_loop();
            if idle.poll().is_some() && idle.should_yield() {
                thread::yield_now();
            }
            match idle.nanos {
                ..GRACE => Wait::Spin,
                GRACE..LINGER => Wait::Steal,
                LINGER.. => Wait::Sleep,
            }
        };
        // SAFETY: Only the lead runs loops on its board, and it is borrowed exclusively. Neither
        // closure unwinds: rayon's pool is running, since it told us its size.
        Role::Working.during(|| unsafe { crew.board.run(deal, body, own, posted, linger) });
    }
}

impl Crew {
    /// Asks rayon for up to two missing helpers. Each asks for two more when it arrives, so the
    /// caller does not pay for every wake-up.
    fn recruit(self: &Arc<Self>) {
        let wanted = self.wanted.load(Relaxed);
        let hire = |staff| (staff < wanted).then_some(staff + 1);
        for _ in 0..2 {
            if self.staff.fetch_update(Relaxed, Relaxed, hire).is_err() {
                return;
            }
            Arc::clone(self).spawn_helper();
        }
    }

    fn spawn_helper(self: Arc<Self>) {
        rayon::spawn(move || match ROLE.get() {
            Role::Free if self.caller != this_thread() => self.help(),
            // The idle helper beneath leaves now that a job ran, and this one can take its place.
            Role::Yielding => self.spawn_helper(),
            Role::Free | Role::Working => _ = self.staff.fetch_sub(1, Relaxed),
        });
    }

    fn help(self: Arc<Self>) {
        let seat = self.take_seat();
        self.recruit();
        let busy = Role::Working.during(|| self.serve(seat));
        self.seats[seat].taken.store(false, Release);
        if busy {
            self.spawn_helper();
        } else {
            self.leave();
        }
    }

    /// A free seat: the one that this thread last held if that has a share, or else the lowest. There always is one, since
    /// the staff is smaller than the number of seats.
    fn take_seat(&self) -> usize {
        let me = this_thread();
        let mine = (self.seats.iter()).position(|seat| seat.holder.load(Relaxed) == me);
        let mine = mine.filter(|&seat| seat <= self.wanted.load(Relaxed));
        let mut candidates = mine.into_iter().chain((1..self.seats.len()).cycle());
        let take = |&number: &usize| {
            let taken = &self.seats[number].taken;
            !taken.load(Relaxed) && !taken.swap(true, Acquire)
        };
        let seat = candidates.find(take).expect("the search goes round");
        self.seats[seat].holder.store(me, Relaxed);
        seat
    }

    /// Works at `seat` until it is time to leave. Returns whether it needs a successor.
    fn serve(&self, seat: usize) -> bool {
        let rayon_ran_a_job =
            || Role::Yielding.during(rayon::yield_now) == Some(rayon::Yield::Executed);
        let term = Time::now().nanos() / TENURE;
        let mut idle = Idle::default();
        let mut steal = false;
        loop {
            if self.board.help(seat, steal) {
                if Time::now().nanos() / TENURE != term {
                    let is_wanted = self.staff.load(Relaxed) <= self.wanted.load(Relaxed);
                    return is_wanted && !rayon_ran_a_job();
                }
                (idle, steal) = (Idle::default(), false);
                continue;
            }
            hint::spin_loop();
            steal = false;
            if idle.poll().is_none_or(|nanos| nanos < GRACE) {
                continue;
            }
            // Work that was there at the last look too has had time to be claimed by its seat.
            let has_work = self.board.has_work();
            steal = mem::replace(&mut idle.saw_work, has_work) && has_work;
            if !has_work && idle.should_yield() {
                if idle.nanos > LINGER || rayon_ran_a_job() {
                    return false;
                }
                thread::yield_now();
            }
        }
    }

    fn leave(self: &Arc<Self>) {
        self.staff.fetch_sub(1, Relaxed);
        fence(SeqCst);
        if self.board.has_work() {
            self.recruit();
        }
    }
}

/// How long a polling thread has had nothing to do.
#[derive(Default)]
struct Idle {
    polls: u32,
    since: Option<Time>,
    nanos: u64,
    yielded_at: u64,
    saw_work: bool,
}

impl Idle {
    /// Counts a poll. Now and then it reads the clock, and gives the nanoseconds so far.
    #[inline]
    fn poll(&mut self) -> Option<u64> {
        self.polls = self.polls.wrapping_add(1);
        self.polls.is_multiple_of(POLLS).then(|| {
            self.nanos = Span::since(*self.since.get_or_insert_with(Time::now)).nanos();
            self.nanos
        })
    }

    fn should_yield(&mut self) -> bool {
        let due = self.nanos - self.yielded_at.min(self.nanos) >= PATIENCE;
        if due {
            self.yielded_at = self.nanos;
        }
        due
    }
}

/// Whether this thread is running a block of a loop that was handed out.
#[inline]
pub(super) fn is_inside_block() -> bool {
    ROLE.get() == Role::Working
}

/// A number that no other live thread has.
fn this_thread() -> usize {
    ROLE.with(|role| ptr::from_ref(role).addr())
}
