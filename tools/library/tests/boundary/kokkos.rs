//! A real Kokkos program, with our library and the sample tools.

use std::process::Command;

use crate::support::{Ran, Sandbox, assert_calls, program, rust_library, source};

#[test]
#[ignore = "needs g++ and libtrilinos-kokkos-dev"]
fn a_kokkos_program_gives_exact_counts() {
    let sandbox = Sandbox::new();
    let mut compiler = sandbox.command("g++");
    compiler.args(["-I/usr/include/trilinos", &program("app.cpp"), "-o", "app"]);
    Ran::of(compiler.args(["-ltrilinos_kokkoscore", "-ldl"])).ok();
    let with = |library: &str| -> Command {
        let mut app = sandbox.command(sandbox.path("app"));
        app.env("KOKKOS_PROFILE_LIBRARY", library);
        app
    };

    let mut app = with(rust_library("granum_tools"));
    let ran = Ran::of(app.env("GRANUM_TOOLS", "timer,trace,memory")).ok();
    assert!(ran.stdout.ends_with("499500\n"));
    let profile = sandbox.profile();
    let tree = [
        ("solve", 1),
        ("solve/fill", 25),
        ("solve/sum", 5),
        ("offsets", 1),
    ];
    assert_calls(&profile, &tree);
    assert_eq!(
        ["fill", "sum", "offsets"].map(|name| sandbox.slices(name)),
        [25, 5, 1]
    );
    assert_eq!(profile.copies[0].bytes, 8000);
    assert!(!ran.said("fill").is_empty());

    let ran = Ran::of(&mut with(rust_library("slowest"))).ok();
    assert_eq!(ran.said("slowest of 31 kernels").len(), 1);

    sandbox.c_library("count", &[&source("examples/c-tool/count.c")]);
    let ran = Ran::of(&mut with("./count.so")).ok();
    assert_eq!(ran.said("count: 31 kernels").len(), 1);
}
