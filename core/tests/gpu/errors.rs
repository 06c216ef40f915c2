//! Refusals before a dispatch begins, and a device that is lost.

use std::error::Error;

use granum::ErrorKind;
use granum::gpu::wgpu::{self, DeviceType, Features};
use granum::gpu::{Gpu, Wgsl};
use granum::prelude::*;

use crate::support::{add_one, assert_says, child, cramped, default, element, private, role, view};

#[kernel]
fn count_to(_: usize, count: &mut u32, laps: u32) {
    for lap in 0..laps {
        *count = count.wrapping_mul(3).wrapping_add(lap);
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_long_loop_is_right_or_an_error() {
    let gpu = private(Features::all());
    let mut count = view(Backend::Gpu(gpu), "count", &[0]);
    parallel_for(
        "long",
        1.on(Backend::Gpu(gpu)),
        count_to(&mut count, 200_000),
    )
    .unwrap();
    let expected = (0..200_000).fold(0_u32, |count, lap| count.wrapping_mul(3).wrapping_add(lap));
    match count.to_vec() {
        Ok(count) => assert_eq!(count, [expected]),
        cut => {
            assert_eq!(gpu.device().adapter_info().device_type, DeviceType::Cpu);
            assert_says(cut, "long", &["ended a loop early"]);
        }
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn doubles_are_exact_or_refused_before_the_launch() {
    // Single precision would lose the small ones.
    let values: Vec<f64> = (0..1000)
        .map(|i| 1.0 + f64::from(i) / (1_u64 << 40) as f64)
        .collect();
    let (rich, poor) = (view(default(), "x", &values), view(cramped(), "x", &values));
    if Gpu::get()
        .unwrap()
        .device()
        .features()
        .contains(Features::SHADER_F64)
    {
        let sum = parallel_reduce("sum", 1000.on(default()), Sum, element(&rich));
        assert_eq!(sum.unwrap(), values.iter().sum::<f64>());
    }
    let events = granum::record(|| {
        assert_says(
            parallel_reduce("sum", 1000.on(cramped()), Sum, element(&poor)),
            "sum",
            &["no `f64`"],
        );
    });
    assert_eq!(events, []);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn data_must_be_where_its_kernel_runs() {
    let (mut host, mut other) = (
        view(Backend::Cpu, "host", &[0]),
        view(cramped(), "other", &[0]),
    );
    assert_says(
        parallel_for("up", 1.on(default()), add_one(&mut host)),
        "up",
        &["\"host\" is not on the GPU"],
    );
    assert_says(
        parallel_for("across", 1.on(default()), add_one(&mut other)),
        "across",
        &["\"other\" is not on the GPU"],
    );
    assert_says(
        parallel_for("down", 1.on(Backend::Cpu), add_one(&mut other)),
        "down",
        &["\"other\" is in a GPU's memory"],
    );
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
#[should_panic = "a closure cannot run on a GPU"]
fn a_closure_is_never_run_on_the_cpu_instead() {
    parallel_for("closure", 1.on(default()), each_index(|_: usize| ()));
}

#[kernel]
fn nothing(_: [usize; 2]) {}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_range_or_a_tile_past_the_limits_is_refused() {
    let run = |range: MdRange<2>| parallel_for("huge", range.on(cramped()), nothing());
    assert_says(
        run(MdRange::new([0, 0], [1, 1 << 32])),
        "huge",
        &["4294967296 indices along an axis"],
    );
    assert_says(
        run(MdRange::new([0, 0], [1 << 20; 2])),
        "huge",
        &["split the range"],
    );
    assert_says(
        run(MdRange::new([0, 0], [1024; 2]).tile([1024; 2])),
        "huge",
        &["1048576 items in a tile"],
    );
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_destroyed_device_gives_errors() {
    let gpu = private(Features::all());
    let backend = Backend::Gpu(gpu);
    let mut x = view(backend, "x", &[0; 100]);
    let events = granum::record(|| {
        parallel_for("before", 100.on(backend), add_one(&mut x)).unwrap();
        gpu.device().destroy();
        assert_says(x.to_vec(), "x", &["lost", "destroyed"]);
        assert_says(
            parallel_for("after", 100.on(backend), add_one(&mut x)),
            "after",
            &["lost"],
        );
        assert_says(
            parallel_reduce("new", 100.on(backend), Sum, element(&x)),
            "new",
            &["lost"],
        );
        assert!(View::<u32, 1>::new_on(backend, "y", [1]).is_err());
        assert!(gpu.fence().is_err());
    });
    let times = crate::support::device_times(&events);
    assert_eq!(
        times
            .iter()
            .filter(|time| time.kernel.label.as_str() == "before")
            .count(),
        1
    );
}

#[kernel]
fn past_the_end(i: usize, x: ViewRef<u32, 1>) -> u32 {
    x[i + 1]
}

#[track_caller]
fn kind<T>(outcome: granum::Result<T>) -> ErrorKind {
    outcome.err().expect("an error").kind()
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_caller_can_tell_errors_apart_without_their_text() {
    let gpu = private(Features::empty());
    let (backend, huge) = (Backend::Gpu(gpu), [1 << 60]);
    let (mut x, doubles) = (view(backend, "x", &[1]), view(backend, "d", &[1.0]));
    assert_eq!(
        kind(View::<u32, 1>::new_on(Backend::Cpu, "", huge)),
        ErrorKind::OutOfMemory
    );
    assert_eq!(
        kind(View::<u32, 1>::new_on(backend, "", huge)),
        ErrorKind::Limit
    );
    assert_eq!(
        kind(parallel_for("", 2, add_one(&mut x))),
        ErrorKind::Mismatch
    );
    assert_eq!(
        kind(parallel_for("", 1.on(Backend::Cpu), add_one(&mut x))),
        ErrorKind::WrongMemory
    );
    assert_eq!(
        kind(parallel_reduce("", 1, Sum, element(&doubles))),
        ErrorKind::Unsupported
    );
    assert_eq!(
        kind(parallel_reduce("", 1, Sum, past_the_end(&x))),
        ErrorKind::Fault
    );
    assert_eq!(kind(gpu.make_default()), ErrorKind::WrongTime);

    let too_wide = Wgsl::new("@compute @workgroup_size(4096) fn main() {}");
    let error = too_wide.bind().dispatch("", [1]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Shader);
    assert!(error.source().unwrap().is::<wgpu::Error>());

    gpu.device().destroy();
    assert_eq!(kind(x.to_vec()), ErrorKind::DeviceLost);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_missing_gpu_is_told_from_a_mistyped_variable() {
    if let Some(expected) = role() {
        return assert_eq!(format!("{:?}", kind(Backend::from_env())), expected);
    }
    for (name, expected) in [("gpu", "NoGpu"), ("gup", "Configuration")] {
        let variables = [
            ("GRANUM_BACKEND", name),
            ("WGPU_ADAPTER_NAME", "no such card"),
        ];
        let (code, log) = child(expected, &variables, tempfile::tempdir().unwrap().path());
        assert_eq!(code, Some(0), "{log}");
    }
}
