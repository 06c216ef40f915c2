//! No loop is left without its helper, and no two helpers hold one seat.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::thread::{self, JoinHandle};

use crate::board::{Claims, Deal, Wait};
use crate::crew::{Crew, Threads};

// Loom runs all of a model's threads on one real thread, so they share these and it sees none.
thread_local! {
    static HELPERS: RefCell<Vec<JoinHandle<()>>> = const { RefCell::new(Vec::new()) };
    /// Loom reports any visit to a seat that is not ordered after the one before.
    static VISITS: RefCell<Rc<[UnsafeCell<usize>]>> = RefCell::default();
    /// How many more threads loom has room for.
    static THREADS: Cell<usize> = const { Cell::new(0) };
    /// How many more helpers ask for a successor.
    static SUCCESSORS: Cell<usize> = const { Cell::new(0) };
}

/// A new thread for each helper, which looks for work once and leaves.
enum Fresh {}

impl Threads for Fresh {
    fn spawn(crew: Arc<Crew<Self>>) {
        if THREADS.replace(THREADS.get().saturating_sub(1)) == 0 {
            return crew.decline();
        }
        let helper = thread::spawn(|| crew.help());
        HELPERS.with_borrow_mut(|helpers| helpers.push(helper));
    }

    fn serve(crew: &Crew<Self>, seat: usize) -> bool {
        let visits = VISITS.with_borrow(Rc::clone);
        // SAFETY: Loom fails the model before an access that would race.
        visits[seat].with_mut(|visits| unsafe { *visits += 1 });
        crew.board.help(seat, true);
        SUCCESSORS.replace(SUCCESSORS.get().saturating_sub(1)) > 0
    }

    fn current() -> usize {
        loom::thread_local!(static MARK: u8 = 0);
        MARK.with(|mark| std::ptr::from_ref(mark).addr())
    }
}

/// Runs `caller` with a crew that wants all its helpers. `check` then gets the visits to each seat.
fn model(seats: usize, successors: usize, caller: fn(&Arc<Crew<Fresh>>), check: fn(&[usize])) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.check(move || {
        VISITS.set((0..seats).map(|_| UnsafeCell::new(0)).collect());
        THREADS.set(3);
        SUCCESSORS.set(successors);
        let crew = Crew::new(seats);
        crew.want(seats - 1);
        caller(&crew);
        while let Some(helper) = HELPERS.with_borrow_mut(Vec::pop) {
            helper.join().unwrap();
        }
        assert_eq!(crew.staff(), 0);
        // SAFETY: Every helper has been joined.
        let read = |cell: &UnsafeCell<usize>| cell.with(|visits| unsafe { *visits });
        check(&Vec::from_iter(VISITS.take().iter().map(read)));
    });
}

/// The caller never steals here, so without a helper it spins until loom gives up.
#[test]
fn a_loop_that_is_posted_as_its_helper_leaves_gets_another() {
    let caller = |crew: &Arc<Crew<Fresh>>| {
        crew.posted();
        let deal = Deal {
            blocks: 2,
            width: 2,
            grain: 1,
        };
        let body = |claims: Claims<'_>| claims.for_each(drop);
        let linger = || {
            thread::yield_now();
            Wait::Spin
        };
        // SAFETY: Only the model's first thread runs loops, and neither closure unwinds.
        unsafe { (crew.board).run(deal, &body, &mut { body }, || crew.posted(), linger) };
    };
    model(2, 0, caller, |visits| {
        assert!(visits[0] == 0 && visits[1] > 0)
    });
}

#[test]
fn helpers_that_arrive_together_never_share_a_seat() {
    model(3, 0, Crew::posted, |visits| {
        assert!(visits[0] == 0 && visits[1] + visits[2] >= 2)
    });
}

#[test]
fn a_successor_takes_its_place_in_the_staff() {
    model(2, 1, Crew::posted, |visits| assert_eq!(visits, [0, 2]));
}
