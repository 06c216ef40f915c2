//! `.labelled` and `.tuned` on rayon's iterators.

use std::collections::{BTreeSet, HashSet};
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use granum::tool::record::{Event, Recorder};
use granum::tool::{Device, KernelKind, Settings, Shape, Work};
use granum::{KernelLabel, LabelledExt, record, region, with_tools};
use rayon::prelude::*;

use crate::support::{Pick, calls, kernel, kernels, pool};

fn numbers() -> rayon::range::Iter<usize> {
    (0..1000).into_par_iter()
}

/// The length of each of rayon's jobs. On a pool of one thread that is the same every time.
fn job_lengths(items: impl ParallelIterator) -> Vec<usize> {
    items.fold(|| 0, |length, _| length + 1).collect()
}

#[test]
fn a_label_anywhere_in_a_chain_is_one_kernel_and_changes_no_result() {
    macro_rules! check {
        ($([$($before:tt)*] [$($after:tt)*];)*) => {$(
            let expected = format!("{:?}", numbers()$($before)*$($after)*);
            let run = || assert_eq!(format!("{:?}", numbers()$($before)*.labelled("k")$($after)*), expected);
            run();
            assert_eq!(calls(&record(run)), ["k 1"], "{}", stringify!($($before)* $($after)*));
        )*};
    }
    check! {
        [] [.sum::<usize>()];
        [.map(|i| i * 2)] [.collect::<Vec<_>>()];
        [.filter(|i| i % 3 == 0)] [.collect::<BTreeSet<_>>()];
        [.flat_map(|i| [i, i + 1])] [.count()];
        [] [.enumerate().rev().skip(5).step_by(7).collect::<Vec<_>>()];
        [] [.zip(numbers().rev()).unzip::<_, _, Vec<_>, Vec<_>>()];
        [] [.chunks(7).collect::<Vec<_>>()];
        [] [.interleave(numbers()).chain(numbers()).collect::<Vec<_>>()];
        [] [.find_first(|&i| i > 500)];
        [] [.by_exponential_blocks().find_any(|&i| i == 900)];
        [] [.map(|i| if i == 700 { Err(i) } else { Ok(i) }).collect::<Result<Vec<_>, _>>()];
        [.take(0)] [.max()];
    }
}

#[test]
fn the_event_describes_the_iterator() {
    let events = record(|| {
        let unused = numbers().labelled("never driven");
        assert_eq!((unused.len(), unused.clone().opt_len()), (1000, Some(1000)));
        numbers()
            .labelled("sized".with_bytes(8000).with_operations(3))
            .for_each(drop);
        (0..5)
            .par_bridge()
            .labelled(String::from("unsized"))
            .for_each(drop);
    });
    let [sized, bridged] = kernels(&events)[..] else {
        panic!("{events:?}")
    };
    assert_eq!(
        (sized.kind, sized.device, &*sized.extents),
        (KernelKind::Iterator, Device::CPU, &[1000][..])
    );
    assert_eq!(
        sized.work,
        Work {
            bytes: 8000,
            operations: 3
        }
    );
    assert_eq!((bridged.extents.len(), bridged.work), (0, Work::NONE));
}

#[test]
fn an_empty_label_becomes_the_call_site() {
    let (events, line) = (record(|| numbers().labelled("").for_each(drop)), line!());
    let label = kernels(&events)[0].label;
    assert!(
        label.as_str().starts_with(&format!("{}:{line}:", file!())),
        "{label}"
    );
}

#[test]
fn a_label_does_not_change_the_splitting() {
    let check = || {
        let plain = job_lengths(numbers());
        assert_eq!(job_lengths(numbers().labelled("k")), plain);
        assert_eq!(job_lengths(numbers().labelled("k").tuned()), plain);
        let fine = || numbers().with_max_len(10);
        assert_eq!(
            job_lengths(fine().labelled("k").enumerate()),
            job_lengths(fine())
        );
        assert_eq!(
            job_lengths(numbers().with_min_len(600).labelled("k").enumerate()),
            [1000]
        );
    };
    pool(1).install(|| {
        check();
        record(check);
    });
}

#[test]
fn workers_have_the_kernel_and_its_region_as_parents() {
    let events = record(|| {
        let _region = region("r");
        let few = || (0..64).into_par_iter();
        few()
            .map(|_| kernel("before"))
            .labelled("a")
            .for_each(|()| kernel("after"));
        few()
            .labelled("b")
            .enumerate()
            .for_each(|_| kernel("after"));
    });
    assert_eq!(
        calls(&events),
        [
            "r/a 1",
            "r/a/after 64",
            "r/a/before 64",
            "r/b 1",
            "r/b/after 64"
        ]
    );
}

#[test]
fn an_iterator_that_a_worker_drives_belongs_where_it_was_made() {
    let events = record(|| {
        let _region = region("r");
        numbers()
            .labelled("a")
            .chain(numbers().labelled("b"))
            .for_each(drop);
        let moved = numbers().labelled("c");
        pool(2).install(|| moved.for_each(drop));
    });
    assert_eq!(calls(&events), ["r/a 1", "r/b 1", "r/c 1"]);
}

#[test]
fn two_labels_in_one_chain_nest_and_leave_the_thread_where_it_was() {
    let events = record(|| {
        // One item is not split, so the calling thread runs the leaf.
        let one = || (0..1).into_par_iter();
        one().labelled("a").zip(one().labelled("b")).for_each(drop);
        kernel("next");
    });
    assert_eq!(calls(&events), ["a 1", "a/b 1", "next 1"]);
}

#[test]
fn stolen_work_keeps_its_own_parents() {
    let outer = |name: &str| {
        (0..200)
            .into_par_iter()
            .labelled(name)
            .with_max_len(1)
            .for_each(|_| kernel(&format!("in {name}")));
    };
    let events =
        pool(4).install(|| record(|| _ = granum::join("both", || outer("a"), || outer("b"))));
    assert_eq!(
        calls(&events),
        [
            "both 1",
            "both/a 1",
            "both/a/in a 200",
            "both/b 1",
            "both/b/in b 200"
        ]
    );
}

#[test]
fn each_workers_share_lies_within_its_kernel() {
    let mut settings = Settings::default();
    settings.shares = true;
    let recorder = Recorder::with_settings(settings);
    let together = Barrier::new(2);
    let work = || {
        let _region = region("r");
        [1, 20]
            .into_par_iter()
            .labelled("uneven")
            .for_each(|millis| {
                together.wait();
                thread::sleep(Duration::from_millis(millis));
            });
    };
    pool(2)
        .install(|| with_tools(vec![Box::new(recorder.clone())], work))
        .unwrap();

    let events = recorder.take();
    let Some(Event::EndKernel(kernel, whole)) =
        events.iter().find(|event| event.ended_kernel().is_some())
    else {
        panic!("{events:?}")
    };
    let mut lengths = Vec::new();
    for event in &events {
        if let Event::EndShare(share) = event {
            assert_eq!((share.path, share.launch), (kernel.path, kernel.launch));
            assert!(whole.start <= share.span.start && share.span.end <= whole.end);
            lengths.push(share.span.nanos());
        }
    }
    assert_eq!(kernel.path.labels(), ["r", "uneven"]);
    assert_eq!(lengths.len(), 2);
    assert!(
        lengths.iter().any(|&nanos| nanos >= 19_000_000),
        "{lengths:?}"
    );
}

#[test]
fn a_tuner_sets_the_job_length_of_a_tuned_iterator_only() {
    let tuner = Pick::new(|offer| {
        assert!(
            offer.legal().contains(&offer.default) && offer.legal().contains(&Shape::chunk(16))
        );
        Shape::chunk(16)
    });
    let work = || {
        let lengths = job_lengths(numbers().labelled("tuned").tuned());
        assert_eq!(lengths.iter().sum::<usize>(), 1000);
        assert!(
            lengths.iter().all(|length| (16..32).contains(length)),
            "{lengths:?}"
        );
        assert_eq!(
            job_lengths(numbers().with_min_len(600).labelled("fixed").tuned()),
            [1000]
        );
        kernel("plain");
    };
    pool(2)
        .install(|| with_tools(vec![Box::new(tuner.clone())], work))
        .unwrap();
    assert_eq!(
        tuner.log(),
        [
            "begin",
            "choose tuned",
            "end",
            "timed",
            "begin",
            "end",
            "begin",
            "end"
        ]
    );
}

#[test]
fn an_illegal_choice_gives_the_default_and_one_warning() {
    let (tuner, recorder) = (Pick::new(|_| Shape::tile(&[4, 4])), Recorder::new());
    let work = || {
        for _ in 0..2 {
            assert_eq!(
                job_lengths(numbers().labelled("k").tuned()),
                job_lengths(numbers())
            );
        }
    };
    pool(1)
        .install(|| {
            with_tools(
                vec![Box::new(tuner.clone()), Box::new(recorder.clone())],
                work,
            )
        })
        .unwrap();
    assert_eq!(tuner.log()[..4], ["begin", "choose k", "illegal", "end"]);
    assert_eq!(
        recorder
            .take()
            .iter()
            .filter(|event| matches!(event, Event::Warning(_)))
            .count(),
        1
    );
}

#[test]
fn launches_are_numbered_apart_across_threads() {
    let events = record(|| numbers().labelled("outer").for_each(|_| kernel("inner")));
    let launches: HashSet<_> = kernels(&events)
        .iter()
        .map(|kernel| kernel.launch)
        .collect();
    assert_eq!(launches.len(), 1001);
}
