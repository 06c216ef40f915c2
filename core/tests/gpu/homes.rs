//! With no `on`, a kernel runs where its data is, whatever `GRANUM_BACKEND` says.

use granum::gpu::Gpu;
use granum::prelude::*;
use granum::tool::record::Event;
use granum::tuning::{Context, Variable};

use crate::support::{add_one, child, cramped, default, element, role, view};

#[kernel]
fn index(i: usize) -> u32 {
    i as u32
}

/// The name of the device that runs the one kernel of `work`.
fn device_of(work: impl FnOnce()) -> &'static str {
    let device = |event| match event {
        Event::BeginKernel(kernel) => Some(kernel.device.name),
        _ => None,
    };
    granum::record(work).into_iter().find_map(device).unwrap()
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_kernel_runs_where_its_data_is() {
    let Some(named) = role() else {
        for named in ["", "serial", "gpu", "gpuu"] {
            let folder = tempfile::tempdir().unwrap();
            let (code, stderr) = child(named, &[("GRANUM_BACKEND", named)], folder.path());
            assert_eq!(code, Some(0), "{stderr}");
            assert_eq!(
                stderr.matches("GRANUM_BACKEND is").count(),
                usize::from(named == "gpuu"),
                "{stderr}"
            );
        }
        return;
    };
    let on = |backend| device_of(|| _ = parallel_reduce("", 1.on(backend), Sum, index()));
    let host = on(if named == "serial" {
        Backend::Serial
    } else {
        Backend::Cpu
    });

    let (mut x, mut sums) = (vec![1_u32; 1000], vec![0_u32; 1000]);
    assert_eq!(
        device_of(|| parallel_for("", 1000, add_one(&mut x)).unwrap()),
        host
    );
    assert_eq!(
        device_of(|| parallel_for("", 1000, (&mut x).each(|_, x| *x += 1))),
        host
    );
    assert_eq!(
        parallel_scan("", 1000, Sum, Scan::inclusive(&mut sums, &x)).unwrap(),
        3000
    );
    assert_eq!(
        view(Backend::Cpu, "x", &x)
            .mirror()
            .unwrap()
            .to_vec()
            .unwrap(),
        x
    );
    assert!(granum::limits(1000, &add_one(&mut x)).is_ok());

    for backend in [default(), cramped()] {
        let (mut y, mut total) = (view(backend, "y", &x), [0]);
        assert_eq!(
            device_of(|| parallel_for("", 1000, add_one(&mut y)).unwrap()),
            on(backend)
        );
        parallel_reduce("", 1000, Sum, element(&y).then(store(&mut total))).unwrap();
        parallel_reduce("", 5, Sum, index().then(store(&mut y))).unwrap();
        assert_eq!((total[0], y.to_vec().unwrap()[0]), (4000, 10));
        let keep = (&mut total).each_with(|_, total, sum: u32| *total = sum);
        parallel_reduce("", 2, Sum, element(&y).then(keep)).unwrap();
        assert_eq!(total[0], 10 + 4);
    }

    // With no data, the variable chooses.
    match Backend::from_env() {
        Ok(backend) => assert_eq!(
            device_of(|| _ = parallel_reduce("", 1, Sum, index())),
            on(backend)
        ),
        Err(_) => assert!(named == "gpuu" && parallel_reduce("", 1, Sum, index()).is_err()),
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_tuner_does_not_open_the_default_gpu() {
    if role().is_some() {
        let buffer = Variable::integers("buffer", 1..=8, 2);
        Context::new("read input").fastest(&buffer, |_| ());
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Default::default())).unwrap();
        return Gpu::from_wgpu(&device, &queue).make_default().unwrap();
    }
    let variables = [("GRANUM_BACKEND", "gpu"), ("GRANUM_TOOLS", "tune")];
    let (code, stderr) = child("context", &variables, tempfile::tempdir().unwrap().path());
    assert_eq!(code, Some(0), "{stderr}");
}
