//! The helpers of one caller: how many there are, and which seat each holds. `core/tests/handoff/`
//! checks this file under loom.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::board::Board;
use super::sync::{AtomicBool, AtomicUsize, fence, spin_loop};

/// The threads that helpers run on.
pub(super) trait Threads: Sized {
    /// Has some thread call [`Crew::help`] or [`Crew::decline`].
    fn spawn(crew: Arc<Crew<Self>>);

    /// Works at `seat` until it is time to leave. Returns whether the helper needs a successor.
    fn serve(crew: &Crew<Self>, seat: usize) -> bool;

    /// A number above 0 that no other live thread has.
    fn current() -> usize;
}

/// A board, and the helpers that take its seats.
pub(super) struct Crew<T> {
    pub(super) board: Board,
    seats: Box<[Seat]>,
    /// The helpers that hold a seat or have been asked for.
    staff: AtomicUsize,
    /// The helpers that the latest loop can use.
    wanted: AtomicUsize,
    pub(super) caller: usize,
    threads: PhantomData<fn(T)>,
}

struct Seat {
    taken: AtomicBool,
    /// The thread that last held it, and so may have its data in cache.
    holder: AtomicUsize,
}

impl<T: Threads> Crew<T> {
    /// A crew with no helpers yet, and the calling thread at seat 0.
    pub(super) fn new(seats: usize) -> Arc<Self> {
        let seat = |number| Seat {
            taken: AtomicBool::new(number == 0),
            holder: AtomicUsize::new(0),
        };
        Arc::new(Self {
            board: Board::new(seats),
            seats: (0..seats).map(seat).collect(),
            staff: AtomicUsize::new(0),
            wanted: AtomicUsize::new(0),
            caller: T::current(),
            threads: PhantomData,
        })
    }

    pub(super) fn seats(&self) -> usize {
        self.seats.len()
    }

    pub(super) fn staff(&self) -> usize {
        self.staff.load(Relaxed)
    }

    pub(super) fn has_too_many(&self) -> bool {
        self.staff() > self.wanted.load(Relaxed)
    }

    /// Sets how many helpers the caller's next loop can use, which must be fewer than the seats.
    pub(super) fn want(&self, helpers: usize) {
        if self.wanted.load(Relaxed) != helpers {
            self.wanted.store(helpers, Relaxed);
        }
    }

    /// Asks for any missing helpers, once the caller has posted a loop.
    pub(super) fn posted(self: &Arc<Self>) {
        // Pairs with the fence in `leave`: we see that a helper left, or it sees the loop.
        fence(SeqCst);
        self.recruit();
    }

    /// Asks for up to two missing helpers. Each asks for two more when it arrives, so the
    /// caller does not pay for every wake-up.
    fn recruit(self: &Arc<Self>) {
        let wanted = self.wanted.load(Relaxed);
        let hire = |staff| (staff < wanted).then_some(staff + 1);
        for _ in 0..2 {
            if self.staff.fetch_update(Relaxed, Relaxed, hire).is_err() {
                return;
            }
            T::spawn(Arc::clone(self));
        }
    }

    /// Cancels a request for a helper, whose job started on a thread where it cannot work.
    pub(super) fn decline(&self) {
        self.staff.fetch_sub(1, Relaxed);
    }

    /// Runs a helper: takes a seat, works there, and then leaves or spawns a successor.
    pub(super) fn help(self: Arc<Self>) {
        let seat = self.take_seat();
        self.recruit();
        let needs_successor = T::serve(&self, seat);
        self.seats[seat].taken.store(false, Release);
        if needs_successor {
            T::spawn(self);
        } else {
            self.leave();
        }
    }

    /// A free seat: the one that this thread last held if that has a share, or else the lowest.
    /// There always is one, since there are fewer helpers than seats.
    fn take_seat(&self) -> usize {
        let me = T::current();
        let mine = (self.seats.iter()).position(|seat| seat.holder.load(Relaxed) == me);
        let mine = mine.filter(|&seat| seat <= self.wanted.load(Relaxed));
        let take = |&number: &usize| {
            let taken = &self.seats[number].taken;
            !taken.load(Relaxed) && !taken.swap(true, Acquire)
        };
        let seat = loop {
            match mine.into_iter().chain(1..self.seats.len()).find(take) {
                Some(seat) => break seat,
                None => spin_loop(),
            }
        };
        self.seats[seat].holder.store(me, Relaxed);
        seat
    }

    fn leave(self: &Arc<Self>) {
        self.staff.fetch_sub(1, Relaxed);
        fence(SeqCst);
        if self.board.has_work() {
            self.recruit();
        }
    }
}
