//! Devices to test on, kernels that several scenarios use, and child processes.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use granum::gpu::Gpu;
use granum::gpu::wgpu::{self, Features, Limits};
use granum::prelude::*;
use granum::tool::DeviceTime;
use granum::tool::record::Event;

/// A new device on the default adapter, with those of Granum's features that are in `features`.
pub(crate) fn device(features: Features, limits: Limits) -> (wgpu::Device, wgpu::Queue) {
    static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(|| {
        let name = Gpu::get().unwrap().name();
        let mut settings = wgpu::InstanceDescriptor::new_without_display_handle();
        settings.flags = wgpu::InstanceFlags::empty();
        let adapters = wgpu::Instance::new(settings).enumerate_adapters(wgpu::Backends::all());
        let mut adapters = pollster::block_on(adapters).into_iter();
        adapters
            .find(|adapter| adapter.get_info().name == name)
            .unwrap()
    });
    let request = ADAPTER.request_device(&wgpu::DeviceDescriptor {
        required_features: granum::gpu::features(&ADAPTER) & features,
        required_limits: limits,
        ..Default::default()
    });
    pollster::block_on(request).unwrap()
}

/// A GPU that no other test uses.
pub(crate) fn private(features: Features) -> Gpu {
    let (device, queue) = device(features, Limits::default());
    Gpu::from_wgpu(&device, &queue)
}

pub(crate) fn default() -> Backend {
    Backend::Gpu(Gpu::get().unwrap())
}

/// A device with no optional feature, and limits so low that small ranges reach them.
pub(crate) fn cramped() -> Backend {
    static CRAMPED: LazyLock<Gpu> = LazyLock::new(|| {
        let limits = Limits {
            max_compute_invocations_per_workgroup: 32,
            max_compute_workgroup_storage_size: 2048,
            max_compute_workgroups_per_dimension: 100,
            ..Limits::default()
        };
        let (device, queue) = device(Features::empty(), limits);
        Gpu::from_wgpu(&device, &queue)
    });
    Backend::Gpu(*CRAMPED)
}

pub(crate) fn view<T: Value>(backend: Backend, label: &str, values: &[T]) -> View<T, 1> {
    View::from_fn_on(backend, label, [values.len()], |[i]| values[i]).unwrap()
}

pub(crate) fn random(len: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u32(..100)).collect()
}

pub(crate) fn running_sums(values: &[u32]) -> Vec<u32> {
    let add = |sum: &mut u32, value: &u32| {
        *sum += value;
        Some(*sum)
    };
    values.iter().scan(0, add).collect()
}

#[kernel]
pub(crate) fn add_one(_: usize, x: &mut u32) {
    *x += 1;
}

#[kernel]
pub(crate) fn element<T: Value>(_: usize, x: &T) -> T {
    *x
}

pub(crate) fn lines(events: &[Event]) -> Vec<String> {
    let is_timely = |event: &&Event| !matches!(event, Event::DeviceTime(_) | Event::Metadata(..));
    events
        .iter()
        .filter(is_timely)
        .map(Event::to_string)
        .collect()
}

pub(crate) fn device_times(events: &[Event]) -> Vec<DeviceTime> {
    let time = |event: &Event| match event {
        Event::DeviceTime(time) => Some(*time),
        _ => None,
    };
    events.iter().filter_map(time).collect()
}

#[track_caller]
pub(crate) fn assert_says<T>(outcome: granum::Result<T>, label: &str, phrases: &[&str]) {
    let error = outcome.err().expect("an error");
    assert_eq!(error.label(), Some(label), "{error}");
    for phrase in phrases {
        assert!(
            error.to_string().contains(phrase),
            "{phrase:?} is not in: {error}"
        );
    }
}

const ROLE: &str = "GPU_TEST_ROLE";

/// What this process was asked to do, if it is a [`child`].
pub(crate) fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// Runs the current test again in a process of its own, with results going to `folder`. Returns
/// its exit code, which is `None` after a signal or a hang, and its standard error.
pub(crate) fn child(
    role: &str,
    variables: &[(&str, &str)],
    folder: &Path,
) -> (Option<i32>, String) {
    let log = folder.join("stderr");
    let mut process = Command::new(env::current_exe().unwrap())
        .args([
            "--exact",
            thread::current().name().unwrap(),
            "--include-ignored",
            "--nocapture",
        ])
        .envs([(ROLE, role), ("GRANUM_TOOLS", ""), ("RUST_BACKTRACE", "0")])
        .envs(variables.iter().copied())
        .env("GRANUM_OUTPUT", folder)
        .stdout(Stdio::null())
        .stderr(fs::File::create(&log).unwrap())
        .spawn()
        .unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while process.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(5));
    }
    process.kill().unwrap();
    (
        process.wait().unwrap().code(),
        fs::read_to_string(log).unwrap(),
    )
}
