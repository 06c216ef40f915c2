//! Every combination of label, policy, kernel, reducer and destination gives N(N-1)/2.

use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering};

use granum::generic::{Anywhere, IndexOf, Returns};
use granum::prelude::*;

use crate::{Outcome, filled, is_cpu, schedules};

on_every_backend! {
    any_label,
    any_range_policy,
    any_team_policy,
    custom_reducers_into_any_destination,
    a_custom_join_is_called,
    the_final_step_runs_once,
    array_values,
    the_wait_for_a_result_is_a_fence,
}

const SIZES: [usize; 2] = [1000, 0];

fn gauss(n: usize) -> f64 {
    (n * n.saturating_sub(1) / 2) as f64
}

#[kernel]
fn index(i: usize) -> f64 {
    i as f64
}

#[kernel]
fn fold_index(i: usize, #[fold] total: &mut f64) {
    *total += i as f64;
}

#[kernel]
fn share_of_rank(team: Team) -> f64 {
    team.members().reduce(Sum, (), |_, ()| {
        team.league_rank() as f64 / team.size() as f64
    })
}

/// A sum with any mix of its own identity, its own join and its own final step. Each shows in the
/// bits of `marks`, and the sum is right only if the identity and the join are used together.
#[derive(Clone, Copy, Value)]
struct Custom {
    identity: bool,
    join: bool,
    finish: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
struct Marked {
    sum: f64,
    marks: u32,
}

#[kernel]
impl Reducer<Marked> for Custom {
    fn identity(&self) -> Marked {
        Marked {
            sum: 0.0,
            marks: u32::from(self.identity),
        }
    }

    fn join(&self, left: Marked, right: Marked) -> Marked {
        let joined = self.join && left.sum > 0.0 && right.sum > 0.0;
        Marked {
            sum: left.sum + right.sum,
            marks: left.marks | right.marks | (2 * u32::from(joined)),
        }
    }

    fn finish(&self, total: Marked) -> Marked {
        Marked {
            sum: total.sum,
            marks: total.marks + 4 * u32::from(self.finish),
        }
    }
}

#[kernel]
fn marked_index(i: usize) -> Marked {
    Marked {
        sum: i as f64,
        marks: 0,
    }
}

#[kernel]
fn marked_rank(team: Team) -> Marked {
    Marked {
        sum: team.league_rank() as f64,
        marks: 0,
    }
}

#[kernel]
fn keep<T: Value>(_i: usize, kept: &mut T, runs: &mut u32, #[result] total: T) {
    *kept = total;
    *runs += 1;
}

/// The result of `kernel()` in each kind of destination, each of which holds `stale` before.
fn destinations<P, K, V>(
    backend: Backend,
    policy: P,
    reducer: impl Reducer<V> + Copy,
    kernel: impl Fn() -> K,
    stale: V,
) -> granum::Result<[V; 5]>
where
    P: IntoPolicy + Copy,
    K: Returns<Index = IndexOf<P>, Value = V, Reach = Anywhere>,
    V: Value,
{
    let returned = parallel_reduce("sum", policy, reducer, kernel())?;
    let mut host = filled(Backend::Cpu, [], stale)?;
    parallel_reduce("sum", policy, reducer, kernel().then(store(&mut host)))?;
    let mut device = filled(backend, [], stale)?;
    parallel_reduce("sum", policy, reducer, kernel().then(store(&mut device)))?;
    let mut borrowed = stale;
    let to = store(slice::from_mut(&mut borrowed));
    parallel_reduce("sum", policy, reducer, kernel().then(to))?;
    let (mut kept, mut runs) = (filled(backend, [], stale)?, filled(backend, [], 0)?);
    parallel_reduce(
        "sum",
        policy,
        reducer,
        kernel().then(keep(&mut kept, &mut runs)),
    )?;
    assert_eq!(runs.get()?, 1);
    Ok([returned, host[[]], device.get()?, borrowed, kept.get()?])
}

fn any_label(backend: Backend) -> Outcome {
    for n in SIZES {
        let (owned, policy) = (format!("sum of {n}"), n.on(backend));
        let mut sums = Vec::new();
        let events = granum::record(|| {
            sums.push(parallel_reduce("", policy, Sum, index()));
            sums.push(parallel_reduce("static", policy, Sum, index()));
            sums.push(parallel_reduce(owned.as_str(), policy, Sum, index()));
            sums.push(parallel_reduce(owned.clone(), policy, Sum, index()));
        });
        assert_eq!(
            sums.into_iter().collect::<Result<Vec<_>, _>>()?,
            [gauss(n); 4]
        );
        let events: Vec<String> = events.iter().map(ToString::to_string).collect();
        let begun = events
            .iter()
            .filter_map(|event| event.strip_prefix("begin reduce "));
        assert_eq!(Vec::from_iter(begun), ["index", "static", &owned, &owned]);
    }
    Ok(())
}

fn any_range_policy(backend: Backend) -> Outcome {
    for n in SIZES {
        for policy in schedules(backend, 0..n).into_iter().chain([n.on(backend)]) {
            assert_eq!(
                destinations(backend, policy, Sum, index, 99.0)?,
                [gauss(n); 5]
            );
            assert_eq!(
                parallel_reduce("fold", policy, Sum, fold_index())?,
                gauss(n)
            );
            if is_cpu(backend) {
                let closure = each_index(|i: usize| i as f64);
                assert_eq!(parallel_reduce("closure", policy, Sum, closure), gauss(n));
            }
        }
    }
    Ok(())
}

fn any_team_policy(backend: Backend) -> Outcome {
    for n in SIZES {
        for policy in schedules(backend, Teams::new(n)) {
            assert_eq!(
                destinations(backend, policy, Sum, share_of_rank, 99.0)?,
                [gauss(n); 5]
            );
            if is_cpu(backend) {
                let closure = each_index(|team: Team| {
                    let share = team.league_rank() as f64 / team.size() as f64;
                    team.members().reduce(Sum, (), |_, ()| share)
                });
                assert_eq!(parallel_reduce("closure", policy, Sum, closure), gauss(n));
            }
        }
    }
    Ok(())
}

fn custom_reducers_into_any_destination(backend: Backend) -> Outcome {
    let stale = Marked {
        sum: 99.0,
        marks: 99,
    };
    for (n, mix) in SIZES
        .into_iter()
        .flat_map(|n| (0..8).map(move |mix| (n, mix)))
    {
        let reducer = Custom {
            identity: mix & 1 != 0,
            join: mix & 2 != 0,
            finish: mix & 4 != 0,
        };
        let expected = [Marked {
            sum: gauss(n),
            marks: if n == 0 { mix & !2 } else { mix },
        }; 5];
        for policy in schedules(backend, n) {
            assert_eq!(
                destinations(backend, policy, reducer, marked_index, stale)?,
                expected
            );
        }
        for policy in schedules(backend, Teams::new(n)) {
            assert_eq!(
                destinations(backend, policy, reducer, marked_rank, stale)?,
                expected
            );
        }
    }
    Ok(())
}

struct CountsJoins;

#[kernel]
impl Reducer<f64> for CountsJoins {
    fn identity(&self) -> f64 {
        0.0
    }

    fn join(&self, left: f64, right: f64) -> f64 {
        left + right + 1.0
    }
}

fn a_custom_join_is_called(backend: Backend) -> Outcome {
    let sum = |n: usize| parallel_reduce("joins", n.on(backend), CountsJoins, fold_index());
    assert_eq!(sum(0)?, 0.0);
    assert!(sum(1)? >= gauss(1));
    assert!(sum(1000)? > gauss(1000));
    Ok(())
}

#[derive(Clone, Copy)]
struct AddsOneAtTheEnd;

#[kernel]
impl Reducer<f64> for AddsOneAtTheEnd {
    fn identity(&self) -> f64 {
        0.0
    }

    fn join(&self, left: f64, right: f64) -> f64 {
        left + right
    }

    fn finish(&self, total: f64) -> f64 {
        total + 1.0
    }
}

fn the_final_step_runs_once(backend: Backend) -> Outcome {
    for n in SIZES {
        let sums = destinations(backend, n.on(backend), AddsOneAtTheEnd, index, 99.0)?;
        assert_eq!(sums, [gauss(n) + 1.0; 5]);
        if is_cpu(backend) {
            let runs = AtomicUsize::new(0);
            let count = ().each_with(|_, (), _| _ = runs.fetch_add(1, Ordering::Relaxed));
            parallel_reduce("once", n.on(backend), Sum, index().then(count))?;
            assert_eq!(runs.into_inner(), 1);
        }
    }
    Ok(())
}

#[kernel]
fn into_every_slot(i: usize, #[fold] slots: &mut [u32; 5]) {
    for slot in 0..5 {
        slots[slot] += i as u32;
    }
}

fn array_values(backend: Backend) -> Outcome {
    for n in SIZES {
        let (policy, expected) = (n.on(backend), gauss(n) as u32);
        assert_eq!(
            parallel_reduce("array", policy, [Sum; 5], into_every_slot())?,
            [expected; 5]
        );
        for len in [0, 1, 7].into_iter().filter(|_| is_cpu(backend)) {
            let add = |i: usize, (), slots: &mut Vec<u32>| {
                slots.iter_mut().for_each(|slot| *slot += i as u32)
            };
            let slots = parallel_reduce("vec", policy, vec![Sum; len], ().each_fold(add));
            assert_eq!(slots, vec![expected; len]);
        }
    }
    Ok(())
}

fn the_wait_for_a_result_is_a_fence(backend: Backend) -> Outcome {
    let fences = |work: &mut dyn FnMut()| {
        let events: Vec<String> = granum::record(work)
            .iter()
            .map(ToString::to_string)
            .collect();
        Vec::from_iter(
            events
                .into_iter()
                .filter(|event| event.starts_with("begin fence")),
        )
    };
    let (policy, mut borrowed, mut device) = (10.on(backend), [0.0], filled(backend, [], 0.0)?);
    let returned = fences(&mut || _ = parallel_reduce("sum", policy, Sum, index()).unwrap());
    assert!(
        matches!(&returned[..], [fence] if fence.contains("parallel_reduce")),
        "{returned:?}"
    );
    let stored = fences(&mut || {
        parallel_reduce("sum", policy, Sum, index().then(store(&mut borrowed))).unwrap()
    });
    assert_eq!((stored, borrowed), (returned, [45.0]));
    let queued = fences(&mut || {
        parallel_reduce("sum", policy, Sum, index().then(store(&mut device))).unwrap()
    });
    assert_eq!(
        (queued.len(), device.get()?),
        (usize::from(is_cpu(backend)), 45.0)
    );
    Ok(())
}
