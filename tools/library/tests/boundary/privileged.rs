//! A program that has privileges which its caller lacks.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::process::Command;
use std::{env, fs};

use granum::prelude::*;
use granum_tools::{Run, Timer, Tune};

use crate::support::{Ran, Sandbox, as_child, count, rust_library};

/// `command`, with a set-gid copy of its program. The kernel marks that as it marks a set-uid one,
/// and the program can still write wherever the test can.
fn privileged(sandbox: &Sandbox, command: &Command) -> Command {
    let copy = sandbox.path("privileged");
    // If this process wrote it, another test's fork could hold it open, and it could not be run.
    Ran::of(Command::new("cp").arg(command.get_program()).arg(&copy)).ok();
    let own = fs::metadata(sandbox.path("")).unwrap().gid();
    let groups = Ran::of(Command::new("id").arg("-G")).ok().stdout;
    let groups = groups.split_whitespace().map(|id| id.parse().unwrap());
    // Root may give a file to any group, such as `nogroup`.
    let mut others = groups.chain([65534]).filter(|&group| group != own);
    assert!(
        others.any(|group| chown(&copy, None, Some(group)).is_ok()),
        "run this test as root, or as a member of a second group"
    );
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o2750)).unwrap();

    let mut privileged = sandbox.command(copy);
    let variables = command.get_envs();
    privileged.args(command.get_args());
    privileged.envs(variables.filter_map(|(name, value)| Some((name, value?))));
    privileged
}

fn files(sandbox: &Sandbox) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path("")).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn kernel() {
    let total = parallel_reduce("count", [8, 8], Sum, each_index(|_| 1));
    assert_eq!(total, 64);
}

#[test]
#[ignore = "needs root or a second group, and a temporary folder that allows set-gid"]
fn no_variable_loads_a_tool() {
    as_child(kernel);
    let sandbox = Sandbox::new();
    sandbox.probe("probe", &[]);
    for (name, value) in [
        ("GRANUM_TOOLS", "./probe.so"),
        ("GRANUM_TOOLS", "timer,trace,tune"),
        ("KOKKOS_TOOLS_LIBS", "./probe.so"),
        ("KOKKOS_PROFILE_LIBRARY", "./probe.so"),
    ] {
        let mut child = privileged(&sandbox, &sandbox.child(""));
        let ran = Ran::of(child.env(name, value)).ok();
        assert_eq!(files(&sandbox), ["privileged", "probe.so"], "{name}");
        assert_eq!(ran.said(&format!("{name} is ignored")).len(), 1);
    }
}

#[test]
#[ignore = "needs root or a second group, and a temporary folder that allows set-gid"]
fn the_programs_own_tools_write_only_where_the_program_says() {
    as_child(|| {
        // SAFETY: the library is the test's own.
        let probe = unsafe { granum_host::foreign::Library::open("./probe.so") }.unwrap();
        let own = Run::new("granum-out");
        let started = granum::init(vec![
            Box::new(Timer::new(own.clone())),
            Box::new(Tune::new(own)),
            probe.into_tool(),
        ]);
        started.unwrap();
        kernel();
        let lock = format!("granum-{}-", std::process::id());
        let mut temporary = fs::read_dir(env::temp_dir()).unwrap().flatten();
        assert!(!temporary.any(|file| file.file_name().to_string_lossy().starts_with(&lock)));
    });
    let sandbox = Sandbox::new();
    sandbox.probe("probe", &[]);
    let mut child = privileged(&sandbox, &sandbox.child(""));
    for name in ["GRANUM_RUN", "GRANUM_TUNING_FILE", "KOKKOS_TOOLS_ARGS"] {
        child.env(name, name);
    }
    Ran::of(&mut child).ok();
    let expected = ["granum-out", "privileged", "probe.log", "probe.so"];
    assert_eq!(files(&sandbox), expected);
    let log = sandbox.log("probe");
    assert_eq!([count(&log, "argument"), count(&log, "end reduce")], [0, 1]);
}

#[test]
#[ignore = "needs root or a second group, and a temporary folder that allows set-gid"]
fn no_default_writes_to_the_callers_folder() {
    as_child(|| {
        let tools = ["timer", "trace", "memory", "tune"].map(granum_tools::by_name);
        let started = granum::init(tools.into_iter().flatten().collect());
        kernel();
        assert_eq!(Run::shared().file("profile"), None);
        assert!(started.unwrap_err().to_string().contains("Run::new"));
    });
    let sandbox = Sandbox::new();
    let mut child = privileged(&sandbox, &sandbox.child(""));
    Ran::of(child.env("GRANUM_OUTPUT", "elsewhere")).ok();
    assert_eq!(files(&sandbox), ["privileged"]);

    for library in ["granum_tools", "granum_tuner"] {
        let runtime = sandbox.runtime(rust_library(library), "everything");
        let ran = Ran::of(&mut privileged(&sandbox, &runtime)).ok();
        assert_eq!(files(&sandbox), ["privileged", "runtime"]);
        assert!(!ran.said("set-uid").is_empty());
    }
}
