//! The log's last line.

use crate::support::*;

#[test]
fn the_last_line_names_the_kernel_that_crashed() {
    for crash in ["abort", "panic"] {
        let results = Results::new();
        let mut command = results.command("log", || {
            let _ = std::panic::catch_unwind(|| {
                let _solve = granum::region("solve");
                kernel("fine", || ());
                kernel("culprit", || {
                    granum::mark("half way");
                    assert_eq!(std::env::var("CRASH").unwrap(), "abort");
                    std::process::abort();
                });
            });
        });
        let output = command
            .env("CRASH", crash)
            .current_dir(results.path())
            .output()
            .unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let lines: Vec<_> = stderr
            .lines()
            .filter(|line| line.starts_with("granum:"))
            .collect();
        assert!(lines[0].ends_with(r#"begin region "solve""#), "{stderr}");
        assert!(lines[2].contains(r#"  end iterator "fine""#), "{stderr}");
        assert!(lines.last().unwrap().contains(r#""culprit""#), "{stderr}");
    }
}
