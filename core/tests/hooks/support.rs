//! What the scenarios share.

use std::any::type_name_of_val;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use granum::LabelledExt;
use granum::tool::record::Event;
use granum::tool::{Choice, Kernel, Offer, Outcome, Settings, Shape, Span, Tool};
use rayon::prelude::*;

/// Dispatches a small kernel.
pub(crate) fn kernel(label: &str) {
    assert_eq!((0..10).into_par_iter().labelled(label).sum::<u32>(), 45);
}

pub(crate) fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}

pub(crate) fn lines(events: &[Event]) -> Vec<String> {
    events.iter().map(Event::to_string).collect()
}

pub(crate) fn kernels(events: &[Event]) -> Vec<Kernel> {
    events
        .iter()
        .filter_map(Event::ended_kernel)
        .copied()
        .collect()
}

/// The calls of each kernel path, which is written as `outer/inner`, in order of path.
pub(crate) fn calls(events: &[Event]) -> Vec<String> {
    let mut calls = BTreeMap::new();
    for kernel in kernels(events) {
        let labels: Vec<_> = kernel
            .path
            .labels()
            .iter()
            .map(|label| label.as_str())
            .collect();
        *calls.entry(labels.join("/")).or_insert(0) += 1;
    }
    calls
        .iter()
        .map(|(path, calls)| format!("{path} {calls}"))
        .collect()
}

/// A tool that prints each kernel's end and its own finish.
pub(crate) struct Print;

impl Tool for Print {
    fn end_kernel(&self, kernel: &Kernel, _id: u64, _span: Span) {
        eprintln!("saw {}", kernel.label);
    }

    fn finish(&self) {
        eprintln!("finished");
    }
}

/// A tuner that answers with `pick`, and logs the order of its hooks.
#[derive(Clone)]
pub(crate) struct Pick {
    pick: fn(&Offer<'_>) -> Shape,
    log: Arc<Mutex<Vec<String>>>,
}

impl Pick {
    pub(crate) fn new(pick: fn(&Offer<'_>) -> Shape) -> Self {
        Self {
            pick,
            log: Arc::default(),
        }
    }

    pub(crate) fn note(&self, line: impl Into<String>) {
        self.log.lock().unwrap().push(line.into());
    }

    pub(crate) fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }
}

impl Tool for Pick {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.tunes = true;
        settings
    }

    fn begin_kernel(&self, _kernel: &Kernel) -> u64 {
        self.note("begin");
        0
    }

    fn choose(&self, offer: &Offer<'_>) -> Option<Choice> {
        self.note(format!("choose {}", offer.kernel.label));
        Some(Choice {
            shape: (self.pick)(offer),
            ticket: Some(7),
        })
    }

    fn end_kernel(&self, _kernel: &Kernel, _id: u64, _span: Span) {
        self.note("end");
    }

    fn report(&self, ticket: u64, outcome: Outcome) {
        assert_eq!(ticket, 7);
        self.note(match outcome {
            Outcome::Timed { .. } => "timed".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        });
    }
}

/// What a [`child`] left behind.
pub(crate) struct Exited {
    pub(crate) code: Option<i32>,
    pub(crate) stderr: String,
    folder: tempfile::TempDir,
}

impl Exited {
    /// The child's working folder.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn lines(&self) -> Vec<&str> {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stderr.lines().collect()
    }
}

const IS_CHILD: &str = "SEAM_TEST_CHILD";

/// Runs `program` in a process of its own, with only these variables for tools.
///
/// The process is this test again, so `program` must be a closure written in the test's own body,
/// and the same one in each call that the test makes.
pub(crate) fn child(variables: &[(&str, &str)], program: impl FnOnce()) -> Exited {
    if env::var_os(IS_CHILD).is_some() {
        program();
        std::process::exit(0);
    }
    let test = type_name_of_val(&program)
        .trim_start_matches("hooks::")
        .trim_end_matches("::{{closure}}");
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("stderr");
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", test, "--nocapture"])
        .current_dir(&folder);
    for (name, _) in env::vars_os() {
        if ["GRANUM_", "KOKKOS_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            command.env_remove(name);
        }
    }
    command.env(IS_CHILD, "1").envs(variables.iter().copied());
    let mut process = command
        .stdout(Stdio::null())
        .stderr(fs::File::create(&log).unwrap())
        .spawn()
        .unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while process.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    process.kill().unwrap();
    let code = process.wait().unwrap().code();
    Exited {
        code,
        stderr: fs::read_to_string(log).unwrap(),
        folder,
    }
}

/// Runs `program` in a forked process, which then exits in the ordinary way, and waits for that.
#[cfg(unix)]
pub(crate) fn fork(program: impl FnOnce()) {
    unsafe extern "C" {
        fn fork() -> i32;
        safe fn alarm(seconds: u32) -> u32;
        fn waitpid(process: i32, status: &mut i32, options: i32) -> i32;
    }
    // SAFETY: the child uses no lock of the test's, and the C library keeps its allocator usable.
    let process = unsafe { fork() };
    if process == 0 {
        alarm(60);
        program();
        std::process::exit(0);
    }
    let mut status = -1;
    // SAFETY: `status` is valid for the call.
    assert_eq!(unsafe { waitpid(process, &mut status, 0) }, process);
    assert_eq!(status, 0);
}
