//! How loops share a rayon pool with each other and with the program.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use granum::Prefix;
use granum::prelude::*;
use rayon::prelude::*;

use crate::{ends, pool};

fn gauss(n: usize) -> usize {
    n * (n - 1) / 2
}

fn sum(n: usize) -> usize {
    parallel_reduce("sum", n, Sum, each_index(|i: usize| i))
}

/// The items wait for each other, so the loop ends only if each has a thread of its own.
#[test]
fn a_few_long_items_use_every_thread() {
    ends(|| {
        pool(8).install(|| {
            let all = Barrier::new(8);
            parallel_for("for", 8, each_index(|_: usize| _ = all.wait()));
            let leaders = each_index(|_: usize| usize::from(all.wait().is_leader()));
            assert_eq!(parallel_reduce("reduce", 8, Sum, leaders), 1);
            parallel_for("tiles", [2, 4], each_index(|_: [usize; 2]| _ = all.wait()));
            let members =
                each_index(|team: Team| team.members().for_each((), |_, ()| _ = all.wait()));
            parallel_for("team", Teams::new(1).size(8), members);
        });
    });
}

#[test]
fn a_loop_that_was_short_spreads_when_it_becomes_long() {
    let threads_used = |pause| {
        let threads = Mutex::new(HashSet::new());
        parallel_for(
            "loop",
            16,
            each_index(|_: usize| {
                if pause {
                    threads.lock().unwrap().insert(thread::current().id());
                    thread::sleep(Duration::from_millis(100));
                }
            }),
        );
        threads.into_inner().unwrap().len()
    };
    pool(4).install(|| {
        (0..100).for_each(|_| _ = threads_used(false));
        // A loop that is expected to be short gets no more threads than there are cores.
        let cores = thread::available_parallelism().unwrap().get();
        assert!(threads_used(true) >= cores.min(4));
    });
}

#[test]
fn a_busy_pool_does_not_block_the_caller() {
    ends(|| {
        let (pool, busy, done) = (pool(2), Barrier::new(2), Barrier::new(2));
        let occupy = || [&busy, &done].map(Barrier::wait);
        let dispatch = || (busy.wait(), sum(100_000), done.wait()).1;
        assert_eq!(pool.join(dispatch, occupy).0, gauss(100_000));
    });
}

#[test]
fn many_threads_dispatch_at_once() {
    thread::scope(|scope| {
        for n in 1..=8 {
            scope.spawn(move || {
                (0..50).for_each(|k| assert_eq!(sum(500 * n + k), gauss(500 * n + k)))
            });
        }
    });
}

#[test]
fn dispatch_from_a_kernel_and_from_a_par_iter() {
    for threads in [1, 2, 8] {
        let (nested, within) = ends(move || {
            pool(threads).install(|| {
                let inner =
                    |_: usize| parallel_reduce("middle", 4, Sum, each_index(|_: usize| sum(1000)));
                let nested = parallel_reduce("outer", 20, Sum, each_index(inner));
                (
                    nested,
                    (0..80).into_par_iter().map(|_| sum(1000)).sum::<usize>(),
                )
            })
        });
        assert_eq!([nested, within], [80 * gauss(1000); 2]);
    }
}

#[test]
fn a_loop_stays_in_the_users_pool() {
    let pool = pool(3);
    let is_inside = each_index(|_: usize| pool.current_thread_index().is_some());
    assert!(pool.install(|| parallel_reduce("inside", 100_000, granum::All, is_inside)));
}

/// The loop of dispatches ends only once the joins have, so a join that a helper held up for as
/// long as kernels keep coming would hang.
#[test]
fn a_join_is_not_held_up_by_a_loop_of_dispatches() {
    ends(|| {
        let (pool, joined) = (pool(3), AtomicBool::new(false));
        // A worker that waits in a join would take the endless loop itself, were it still queued.
        let started = Barrier::new(2);
        thread::scope(|scope| {
            scope.spawn(|| {
                pool.install(|| {
                    started.wait();
                    while !joined.load(SeqCst) {
                        assert_eq!(sum(2000), gauss(2000));
                    }
                });
            });
            started.wait();
            let pause = |micros| move || thread::sleep(Duration::from_micros(micros));
            (0..100).for_each(|_| _ = pool.join(pause(300), pause(1500)));
            joined.store(true, SeqCst);
        });
    });
}

#[test]
fn rayon_calls_inside_a_scan() {
    for threads in [1, 2, 8] {
        let (total, outputs) = ends(move || {
            let count = |n: usize| {
                (0..n)
                    .into_par_iter()
                    .with_max_len(1)
                    .map(|_| 1)
                    .sum::<usize>()
            };
            let outputs = AtomicUsize::new(0);
            let output = ().each_with(|i, (), prefix: Prefix<usize>| {
                assert_eq!(prefix.before, 4 * i);
                outputs.fetch_add(count(2), SeqCst);
            });
            let scan = Scan::new(each_index(|_: usize| count(4)), output);
            (
                pool(threads).install(|| parallel_scan("scan", 500, Sum, scan)),
                outputs.into_inner(),
            )
        });
        assert_eq!((total, outputs), (2000, 1000));
    }
}

#[test]
fn dispatch_while_a_thread_ends() {
    struct DeferredTime(std::sync::mpsc::Sender<usize>);
    impl Drop for DeferredTime {
        fn drop(&mut self) {
            self.0.send(sum(50_000)).unwrap();
        }
    }
    thread_local!(static LATE: std::cell::OnceCell<DeferredTime> = const { std::cell::OnceCell::new() });
    let (sender, receiver) = std::sync::mpsc::channel();
    thread::spawn(move || {
        LATE.with(|late| _ = late.set(DeferredTime(sender)));
        sum(50_000);
    });
    assert_eq!(receiver.recv().unwrap(), gauss(50_000));
}
