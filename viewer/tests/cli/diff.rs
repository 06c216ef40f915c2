use granum_tools::format::Node;
use serde_json::{Value, json};

use crate::runs::{MS, kernel, profile};
use crate::support::{Scratch, columns, stderr};

fn save(scratch: &Scratch, name: &str, nodes: impl Into<Vec<Node>>) {
    scratch.save(name, &profile(1000 * MS, nodes));
}

fn verdicts(scratch: &Scratch, runs: &[&str]) -> Value {
    let text = scratch.stdout(&[&["diff", "--format", "json"], runs].concat());
    columns(
        &serde_json::from_str::<Value>(&text).unwrap()["kernels"],
        &["label", "verdict"],
    )
}

fn fails(scratch: &Scratch, runs: &[&str], limit: &str) -> bool {
    let mut command = scratch.granum(&[&["diff", "--fail-above", limit], runs].concat());
    let output = command.output().unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 1)),
        "{}",
        stderr(&output)
    );
    !output.status.success()
}

#[test]
fn gives_each_kernel_a_verdict_and_fails_only_above_the_limit() {
    let scratch = Scratch::new();
    let kernels = |[slow, fast, steady, tiny]: [u64; 4], last: &str| {
        let named = [
            ("slow", slow),
            ("fast", fast),
            ("steady", steady),
            ("tiny", tiny),
            (last, 100),
        ];
        named.map(|(label, microseconds)| kernel(label, 100, microseconds * 1000))
    };
    save(&scratch, "a", kernels([2000, 1000, 3000, 5], "old"));
    save(&scratch, "b", kernels([3000, 500, 3150, 20], "new"));
    let expected = json!([
        ["slow", "slower"],
        ["fast", "faster"],
        ["old", "removed"],
        ["new", "added"],
        ["steady", "same"],
        ["tiny", "minor"]
    ]);
    assert_eq!(verdicts(&scratch, &["a", "b"]), expected);
    assert!(scratch.stdout(&["diff", "a", "b"]).contains("+50.0 %"));
    assert!(fails(&scratch, &["a", "b"], "49%"));
    assert!(!fails(&scratch, &["a", "b"], "51"));
    assert!(!fails(&scratch, &["a", "a"], "0"));
}

#[test]
fn a_costly_new_kernel_fails_and_a_renamed_one_does_not() {
    let scratch = Scratch::new();
    save(&scratch, "a", [kernel("step", 100, MS)]);
    save(&scratch, "renamed", [kernel("advance", 100, MS)]);
    save(
        &scratch,
        "more",
        [kernel("step", 100, MS), kernel("check", 30, MS)],
    );
    assert!(!fails(&scratch, &["a", "renamed"], "10"));
    assert!(fails(&scratch, &["a", "more"], "10"));
}

#[test]
fn several_runs_a_side_show_a_small_change_unless_they_disagree() {
    let scratch = Scratch::new();
    let runs = [
        ("a", [1000, 1005, 995]),
        ("b", [1060, 1066, 1054]),
        ("c", [900, 1200, 1500]),
    ];
    for (side, times) in runs {
        for (run, microseconds) in times.into_iter().enumerate() {
            save(
                &scratch,
                &format!("{side}{run}"),
                [kernel("step", 100, microseconds * 1000)],
            );
        }
    }
    let verdict =
        |runs: &str| verdicts(&scratch, &runs.split(' ').collect::<Vec<_>>())[0][1].take();
    assert_eq!(verdict("a0 b0"), "same");
    assert_eq!(verdict("a0 a1 a2 --vs b0 b1 b2"), "slower");
    assert_eq!(verdict("a0 a1 a2 --vs c0 c1 c2"), "unclear");
    assert!(
        scratch
            .refusal(&["diff", "a0", "a1", "b0"])
            .contains("--vs")
    );
}
