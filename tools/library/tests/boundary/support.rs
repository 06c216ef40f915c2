//! Builds libraries and programs, and runs them in a folder of their own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

use granum::tool::{Device, KernelKind, Work};
use granum_host::DispatchInfo;
use granum_tools::format::Profile;
use serde_json::Value;
use tempfile::TempDir;

/// A kernel for the tests that drive a host themselves.
pub(crate) const DISPATCH: DispatchInfo<'_> = DispatchInfo {
    label: "k",
    kind: KernelKind::For,
    device: Device::CPU,
    extents: &[64, 64],
    work: Work::NONE,
};

/// A file of the repository.
pub(crate) fn source(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A file in `programs`.
pub(crate) fn program(name: &str) -> String {
    source(&format!("tools/library/tests/boundary/programs/{name}"))
}

/// The path of a Rust `cdylib`. Cargo builds none of them for a test, so the first call does.
pub(crate) fn rust_library(name: &str) -> &'static str {
    static FILES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "build",
            "--lib",
            "--examples",
            "--message-format=json-render-diagnostics",
        ]);
        cargo.args([
            "-pgranum-tools-library",
            "-pgranum-tuner-library",
            "-pslowest",
        ]);
        let messages = Ran::of(&mut cargo).ok().stdout;
        let files = |line| {
            let message: Value = serde_json::from_str(line).unwrap();
            serde_json::from_value::<Vec<String>>(message["filenames"].clone()).unwrap_or_default()
        };
        messages.lines().flat_map(files).collect()
    });
    let ending = format!("/lib{name}.so");
    FILES.iter().find(|file| file.ends_with(&ending)).unwrap()
}

/// In a child made by [`Sandbox::child`], runs `scenario` and exits. Otherwise does nothing.
pub(crate) fn as_child(scenario: impl FnOnce()) {
    if env::var_os("BOUNDARY_CHILD").is_some() {
        scenario();
        std::process::exit(0);
    }
}

/// A working folder.
pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A command that runs here, with none of the user's variables for tools.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let is_ours = |name: &String| name.starts_with("GRANUM_") || name.starts_with("KOKKOS_");
        for name in env::vars().map(|(name, _)| name).filter(is_ours) {
            command.env_remove(name);
        }
        command
            .current_dir(self.0.path())
            .env("TMPDIR", self.0.path());
        command
    }

    pub(crate) fn cc(&self, arguments: &[&str]) {
        let mut cc = self.command("cc");
        cc.args(["-g", "-Wall", "-Werror", "-I", &source("tools-api/include")]);
        Ran::of(cc.args(arguments)).ok();
    }

    /// Builds `./NAME.so`.
    pub(crate) fn c_library(&self, name: &str, arguments: &[&str]) {
        self.cc(&[
            &["-shared", "-fPIC", "-o", &format!("{name}.so")],
            arguments,
        ]
        .concat());
    }

    /// Builds `probe.c` as `./NAME.so`.
    pub(crate) fn probe(&self, name: &str, flags: &[&str]) {
        let (define, source) = (format!("-DNAME=\"{name}\""), program("probe.c"));
        self.c_library(name, &[&[&*define, &source], flags].concat());
    }

    /// The command that plays a scenario of `runtime.c` to `library`.
    pub(crate) fn runtime(&self, library: &str, scenario: &str) -> Command {
        if !self.path("runtime").exists() {
            self.cc(&[&program("runtime.c"), "-o", "runtime", "-pthread", "-ldl"]);
        }
        let mut command = self.command(self.path("runtime"));
        command.args([library, scenario]);
        command
    }

    /// The command that runs the calling test's [`as_child`] with these `GRANUM_TOOLS`.
    pub(crate) fn child(&self, tools: &str) -> Command {
        let mut command = self.command(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]);
        command.arg("--include-ignored");
        command
            .env("BOUNDARY_CHILD", "1")
            .env("GRANUM_TOOLS", tools);
        command
    }

    /// The lines that a probe wrote, none of which is a fault.
    pub(crate) fn log(&self, probe: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(&format!("{probe}.log"))).unwrap();
        assert_eq!(text.lines().find(|line| line.contains("FAULT")), None);
        text.lines().map(String::from).collect()
    }

    /// The text of each result whose name starts with `stem`, in any run.
    pub(crate) fn results(&self, stem: &str) -> Vec<String> {
        let list = |folder| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap())
        };
        list(self.path("granum-out"))
            .flat_map(|run| list(run.path()))
            .filter(|file| file.file_name().to_string_lossy().starts_with(stem))
            .map(|file| fs::read_to_string(file.path()).unwrap())
            .collect()
    }

    pub(crate) fn profiles(&self) -> Vec<Profile> {
        let texts = self.results("profile");
        texts
            .iter()
            .map(|text| Profile::from_json(text).unwrap())
            .collect()
    }

    /// The only profile, which is finished.
    pub(crate) fn profile(&self) -> Profile {
        let [profile] = self.profiles().try_into().expect("one profile");
        assert!(profile.finished);
        profile
    }

    /// How many slices of this name the only trace has.
    pub(crate) fn slices(&self, name: &str) -> usize {
        let [text] = self.results("trace").try_into().expect("one trace");
        let trace: Value = serde_json::from_str(&text).unwrap();
        let events = trace["traceEvents"].as_array().unwrap().iter();
        events
            .filter(|event| event["ph"] == "X" && event["name"] == name)
            .count()
    }
}

/// Asserts a profile's whole tree, as the calls of each `outer/inner` path.
#[track_caller]
pub(crate) fn assert_calls(profile: &Profile, expected: &[(&str, u64)]) {
    let (mut paths, mut calls) = (Vec::<String>::new(), BTreeMap::new());
    for node in &profile.nodes {
        let outer = node
            .parent
            .map_or(String::new(), |parent| format!("{}/", paths[parent]));
        paths.push(outer + &node.label);
        *calls.entry(paths.last().unwrap().clone()).or_insert(0) += node.host.count;
    }
    assert_eq!(
        calls,
        expected
            .iter()
            .map(|&(path, calls)| (path.into(), calls))
            .collect()
    );
}

/// How many of `lines` start with `start`.
pub(crate) fn count(lines: &[String], start: &str) -> usize {
    lines.iter().filter(|line| line.starts_with(start)).count()
}

/// What a command did.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// The lines of standard error that have `text` in them.
    pub(crate) fn said(&self, text: &str) -> Vec<&str> {
        self.stderr
            .lines()
            .filter(|line| line.contains(text))
            .collect()
    }
}
