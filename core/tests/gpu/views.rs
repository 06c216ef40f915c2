//! Device views: limits, copies, order, their events, and sharing with wgpu code.

use granum::gpu::Gpu;
use granum::gpu::wgpu::{self, Features, Limits};
use granum::prelude::*;
use granum::tool::record::Event;

use crate::support::{
    add_one, assert_says, default, device, element, lines, private, random, view,
};

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_view_may_be_as_large_as_the_device_allows_and_no_larger() {
    let gpu = Gpu::get().unwrap();
    let (limit, most) = (gpu.max_view_bytes(), gpu.max_view_bytes() as usize / 4);
    let past = View::<u32, 1>::new_on(default(), "past", [most + 1]);
    assert_says(
        past,
        "past",
        &[&format!("needs {} bytes", 4 * most + 4), &limit.to_string()],
    );
    assert_says(
        View::<u32, 2>::new_on(default(), "absurd", [usize::MAX; 2]),
        "absurd",
        &["limit"],
    );

    // 640 MB, where the adapter allows.
    let len = most.min(160_000_000);
    let mut large = View::new_on(default(), "large", [len]).unwrap();
    parallel_for("end", (len - 1000..len).on(default()), add_one(&mut large)).unwrap();
    let sum = parallel_reduce("sum", (len - 5000..len).on(default()), Sum, element(&large));
    assert_eq!(sum.unwrap(), 1000);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_copy_of_several_pieces_arrives_whole() {
    let values: Vec<u32> = (0..9_000_001).collect();
    let mut data = View::new_on(default(), "data", [values.len()]).unwrap();
    deep_copy(&mut data, &values).unwrap();
    let mut second = View::<u32, 1>::new_on(default(), "second", data.extents()).unwrap();
    deep_copy(&mut second, &data).unwrap();
    assert!(second.to_vec().unwrap() == values);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn uploads_kernels_and_copies_keep_their_order() {
    let (mut a, mut b) = (view(default(), "a", &[10]), view(default(), "b", &[0]));
    for round in 0..300 {
        parallel_for("add", 1.on(default()), add_one(&mut a)).unwrap();
        deep_copy(&mut b, &a).unwrap();
        if round % 100 == 99 {
            deep_copy(&mut a, &[1000 * round]).unwrap();
        }
    }
    assert_eq!(
        (a.to_vec().unwrap(), b.to_vec().unwrap()),
        (vec![299_000], vec![199_100])
    );
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn strided_structs_travel_between_any_two_places() {
    let values: Vec<_> = random(7000)
        .into_iter()
        .map(|n| (n % 2 == 0, [n as f32; 2], n as usize))
        .collect();
    let expected: Vec<_> = (0..3500)
        .map(|i| values[(99 - i % 100) * 70 + i / 100 * 2])
        .collect();
    let places = [
        Backend::Cpu,
        default(),
        Backend::Gpu(private(Features::empty())),
    ];
    for (source, target) in places
        .into_iter()
        .flat_map(|source| places.map(|target| (source, target)))
    {
        let from = view(source, "from", &values);
        let from = from
            .view()
            .reshape([100, 70])
            .reversed(0)
            .step_by(1, 2)
            .transposed();
        let mut to = View::new_on(target, "to", [35, 203]).unwrap();
        deep_copy(to.view_mut().slice(1, 3..).step_by(1, 2), from).unwrap();
        let (written, gaps) = to.view().slice(1, 3..).split_even_odd(1);
        assert!(
            written.to_vec().unwrap() == expected,
            "{source:?} to {target:?}"
        );
        assert!(gaps.to_vec().unwrap().iter().all(|gap| *gap == Value::ZERO));
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn one_part_of_a_view_is_copied_to_another() {
    let mut data = view(default(), "data", &[1, 2, 3, 4, 5, 6_u32]);
    let (front, back) = data.view_mut().split_at(0, 3);
    deep_copy(back, &front).unwrap();
    assert_eq!(data.to_vec().unwrap(), [1, 2, 3, 1, 2, 3]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn tools_see_allocations_copies_and_the_waits_for_them() {
    let gpu = Gpu::get().unwrap();
    let events = granum::record(|| {
        let mut small = View::<u32, 1>::new_on(default(), "small", [3]).unwrap();
        deep_copy(&mut small, &[1, 2, 3]).unwrap();
        small.to_vec().unwrap();
        drop(small);
        View::<u32, 1>::new_on(default(), "large", [1 << 20])
            .unwrap()
            .to_vec()
            .unwrap();
        gpu.fence().unwrap();
    });
    let expected = "allocate small
        begin copy (borrowed) to small, end copy (borrowed) to small
        begin copy small to (borrowed), begin fence granum::deep_copy
        end fence granum::deep_copy, end copy small to (borrowed)
        deallocate small, allocate large
        begin fence granum::deep_copy, end fence granum::deep_copy
        begin copy large to (borrowed), end copy large to (borrowed)
        deallocate large, begin fence granum::fence, end fence granum::fence";
    assert_eq!(
        lines(&events),
        expected
            .split([',', '\n'])
            .map(str::trim)
            .collect::<Vec<_>>()
    );
    let Event::Allocate(small) = &events[0] else {
        panic!("{events:?}")
    };
    assert_eq!((small.place.space.as_str(), small.bytes), ("Gpu", 12));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn an_application_reads_and_writes_a_view_on_its_own_device() {
    let (device, queue) = device(Features::empty(), Limits::downlevel_defaults());
    let gpu = Gpu::from_wgpu(&device, &queue);
    assert_eq!(gpu, Gpu::from_wgpu(&device, &queue));
    assert!(
        gpu.make_default()
            .unwrap_err()
            .to_string()
            .contains("chosen already")
    );

    let mut x = view(Backend::Gpu(gpu), "x", &[1, 2, 3]);
    let y = view(Backend::Gpu(gpu), "y", &[0_u32; 3]);
    parallel_for("add", 3.on(Backend::Gpu(gpu)), add_one(&mut x)).unwrap();
    let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    encoder.copy_buffer_to_buffer(
        x.wgpu_buffer().unwrap(),
        0,
        y.wgpu_buffer().unwrap(),
        0,
        None,
    );
    queue.submit([encoder.finish()]);
    assert_eq!(y.to_vec().unwrap(), [2, 3, 4]);
    assert!(view(Backend::Cpu, "host", &[0]).wgpu_buffer().is_none());
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_wgpu_callback_may_drop_a_view_during_a_submission() {
    let gpu = private(Features::empty());
    let (doomed, mut x) = (
        view(Backend::Gpu(gpu), "doomed", &[0]),
        view(Backend::Gpu(gpu), "x", &[0]),
    );
    gpu.fence().unwrap();
    let (sender, dropped) = std::sync::mpsc::channel();
    gpu.queue().on_submitted_work_done(move || {
        drop(doomed);
        sender.send(()).unwrap();
    });
    parallel_for("add", 1.on(Backend::Gpu(gpu)), add_one(&mut x)).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1]);
    dropped.recv().unwrap();
}
