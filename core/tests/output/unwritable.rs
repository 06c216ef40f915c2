//! A tool that cannot write says so once, and the program goes on.

use crate::support::*;

/// Enough calls to fill a trace's buffer twice.
const CALLS: u32 = 70_000;

fn program() {
    (0..CALLS).for_each(|_| kernel("step", || ()));
    std::process::exit(7);
}

fn assert_one_message(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(7), "{stderr}");
    assert_eq!(stderr.matches("cannot write").count(), 1, "{stderr}");
    assert!(stderr.contains("set GRANUM_OUTPUT") && stderr.contains("70,000 kernel calls"));
    stderr
}

#[test]
fn the_folder_cannot_be_made() {
    let results = Results::new();
    #[expect(
        clippy::redundant_closure,
        reason = "the closure's type names the test"
    )]
    let mut command = results.command("timer,trace,memory", || program());
    // Nobody can make a folder inside a file, whereas root ignores permissions.
    let file = results.path().join("file");
    std::fs::write(&file, "").unwrap();
    let stderr = assert_one_message(command.env("GRANUM_OUTPUT", file.join("out")));
    assert!(!stderr.contains("profile in") && !stderr.contains("trace in"));
}

#[cfg(unix)]
#[test]
fn the_disk_fills_and_the_trace_keeps_what_it_had() {
    let results = Results::new();
    assert_one_message(&mut results.command("timer,trace", || {
        let limit = libc::rlimit {
            rlim_cur: 1 << 20,
            rlim_max: 1 << 20,
        };
        // SAFETY: `limit` is valid for the call.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
        program();
    }));
    assert!(select(&results.events(), "X", "kernel").len() > 1000);
    assert!(results.profile().warnings[0].contains("trace.json"));
}

#[cfg(unix)]
#[test]
fn the_folder_is_read_only() {
    use std::os::unix::fs::PermissionsExt;
    let results = Results::new();
    let mut command = results.command("timer,trace,memory", || {
        // SAFETY: it touches no memory. It fails unless this is root, who may write anywhere.
        unsafe { libc::seteuid(u16::MAX.into()) };
        program();
    });
    std::fs::set_permissions(results.path(), PermissionsExt::from_mode(0o555)).unwrap();
    assert!(assert_one_message(&mut command).contains("Permission denied"));
}
