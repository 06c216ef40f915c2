//! Each block of a loop runs once, and the caller sees what it wrote.

use std::panic::{self, AssertUnwindSafe};

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::thread;

use crate::board::{Board, Claims, Deal, Wait};

/// A counter for each block. Loom reports any access that is not ordered after the last write.
struct Counts(Vec<UnsafeCell<u32>>);

// SAFETY: Loom checks every access.
unsafe impl Sync for Counts {}

impl Counts {
    fn new(blocks: u32) -> Self {
        Self((0..blocks).map(|_| UnsafeCell::new(0)).collect())
    }

    fn visit(&self, claims: Claims<'_>) {
        for block in claims.flatten() {
            // SAFETY: Loom checks it.
            self.0[block as usize].with_mut(|count| unsafe { *count += 1 });
        }
    }

    fn read(&self) -> Vec<u32> {
        // SAFETY: Loom checks it.
        let read = |cell: &UnsafeCell<u32>| cell.with(|count| unsafe { *count });
        self.0.iter().map(read).collect()
    }
}

/// Runs `caller` beside `helpers` threads, each of which looks for work once.
fn model(helpers: usize, preemptions: usize, caller: fn(&Board)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let board = Arc::new(Board::new(helpers + 1));
        let spawn = |seat| {
            let board = board.clone();
            thread::spawn(move || _ = board.help(seat, true))
        };
        let helpers: Vec<_> = (1..=helpers).map(spawn).collect();
        caller(&board);
        helpers
            .into_iter()
            .for_each(|helper| helper.join().unwrap());
    });
}

/// Runs one loop, in which the caller sleeps as soon as it has to wait. A lost wake-up is then a
/// deadlock, which loom reports.
fn run(board: &Board, [blocks, width, grain]: [u32; 3], body: &(dyn Fn(Claims<'_>) + Sync)) {
    let deal = Deal {
        blocks,
        width,
        grain,
    };
    // SAFETY: Only the model's first thread runs loops.
    unsafe {
        board.run(
            deal,
            body,
            &mut |claims| body(claims),
            || (),
            || Wait::Sleep,
        )
    };
}

fn runs_each_block_once(board: &Board, deal: [u32; 3]) {
    let counts = Counts::new(deal[0]);
    run(board, deal, &|claims| counts.visit(claims));
    assert_eq!(counts.read(), vec![1; deal[0] as usize]);
}

#[test]
fn each_block_runs_once_and_its_writes_reach_the_caller() {
    model(1, 2, |board| runs_each_block_once(board, [4, 2, 1]));
}

#[test]
fn two_helpers_compete_for_one_share() {
    model(2, 2, |board| runs_each_block_once(board, [2, 1, 1]));
}

#[test]
fn a_late_helper_joins_the_next_loop_and_not_the_last() {
    model(1, 3, |board| {
        runs_each_block_once(board, [1, 1, 1]);
        runs_each_block_once(board, [1, 1, 1]);
    });
}

#[test]
fn a_panic_reaches_the_caller_and_leaves_the_board_clear() {
    model(1, 2, |board| {
        let body = |claims: Claims<'_>| {
            if claims.flatten().any(|block| block == 1) {
                panic::resume_unwind(Box::new("block 1"));
            }
        };
        let panic = panic::catch_unwind(AssertUnwindSafe(|| run(board, [3, 2, 1], &body)));
        assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"block 1"));
        assert!(!board.has_work());
        runs_each_block_once(board, [1, 1, 1]);
    });
}
