//! The example programs, which check their own answers, on each back end and under the tools.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;

const HYDRO: &str = env!("CARGO_BIN_EXE_hydro");
const HEAT: &str = env!("CARGO_BIN_EXE_heat");

fn run(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

fn all_are_right_on(backend: &str) {
    let programs = [
        (HEAT, "--size 67 --steps 60", "from the analytic solution"),
        (
            env!("CARGO_BIN_EXE_cg"),
            "--size 11 --batch 4",
            "of the solution",
        ),
        (
            env!("CARGO_BIN_EXE_transpose"),
            "--size 131 --steps 2",
            "every element right",
        ),
        (
            env!("CARGO_BIN_EXE_particles"),
            "--size 5 --steps 3",
            "forces and momentum right",
        ),
        (
            env!("CARGO_BIN_EXE_matmul"),
            "--size 70 --repeats 1",
            "are exact",
        ),
        (HYDRO, "--size 33 --steps 90", "from the exact solution"),
        (HYDRO, "--size 40 --steps 25 --axis y", "are conserved"),
    ];
    for (program, arguments, verdict) in programs {
        let output = run(Command::new(program)
            .args(arguments.split(' '))
            .env("GRANUM_BACKEND", backend));
        assert!(String::from_utf8(output.stdout).unwrap().contains(verdict));
    }
}

#[test]
fn serial() {
    all_are_right_on(" Serial ");
}

#[test]
fn threads() {
    all_are_right_on("");
}

#[test]
#[ignore = "needs a GPU, or mesa-vulkan-drivers"]
fn gpu() {
    all_are_right_on("gpu");
}

#[test]
fn an_unknown_back_end_is_an_error() {
    let output = Command::new(HEAT)
        .env("GRANUM_BACKEND", "cuda")
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && message.contains("\"cuda\"; set it to cpu, serial or gpu"));
}

#[test]
fn one_variable_times_traces_and_tunes_heat() {
    let folder = tempfile::tempdir().unwrap();
    let mut heat = Command::new(HEAT);
    // The tuner leaves alone a kernel that is too brief to repay its trials.
    let size = if cfg!(debug_assertions) {
        "150"
    } else {
        "1200"
    };
    heat.args(["--size", size, "--steps", "70"])
        .current_dir(&folder)
        .env_remove("GRANUM_OUTPUT");
    let plain = run(&mut heat);
    let watched = run(heat.env("GRANUM_TOOLS", "timer,trace,tune"));
    assert_eq!(plain.stdout, watched.stdout);

    let table = String::from_utf8(watched.stderr).unwrap();
    let starts =
        |line: &str, words: &[&str]| line.split_whitespace().take(3).eq(words.iter().copied());
    assert!(
        table
            .lines()
            .any(|line| starts(line, &["heat::step", "for", "70"])),
        "{table}"
    );

    let parent = folder.path().join("granum-out");
    assert!(
        fs::read_to_string(parent.join("tuning.json"))
            .unwrap()
            .contains("heat::step")
    );
    let mut entries = fs::read_dir(parent)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let trace = entries
        .find_map(|run| fs::read(run.join("trace.json")).ok())
        .unwrap();
    let trace: Value = serde_json::from_slice(&trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter();
    let steps = events.filter(|event| event["ph"] == "X" && event["name"] == "heat::step");
    assert_eq!(steps.count(), 70);
}

#[cfg(target_os = "linux")]
#[test]
fn a_panic_out_of_main_loses_no_event() {
    let folder = tempfile::tempdir().unwrap();
    // `println!` panics when it cannot write, and `heat` prints inside its region `check`.
    let output = Command::new(HEAT)
        .args(["--size", "20", "--steps", "70"])
        .env("GRANUM_TOOLS", "trace")
        .env("GRANUM_RUN", folder.path())
        .stdout(fs::File::create("/dev/full").unwrap())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(101));
    let trace = fs::read(folder.path().join("trace.json")).unwrap();
    let trace: Value = serde_json::from_slice(&trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let count = |name| events.iter().filter(|event| event["name"] == name).count();
    assert_eq!(
        ["heat::step", "check", "granum_finished"].map(count),
        [70, 1, 1]
    );
}
