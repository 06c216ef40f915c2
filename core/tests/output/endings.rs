//! However a program ends, its files open.

use std::cell::LazyCell;
use std::process::Stdio;
use std::{env, process, thread};

use granum::prelude::*;
use granum_tools::format::tuning::TuningFile;

use crate::support::*;

#[test]
fn a_panic_or_an_exit_loses_no_event() {
    for (ending, code) in [("panic", 101), ("exit", 3)] {
        let results = Results::new();
        let mut command = results.command("timer,trace", || {
            // Holding the lock of standard error must not keep the tools from finishing.
            std::mem::forget(std::io::stderr().lock());
            let _solve = granum::region("solve");
            (0..1000).for_each(|_| kernel("step", || ()));
            assert_eq!(env::var("ENDING").unwrap(), "exit");
            process::exit(3);
        });
        let output = command.env("ENDING", ending).output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        let (profile, events) = (results.profile(), results.events());
        assert!(profile.finished);
        assert_eq!(
            ["solve", "solve/step"].map(|it| node(&profile, it).host.count),
            [1, 1000]
        );
        assert_eq!(
            ["region", "kernel"].map(|cat| select(&events, "X", cat).len()),
            [1, 1000]
        );
    }
}

#[cfg(unix)]
#[test]
fn a_signal_loses_only_the_last_second_and_shows_what_was_open() {
    use std::os::unix::process::ExitStatusExt;
    let signals = [libc::SIGABRT, libc::SIGINT, libc::SIGTERM, libc::SIGKILL];
    let runs = signals.map(|signal| {
        let results = Results::new();
        let mut command = results.command("timer,trace", || {
            let _solve = granum::region("solve");
            (0..1000).for_each(|_| kernel("step", || ()));
            kernel("stuck", || {
                sleep_ms(1000);
                let signal = env::var("SIGNAL").unwrap().parse().unwrap();
                // SAFETY: neither call touches memory. A shell may have had the signal ignored.
                unsafe {
                    libc::signal(signal, libc::SIG_DFL);
                    libc::raise(signal);
                }
            });
        });
        let folder = tempfile::tempdir().unwrap();
        command
            .env("SIGNAL", signal.to_string())
            .current_dir(&folder)
            .stdout(Stdio::null());
        (signal, command.spawn().unwrap(), results, folder)
    });
    for (signal, mut program, results, _folder_for_a_core_file) in runs {
        assert_eq!(program.wait().unwrap().signal(), Some(signal));
        let (profile, events) = (results.profile(), results.events());
        assert!(!profile.finished && facts(&events, "granum_finished").is_empty());
        assert_eq!(select(&events, "X", "kernel").len(), 1000);
        let [solve, step, stuck] =
            ["solve", "solve/step", "solve/stuck"].map(|it| node(&profile, it));
        assert_eq!((solve.open, step.host.count, stuck.open), (1, 1000, 1));
        assert!(step.total_ns < solve.wall_ns && solve.wall_ns <= profile.wall_ns);
    }
}

/// `GRANUM_TEST_KILLS=200` makes this a long run.
#[test]
fn after_a_kill_at_any_moment_the_trace_the_profile_and_the_tuning_file_open() {
    let mut random = fastrand::Rng::with_seed(7);
    let shared = LazyCell::new(|| tempfile::tempdir().unwrap());
    let mut entries = 0;
    for _ in 0..size("GRANUM_TEST_KILLS", 6) {
        let results = Results::new();
        let mut command = results.command("timer,trace,memory,tune", || {
            thread::spawn(|| {
                for step in 0.. {
                    let _region = granum::region("loop");
                    kernel(&format!("step {}", step % 500), || ());
                }
            });
            // New labels keep the tuner saving.
            for step in 0.. {
                let label = format!("tuned {} of {}", step / 20, process::id());
                let mut grid = View::<u32, 2>::new("grid", [64, 64]).unwrap();
                parallel_for(label, [64, 64], (&mut grid).each(|_, x| *x += 1));
            }
        });
        let tuning = shared.path().join("tuning.json");
        command.env(TuningFile::VARIABLE, &tuning);
        let mut program = command.stdout(Stdio::null()).spawn().unwrap();
        eventually(|| !results.files("trace").is_empty() && tuning.exists());
        sleep_ms(random.u64(..1500));
        program.kill().unwrap();
        assert!(!program.wait().unwrap().success());
        assert!(!results.profile().finished);
        assert_eq!(results.surviving_events()[0]["name"], "process_name");
        let kept = TuningFile::read(&tuning)
            .unwrap()
            .unwrap()
            .entries()
            .count();
        assert!(kept >= entries.max(1), "{entries} entries became {kept}");
        entries = kept;
    }
}
