//! What a Kokkos tool hears of `cg` on each back end.

use std::fs;
use std::process::Command;

use anyhow::ensure;
use granum::Backend;

use crate::{Outcome, is_cpu};

on_every_backend!(devices_spaces_and_fences_are_those_of_kokkos);

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The steps that `cg` took, and the log of a tool that is built with `flags`.
fn solve(backend: &str, flags: &[&str]) -> anyhow::Result<(usize, String)> {
    let folder = tempfile::tempdir()?;
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o", "probe.so", "-DNAME=\"probe\""])
        .args(flags);
    cc.arg(format!("-I{ROOT}/tools-api/include"));
    cc.arg(format!(
        "{ROOT}/tools/library/tests/boundary/programs/probe.c"
    ));
    ensure!(cc.current_dir(&folder).status()?.success());

    let mut cg = Command::new(env!("CARGO_BIN_EXE_cg"));
    cg.envs([("GRANUM_BACKEND", backend), ("GRANUM_TOOLS", "./probe.so")]);
    let output = cg.args(["--size", "4"]).current_dir(&folder).output()?;
    ensure!(output.status.success(), "{output:?}");
    let summary = String::from_utf8(output.stdout)?;
    let steps = summary.split(' ').find_map(|word| word.parse().ok());
    Ok((
        steps.unwrap(),
        fs::read_to_string(folder.path().join("probe.log"))?,
    ))
}

fn devices_spaces_and_fences_are_those_of_kokkos(backend: Backend) -> Outcome {
    let (name, id, space) = match backend {
        Backend::Serial => ("serial", "1", "Host"),
        Backend::Cpu => ("cpu", "1000001", "Host"),
        _ => ("gpu", "2000001", "Cuda-Gpu"),
    };
    for (flags, wants_fences) in [(&[][..], true), (&["-DNO_FENCES"], false)] {
        let (steps, log) = solve(name, flags)?;
        let count = |text: &str| log.matches(text).count();
        assert_eq!(count("FAULT"), 0);
        assert_eq!(count(&format!("begin reduce cg::product @{id}\n")), steps);
        assert_eq!(count(&format!("allocate {space}:cg::x 512\n")), 1);
        // One at each end of three kernels a step, of the first kernel and of the region.
        let fences = 2 * (3 * steps + 2) * usize::from(wants_fences && !is_cpu(backend));
        assert_eq!(count("Kokkos Profile Tool Fence"), fences);
    }
    Ok(())
}
