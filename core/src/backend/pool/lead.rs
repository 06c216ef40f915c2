//! The caller's side of a loop that is handed out.

use std::cell::RefCell;
use std::sync::Arc;
use std::{hint, thread};

use granum_tools_api::{Span, Time};

use super::board::{Body, Claims, Deal, Wait};
use super::crew::Crew;
use super::helper::{GRACE, Idle, LINGER, Rayon, Role};

/// A loop shorter than this many nanoseconds ends before a sleeping helper could join it.
const WAKE_UP: u64 = 25_000;

thread_local! {
    /// This thread's crews that have no loop. A dispatch inside a kernel takes another.
    static CREWS: RefCell<Vec<Lead>> = const { RefCell::new(Vec::new()) };
}

/// The caller's exclusive handle on a crew.
pub(super) struct Lead {
    crew: Arc<Crew<Rayon>>,
    last_short_loop: Time,
}

impl Lead {
    /// Lends `work` a crew for a pool of `threads`.
    pub(super) fn with<T>(threads: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        // A thread that is ending may have dropped `CREWS`, and then makes a crew for each loop.
        let kept = CREWS
            .try_with(|crews| crews.borrow_mut().pop())
            .ok()
            .flatten();
        let kept = kept.filter(|lead| lead.crew.seats() == threads);
        let mut lead = kept.unwrap_or_else(|| Self::new(threads));
        let result = work(&mut lead);
        _ = CREWS.try_with(|crews| crews.borrow_mut().push(lead));
        result
    }

    fn new(threads: usize) -> Self {
        Self {
            crew: Crew::new(threads),
            last_short_loop: Time::default(),
        }
    }

    /// Whether helpers would shorten a loop of `nanos`. Sleeping ones are woken for a short loop
    /// only if it follows another closely, since they will then still be there for the next.
    pub(super) fn is_worth_calling(&mut self, nanos: u64) -> bool {
        if nanos >= WAKE_UP || self.crew.staff() > 0 {
            return true;
        }
        let gap = Span::since(self.last_short_loop);
        self.last_short_loop = gap.end;
        gap.nanos() < LINGER
    }

    /// Gives every block once to `own` here, or to `body` on any helpers that arrive in time.
    pub(super) fn run(&mut self, deal: Deal, body: &Body<'_>, own: &mut dyn FnMut(Claims<'_>)) {
        let crew = &self.crew;
        crew.want(deal.width as usize - 1);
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
        // SAFETY: Only this `Lead` runs loops on its board, and it is borrowed exclusively. Neither
        // closure unwinds: rayon's pool is running, since it told us its size.
        Role::Working
            .during(|| unsafe { crew.board.run(deal, body, own, || crew.posted(), linger) });
    }
}
