//! Users' text stays text, and standard output stays the program's.

use crate::support::*;

const LABELS: [&str; 8] = [
    r#"say "hi" \ there"#,
    "two\nlines\r",
    "nul\0inside",
    "\x1b[2J\x1b]0;title\x07\u{9b}1m",
    "</script><b>",
    "=SUM(A1)",
    "🌾 grain",
    "\u{202e}reversed",
];

#[test]
fn odd_labels_are_exact_in_files_and_inert_in_the_terminal() {
    let results = Results::new();
    let stderr = stderr_of(&mut results.command("timer,trace,memory,log", || {
        for label in LABELS {
            let _region = granum::region(label);
            kernel(label, || granum::mark(label));
            granum::Section::new(label).start();
            granum::metadata(label, label);
            let host = granum_host::Host::carried_here;
            let view = place(label, label, 1);
            kernel(label, || {
                host().unwrap().allocate(view, 8);
                drop(host().unwrap().begin_copy(view, view, 8));
                drop(host().unwrap().begin_fence(label, gpu(), false));
            });
        }
    }));
    assert!(!stderr.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'));
    assert!(
        stderr.contains(r"two\nlines\r  ") && stderr.contains("🌾 grain"),
        "{stderr}"
    );
    let (profile, events) = (results.profile(), results.events());
    let kernels = profile.kernels();
    for label in LABELS {
        assert!(
            kernels
                .iter()
                .any(|row| row.label == label && row.calls() == 2)
        );
        assert_eq!(profile.metadata[label], label);
        // Two kernels, a region, a mark, a fence, and a section's two ends.
        assert_eq!(
            events.iter().filter(|event| event["name"] == label).count(),
            7
        );
    }
}

#[test]
fn no_tool_changes_standard_output() {
    let stdout = |tools: &str| {
        let results = Results::new();
        let mut command = results.command(tools, || {
            let _region = granum::region("print");
            (0..3).for_each(|line| kernel("print", || println!("line {line}")));
        });
        let output = command.output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    let plain = stdout("");
    assert!(plain.ends_with("line 0\nline 1\nline 2\n"));
    for tools in granum_tools::NAMES
        .iter()
        .copied()
        .chain([&*granum_tools::NAMES.join(",")])
    {
        assert_eq!(stdout(tools), plain, "with {tools}");
    }
}
