//! What is outside the subset is a compile error at that spot, which says what to write.
//!
//! Each line of `cases.rs` that ends in `//~ text` must get an error with that text, and no other
//! line may get one. It takes one run of rustc, against the library that this test was built with.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The newest build of the library that has the macros.
fn library(folder: &Path) -> PathBuf {
    let builds = fs::read_dir(folder).unwrap().filter_map(|entry| {
        let name = entry.unwrap().file_name().into_string().ok()?;
        let hash = name.strip_prefix("libgranum-")?.strip_suffix(".rlib")?;
        let sources = fs::read_to_string(folder.join(format!("granum-{hash}.d"))).ok()?;
        sources.contains("wgsl").then(|| folder.join(&name))
    });
    builds
        .max_by_key(|path| path.metadata().unwrap().modified().unwrap())
        .unwrap()
}

#[test]
fn each_case_gets_its_error() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language/refused/cases.rs");
    let folder = env::current_exe().unwrap().parent().unwrap().to_owned();
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args([
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "--error-format=json",
        ])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!("-Ldependency={}", folder.display()))
        .arg(format!("--extern=granum={}", library(&folder).display()))
        .arg(&cases)
        .output()
        .unwrap();

    let mut errors = Vec::new();
    for line in String::from_utf8(output.stderr).unwrap().lines() {
        let error: serde_json::Value = serde_json::from_str(line).unwrap();
        let spot = error["spans"]
            .as_array()
            .unwrap()
            .iter()
            .find(|span| span["is_primary"] == true);
        if let Some(mut spot) = spot.filter(|_| error["level"] == "error") {
            // One inside a macro of Granum's belongs to the line that used the macro.
            while spot["file_name"].as_str().unwrap() != cases.to_str().unwrap() {
                spot = &spot["expansion"]["span"];
            }
            errors.push((
                spot["line_start"].as_u64().unwrap(),
                error["rendered"].as_str().unwrap().to_owned(),
            ));
        }
    }
    for (number, line) in (1..).zip(fs::read_to_string(cases).unwrap().lines()) {
        // The rendered error quotes the line, and so the text itself.
        let found = errors
            .iter()
            .filter(|(at, _)| *at == number)
            .map(|(_, error)| error.replace(line.trim(), ""));
        let found = String::from_iter(found);
        match line.split_once("//~ ") {
            Some((_, text)) => assert!(
                found.contains(text),
                "line {number} lacks \"{text}\":\n{found}"
            ),
            None => assert!(found.is_empty(), "line {number} should compile:\n{found}"),
        }
    }
}
