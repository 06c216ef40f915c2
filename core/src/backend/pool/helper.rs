//! A helper as a rayon job: where it may run, and when it leaves.

use std::cell::Cell;
use std::sync::Arc;
use std::{hint, mem, ptr, thread};

use granum_tools_api::{Span, Time};

use super::crew::{Crew, Threads};

/// A helper leaves once it has had nothing to do for this many nanoseconds.
pub(super) const LINGER: u64 = 100_000;
/// A helper leaves after at most this many nanoseconds, since it may hold up a user's `join`. All
/// leave together, so that their successors wake one sleeping thread once, and not once each.
const TENURE: u64 = 1_000_000;
/// The nanoseconds between two yields of an idle thread.
const PATIENCE: u64 = 40_000;
/// Other threads wait this many nanoseconds before they steal from a seat's share.
pub(super) const GRACE: u64 = 12_000;
/// Polls between two readings of the clock.
const POLLS: u32 = 64;

thread_local!(static ROLE: Cell<Role> = const { Cell::new(Role::Free) });

/// What a thread is doing lower on its stack when rayon starts a job on it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Free,
    /// Running a block, which a helper started here would delay.
    Working,
    /// An idle helper that is letting rayon run a job.
    Yielding,
}

impl Role {
    pub(super) fn during<T>(self, work: impl FnOnce() -> T) -> T {
        crate::scoped::with_value(&ROLE, self, work)
    }
}

/// The threads of the current rayon pool.
pub(super) enum Rayon {}

impl Threads for Rayon {
    fn spawn(crew: Arc<Crew<Self>>) {
        rayon::spawn(move || match ROLE.get() {
            Role::Free if crew.caller != Self::current() => Role::Working.during(|| crew.help()),
            // The helper that yielded leaves now that a job ran, so spawn again to replace it.
            Role::Yielding => Self::spawn(crew),
            Role::Free | Role::Working => crew.decline(),
        });
    }

    fn serve(crew: &Crew<Self>, seat: usize) -> bool {
        let rayon_ran_a_job =
            || Role::Yielding.during(rayon::yield_now) == Some(rayon::Yield::Executed);
        let term = Time::now().nanos() / TENURE;
        let mut idle = Idle::default();
        let mut steal = false;
        loop {
            if crew.board.help(seat, steal) {
                if Time::now().nanos() / TENURE != term {
                    let is_wanted = !crew.has_too_many();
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
            // Steal only work that the previous check saw too: its seat has had time to claim it.
            let has_work = crew.board.has_work();
            steal = mem::replace(&mut idle.saw_work, has_work) && has_work;
            if !has_work && idle.should_yield() {
                if idle.nanos > LINGER || rayon_ran_a_job() {
                    return false;
                }
                thread::yield_now();
            }
        }
    }

    fn current() -> usize {
        ROLE.with(|role| ptr::from_ref(role).addr())
    }
}

/// How long a polling thread has had nothing to do.
#[derive(Default)]
pub(super) struct Idle {
    polls: u32,
    since: Option<Time>,
    pub(super) nanos: u64,
    yielded_at: u64,
    saw_work: bool,
}

impl Idle {
    /// Counts a poll. Now and then it reads the clock, and gives the nanoseconds so far.
    #[inline]
    pub(super) fn poll(&mut self) -> Option<u64> {
        self.polls = self.polls.wrapping_add(1);
        self.polls.is_multiple_of(POLLS).then(|| {
            self.nanos = Span::since(*self.since.get_or_insert_with(Time::now)).nanos();
            self.nanos
        })
    }

    pub(super) fn should_yield(&mut self) -> bool {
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
