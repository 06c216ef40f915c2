//! Built-in tools named in the environment.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use granum::prelude::*;
use granum_tools::format::Profile;
use rayon::prelude::*;

use crate::support::{Exited, child, kernel};

const QUIET: (&str, &str) = ("GRANUM_SUMMARY", "off");

type Calls = BTreeMap<String, u64>;

/// The calls of each label, in each profile that a child and its own children wrote.
fn profiles(exited: &Exited) -> Vec<Calls> {
    let runs = fs::read_dir(exited.folder().join("granum-out")).unwrap();
    let files = runs.flat_map(|run| fs::read_dir(run.unwrap().path()).into_iter().flatten());
    let mut profiles = Vec::new();
    for file in files.map(Result::unwrap) {
        if file.file_name().to_string_lossy().starts_with("profile") {
            let profile = Profile::from_json(&fs::read_to_string(file.path()).unwrap()).unwrap();
            assert!(profile.finished);
            let mut calls = Calls::new();
            for node in profile.nodes {
                *calls.entry(node.label).or_default() += node.host.count;
            }
            profiles.push(calls);
        }
    }
    profiles.sort();
    profiles
}

fn only(label: &str, calls: u64) -> Calls {
    Calls::from([(label.to_owned(), calls)])
}

#[test]
fn a_list_reads_the_same_however_it_is_typed() {
    for list in [
        "timer",
        " Timer ,, TIMER;",
        "\"trace; timer\"\r",
        "'timer',\ttrace\n",
        "\u{feff}timer",
        "trace timer",
    ] {
        let exited = child(&[("GRANUM_TOOLS", list), QUIET], || kernel("k"));
        assert_eq!(exited.lines(), [""; 0], "{list:?}");
        assert_eq!(profiles(&exited), [only("k", 1)], "{list:?}");
    }
}

#[test]
fn a_mistyped_name_gets_one_message_with_the_valid_ones_and_the_rest_run() {
    let exited = child(&[("GRANUM_TOOLS", "timre,timer,timre"), QUIET], || {
        (0..3).for_each(|_| kernel("k"))
    });
    let [message] = exited.lines()[..] else {
        panic!("{}", exited.stderr)
    };
    for part in [
        "\"timre\"",
        "timer",
        "trace",
        "memory",
        "tune",
        "log",
        "tracing",
    ] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(profiles(&exited), [only("k", 3)]);
}

#[test]
fn the_first_dispatch_may_come_from_every_worker_of_the_users_own_loop() {
    for threads in ["1", "2", "8"] {
        let variables = [
            ("GRANUM_TOOLS", "timer,tune"),
            ("RAYON_NUM_THREADS", threads),
            QUIET,
        ];
        let exited = child(&variables, || {
            (0..10_000).into_par_iter().for_each(|i| {
                let label = format!("label {}", i % 1000);
                let sum = if i / 1000 % 2 == 0 {
                    parallel_reduce(
                        label,
                        MdRange::new([0, 0], [8, 8]),
                        Sum,
                        each_index(|[i, j]: [usize; 2]| 8 * i + j),
                    )
                } else {
                    (0..64)
                        .into_par_iter()
                        .labelled(label)
                        .tuned()
                        .sum::<usize>()
                };
                assert_eq!(sum, 2016);
            });
        });
        assert_eq!(exited.lines(), [""; 0]);
        assert_eq!(
            profiles(&exited),
            [(0..1000)
                .map(|i| (format!("label {i}"), 10))
                .collect::<Calls>()]
        );
    }
}

#[test]
fn a_program_that_is_started_by_another_writes_its_own_profile() {
    let exited = child(&[("GRANUM_TOOLS", "timer,trace"), QUIET], || {
        if env::var_os("STARTED").is_some() {
            return kernel("started");
        }
        kernel("parent");
        assert!(
            Command::new(env::current_exe().unwrap())
                .args(env::args_os().skip(1))
                .env("STARTED", "1")
                .status()
                .unwrap()
                .success()
        );
        kernel("parent");
    });
    assert_eq!(exited.lines(), [""; 0]);
    assert_eq!(profiles(&exited), [only("parent", 2), only("started", 1)]);
}

#[cfg(unix)]
#[test]
fn a_fork_has_tools_of_its_own_only_if_it_precedes_the_first_use() {
    // One item is not split, so no process needs rayon's threads, which a fork loses.
    let kernel = |label| (0..1).into_par_iter().labelled(label).for_each(drop);
    let exited = child(
        &[("GRANUM_TOOLS", "timer,trace,memory,tune"), QUIET],
        || {
            crate::support::fork(|| kernel("early fork"));
            kernel("parent");
            crate::support::fork(|| kernel("late fork"));
            kernel("parent");
        },
    );
    assert_eq!(exited.lines(), [""; 0]);
    assert_eq!(
        profiles(&exited),
        [only("early fork", 1), only("parent", 2)]
    );
}
