//! Builds the `granum` command, for the suites that measure it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use serde_json::Value;

pub(crate) fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The path of a release build of `granum`.
pub(crate) fn build_granum() -> anyhow::Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "-p", "granum-cli"]);
    cargo.args(["--message-format", "json"]);
    let messages = output(cargo.current_dir(workspace()))?;
    let mut messages = messages.lines().flat_map(serde_json::from_str::<Value>);
    let path = messages.find_map(|message| Some(message["executable"].as_str()?.into()));
    path.context("cargo built no `granum`")
}

/// The standard output of a command that must succeed.
pub(crate) fn output(command: &mut Command) -> anyhow::Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}
