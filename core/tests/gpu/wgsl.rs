//! Hand-written shaders.

use granum::gpu::Wgsl;
use granum::prelude::*;

use crate::support::{assert_says, cramped, default, device_times, lines, view};
use crate::tuning::{Scripted, assert_timed, three};

static AXPY: Wgsl = Wgsl::new(
    "@group(0) @binding(0) var<storage, read> x: array<u32>;
     @group(0) @binding(1) var<storage, read_write> y: array<u32>;
     struct Values { offset: vec2<u32>, a: u32 }
     @group(0) @binding(3) var<uniform> values: Values;
     override threads = 16u;

     @compute @workgroup_size(threads)
     fn axpy(@builtin(global_invocation_id) id: vec3<u32>) {
         if id.x < arrayLength(&y) { y[id.x] += values.a * x[id.x] + values.offset.y; }
     }",
);

const VALUES: ([u32; 2], u32) = ([0, 5], 3);

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_shader_is_a_kernel_whose_workgroup_the_tuner_may_choose() {
    let (x, mut y) = (
        view(default(), "x", &[2_u32; 1001]),
        view(default(), "y", &[0_u32; 1001]),
    );
    let mut axpy = || {
        AXPY.bind()
            .read(0, &x)
            .write(1, &mut y)
            .values(VALUES)
            .dispatch("", [1001])
            .unwrap()
    };
    let events = granum::record(&mut axpy);
    assert_eq!(lines(&events), ["begin for axpy", "end for axpy"]);
    let [time] = device_times(&events).try_into().unwrap();
    assert!(time.span.is_ok() && time.kernel.shape.values() == [16, 1]);
    assert_timed(&Scripted::run(three, axpy));
    assert!(y.to_vec().unwrap().iter().all(|&y| y == 4 * 11));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn an_open_size_grows_to_cover_a_long_range_if_it_can() {
    let (x, mut y) = (
        view(cramped(), "x", &[2_u32; 3000]),
        view(cramped(), "y", &[0_u32; 3000]),
    );
    let mut axpy = |len| {
        AXPY.bind()
            .read(0, &x)
            .write(1, &mut y)
            .values(VALUES)
            .dispatch("axpy", [len])
    };
    axpy(3000).unwrap();
    axpy(0).unwrap();
    assert_says(
        axpy(3201),
        "axpy",
        &["workgroups along an axis", "allows 100"],
    );
    assert_eq!(y.to_vec().unwrap(), [11; 3000]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn one_of_several_entry_points_runs_on_a_grid() {
    let source = "@group(0) @binding(0) var<storage, read_write> cells: array<u32>;
        @group(1) @binding(0) var unused: texture_2d<f32>;
        override side: u32;
        @compute @workgroup_size(1) fn other() { _ = textureDimensions(unused); }
        @compute @workgroup_size(side, side)
        fn number(@builtin(global_invocation_id) id: vec3<u32>) {
            if id.x < 50u && id.y < 20u { cells[50u * id.y + id.x] += 50u * id.y + id.x; }
        }";
    let mut cells = View::<u32, 2>::new_on(default(), "cells", [20, 50]).unwrap();
    let mut run = |shader: &Wgsl| {
        shader
            .bind()
            .write(0, &mut cells)
            .dispatch("grid", [50, 20])
    };
    assert_says(
        run(&Wgsl::new(source)),
        "grid",
        &["[\"other\", \"number\"]", "entry_point"],
    );
    assert_says(
        run(&Wgsl::new(source).entry_point("other")),
        "grid",
        &["line 2", "group 0"],
    );
    let number = Wgsl::from(source.to_owned()).entry_point("number");
    assert_timed(&Scripted::run(three, || run(&number).unwrap()));
    assert!(
        cells
            .to_vec()
            .unwrap()
            .into_iter()
            .eq((0..1000).map(|i| 3 * i))
    );
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn mistakes_are_errors_with_the_label_and_the_line() {
    let mut y = view(cramped(), "y", &[1_u32; 4]);
    let mut run = |body: &str| {
        let head = "enable wgpu_f64;\n".repeat(body.contains("f64").into());
        let source = format!(
            "{head}@group(0) @binding(0) var<storage, read_write> y: array<u32, 5>;\n@compute @workgroup_size(1) fn main() {{\n{body}\n}}"
        );
        Wgsl::from(source)
            .bind()
            .write(0, &mut y)
            .dispatch("mine", [1])
    };
    assert_says(run("y[0] = missing;"), "mine", &["wgsl:3:8", "missing"]);
    assert_says(run("y[0] = 1.5f;"), "mine", &["wgsl:3:"]);
    assert_says(run("y[0] = u32(f64(y[1]));"), "mine", &["wgsl:1:", "f64"]);
    assert_says(run("y[0] = 7u;"), "mine", &["16", "20"]);

    let (x, host) = (
        view(cramped(), "x", &[0_u32; 4]),
        view(Backend::Cpu, "host", &[0_u32; 4]),
    );
    let bound = || AXPY.bind().values(VALUES).read(0, &x);
    assert_says(bound().dispatch("axpy", [4]), "axpy", &["`write(1, ..)`"]);
    assert_says(
        bound().read(1, &y).dispatch("axpy", [4]),
        "axpy",
        &["`write(1, ..)`"],
    );
    assert_says(
        bound()
            .read(0, &host)
            .write(1, &mut y)
            .dispatch("axpy", [4]),
        "axpy",
        &["\"host\" is not on"],
    );
    assert_says(
        bound().write(1, &mut y).values(3_u32).dispatch("axpy", [4]),
        "axpy",
        &["16 bytes", "gave 4"],
    );
    assert_eq!(y.to_vec().unwrap(), [1; 4]);
}
