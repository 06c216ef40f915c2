//! The contenders on a GPU. Each is a process that holds its data and runs what it is asked, so
//! that they can take turns.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::measure::interleaved;

pub(crate) fn has_nvcc() -> bool {
    Command::new("nvcc").arg("--version").output().is_ok()
}

/// Compiles the first of these named `sources` in `folder`, and gives the program.
pub(crate) fn nvcc(sources: &[(&str, &str)], folder: &Path) -> Result<PathBuf> {
    for (name, text) in sources {
        fs::write(folder.join(name), text)?;
    }
    let program = folder.join("cuda");
    let status = Command::new("nvcc")
        .args([
            "-O3",
            "-std=c++17",
            "-arch=native",
            "--extended-lambda",
            "-o",
        ])
        .args([&program, &folder.join(sources[0].0)])
        .status()
        .context("cannot run nvcc: install CUDA, or leave its peer out")?;
    ensure!(status.success(), "nvcc failed");
    Ok(program)
}

/// The median seconds of each contender for some repeats of `work`. Their results must agree
/// within the relative `tolerance`.
pub(crate) fn race(
    rounds: usize,
    (work, repeats): (&str, usize),
    ours: &mut Contender,
    rival: &mut Contender,
    tolerance: f64,
) -> Result<[f64; 2]> {
    let times = interleaved(
        rounds,
        [&mut || ours.sample(work, repeats), &mut || {
            rival.sample(work, repeats)
        }],
    )?;
    let (ours, theirs) = (ours.result, rival.result);
    ensure!(
        ours == theirs || (ours / theirs - 1.0).abs() < tolerance,
        "{work} gave {ours}, but {theirs} on the other side"
    );
    Ok(times)
}

/// A process that answers each line `WORK REPEATS` with its seconds and a result.
#[derive(Debug)]
pub(crate) struct Contender {
    process: Child,
    answers: BufReader<ChildStdout>,
    pub(crate) result: f64,
}

impl Contender {
    /// This program with `arguments`, under `tools`, which write to `folder`.
    pub(crate) fn granum(arguments: &[&str], tools: &str, folder: &Path) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args(arguments).envs([
            ("GRANUM_BACKEND", "gpu"),
            ("GRANUM_TOOLS", tools),
            ("GRANUM_SUMMARY", "off"),
            ("GRANUM_LIMITS", "on"),
        ]);
        Self::start(command.envs([("GRANUM_RUN", folder), ("GRANUM_CACHE", folder)]))
    }

    pub(crate) fn cuda(program: &Path, sizes: &[usize]) -> Result<Self> {
        Self::start(Command::new(program).args(sizes.iter().map(usize::to_string)))
    }

    fn start(command: &mut Command) -> Result<Self> {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().expect("it was piped"));
        Ok(Self {
            process,
            answers,
            result: f64::NAN,
        })
    }

    pub(crate) fn sample(&mut self, work: &str, repeats: usize) -> Result<f64> {
        let requests = self.process.stdin.as_mut().expect("it was piped");
        requests.write_all(format!("{work} {repeats}\n").as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        let Some((seconds, result)) = answer.trim().split_once(' ') else {
            bail!("a contender failed at {work}");
        };
        self.result = result.parse()?;
        Ok(seconds.parse()?)
    }

    /// Ends its input, and waits until its tools have written their files.
    pub(crate) fn finish(&mut self) -> Result<()> {
        ensure!(
            self.process.wait()?.success(),
            "a contender failed at its exit"
        );
        Ok(())
    }
}

impl Drop for Contender {
    fn drop(&mut self) {
        // It has given all that was asked of it, and must not write to a folder that is gone.
        _ = self.finish();
    }
}
