//! Fills and sorts on poorer devices, after faults, and as tools see them.

use granum::gpu::Gpu;
use granum::gpu::wgpu::{Features, Limits};
use granum::prelude::*;
use granum::tool::record::Event;
use granum::{ErrorKind, Sorter};

use crate::support::{assert_says, cramped, default, device, device_times, private, view};

#[kernel]
fn overrun(i: usize, to: &mut u32, from: ViewRef<u32, 1>) {
    *to = from[i + 1];
}

fn check_sort<K: granum::SortKey + Ord>(backend: Backend, keys: &[K]) {
    let mut order = Vec::from_iter(0..keys.len());
    let (mut key_view, mut values) = (view(backend, "keys", keys), view(backend, "values", &order));
    sort_by_key("sort", &mut key_view, &mut values).unwrap();
    order.sort_by_key(|&i| keys[i]);
    assert!(values.to_vec().unwrap() == order);
    assert!(key_view.to_vec().unwrap() == Vec::from_iter(order.iter().map(|&i| keys[i])));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_device_with_no_features_sorts_keys_of_64_bits() {
    let mut random = fastrand::Rng::with_seed(64);
    let keys = Vec::from_iter((0..5001).map(|_| random.i64(..) >> random.u32(..64)));
    check_sort(Backend::Gpu(private(Features::empty())), &keys);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn low_limits_fold_the_grids_and_then_refuse() {
    let mut random = fastrand::Rng::with_seed(32);
    let keys = Vec::from_iter((0..66_001).map(|_| random.u32(..) & 0xf00f_0ff1));
    // So many that a workgroup counts more than one tile.
    check_sort(cramped(), &keys);
    let mut long = View::<u32, 1>::new_on(cramped(), "long", [1_300_000]).unwrap();
    fill("some", long.view_mut().slice(0, 1..13_002), 5).unwrap();
    let ends = long.view().slice(0, ..13_003).to_vec().unwrap();
    assert!(ends == [&[0][..], &[5; 13_001], &[0]].concat());
    let says = ["workgroups, but this GPU allows 10000"];
    assert_says(fill("all", &mut long, 1), "all", &says);
    assert_says(sort("all", &mut long), "all", &says);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_fault_follows_the_pairs_and_a_fill_mends_it() {
    let (backend, mut sorter) = (Backend::Gpu(private(Features::empty())), Sorter::new());
    let (mut keys, mut values) = (
        view(backend, "keys", &[0; 4]),
        view(backend, "values", &[7; 4]),
    );
    let table = view(backend, "table", &[4, 3, 2, 1]);
    parallel_for("overrun", 4, overrun(&mut keys, &table)).unwrap();
    sorter.sort_by_key("sort", &mut keys, &mut values).unwrap();
    assert_says(keys.to_vec(), "overrun", &["out of range"]);
    assert_says(values.to_vec(), "overrun", &["out of range"]);

    fill("half", values.view_mut().slice(0, ..2), 1_u32).unwrap();
    assert_says(values.to_vec(), "overrun", &[]);
    fill("rest", values.view_mut().slice(0, 2..), 2).unwrap();
    deep_copy(&mut keys, &table).unwrap();
    sorter.sort_by_key("sort", &mut keys, &mut values).unwrap();
    assert_eq!(values.to_vec().unwrap(), [2, 2, 1, 1]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn mistakes_are_refused_by_name() {
    let mut keys = view(default(), "keys", &[2_usize, 1]);
    for values in [Backend::Cpu, cramped()] {
        let outcome = sort_by_key("apart", &mut keys, &mut view(values, "values", &[0, 1]));
        assert_eq!(outcome.clone().unwrap_err().kind(), ErrorKind::WrongMemory);
        assert_says(outcome, "apart", &["\"keys\"", "\"values\"", "deep_copy"]);
    }
    #[cfg(target_pointer_width = "64")]
    assert_says(fill("wide", &mut keys, 1 << 32), "wide", &["4294967296"]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_spare_view_that_does_not_fit_is_an_error_of_the_sort() {
    let limits = Limits {
        max_storage_buffer_binding_size: 2048,
        ..Limits::default()
    };
    let (device, queue) = device(Features::empty(), limits);
    let backend = Backend::Gpu(Gpu::from_wgpu(&device, &queue));
    let mut keys = View::<u32, 1>::new_on(backend, "keys", [512]).unwrap();
    let says = ["temporary view \"tight_spare_counts\"", "is 2048"];
    assert_says(sort("tight", &mut keys), "tight", &says);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn tools_see_one_kernel_each_and_the_spare_views() {
    let on_host = ["cells_spare_keys"].as_slice();
    let on_device = ["cells_spare_keys", "cells_spare_counts"].as_slice();
    for (backend, spares, timed) in [(Backend::Cpu, on_host, 0), (default(), on_device, 3)] {
        let mut keys = view(backend, "keys", &[3_u32; 1000]);
        let events = granum::record(|| {
            let mut sorter = Sorter::new();
            fill("reset", keys.view_mut().reshape([10, 100]), 1).unwrap();
            sorter.sort("cells", &mut keys).unwrap();
            sorter.sort("", keys.view_mut().slice(0, 1..)).unwrap();
        });
        let kernels = events.iter().filter_map(Event::ended_kernel);
        let kernels = kernels.map(|kernel| (kernel.label.as_str(), kernel.extents.to_vec()));
        let expected = [
            ("reset", vec![10, 100]),
            ("cells", vec![1000]),
            ("sort", vec![999]),
        ];
        assert_eq!(Vec::from_iter(kernels), expected);

        let (mut made, mut freed) = (Vec::new(), Vec::new());
        for event in &events {
            match event {
                Event::Allocate(view) => made.push(view.place.label.as_str()),
                Event::Deallocate(view) => freed.push(view.place.label.as_str()),
                Event::BeginFence(_) | Event::BeginCopy(_) => panic!("{event}"),
                _ => {}
            }
        }
        assert_eq!([made, freed], [spares; 2]);
        let times = device_times(&events);
        assert_eq!(times.len(), timed);
        for (time, (label, _)) in times.iter().zip(expected) {
            assert_eq!(time.kernel.label.as_str(), label);
            assert!(time.span.unwrap().nanos() > 0);
        }
    }
}
