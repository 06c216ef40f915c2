//! The trace's slices and tracks.

use std::thread;

use granum::tool::{Device, KernelKind, Shape, Time, Work};
use granum_host::DispatchInfo;
use serde_json::json;

use crate::support::*;

#[test]
fn a_kernel_is_a_complete_event_with_its_kind_extents_shape_and_path() {
    let events = Results::of(|host| {
        let _solve = granum::region("solve");
        drop(begin(
            host,
            "step",
            Device::CPU,
            Work {
                bytes: 0,
                operations: 7,
            },
        ));
    })
    .events();
    let [outer, inner] = facts(&events, "granum_path").try_into().unwrap();
    assert_eq!(
        (&outer["label"], &inner["parent"]),
        (&json!("solve"), &outer["id"])
    );
    let [step] = select(&events, "X", "kernel").try_into().unwrap();
    let expected = json!({
        "kind": "for", "device": "cpu", "path": inner["id"], "extents": [8, 4],
        "shape": Shape::tile(&[2, 4]).to_string(), "operations": 7,
    });
    assert_eq!((&step["name"], &step["args"]), (&json!("step"), &expected));
    assert_eq!(step["pid"], std::process::id());
    assert_eq!(events.last().unwrap()["name"], "granum_finished");
}

#[test]
fn calls_of_one_label_keep_their_own_extents() {
    let extent = |call: usize| call * call % 5000;
    let events = Results::of(|host| {
        for call in 0..10_000 {
            let (kind, device, work) = (KernelKind::For, Device::CPU, Work::NONE);
            let extents = &[extent(call / 2)];
            host.begin_dispatch(&DispatchInfo {
                label: "k",
                kind,
                device,
                extents,
                work,
            })
            .start(Shape::NONE);
        }
    })
    .events();
    let written = select(&events, "X", "kernel")
        .into_iter()
        .map(|it| &it["args"]["extents"][0]);
    assert!(written.eq((0..10_000).map(|call| extent(call / 2))));
}

#[test]
fn threads_device_work_sections_and_passes_give_tracks_that_nest() {
    let results = Results::of(|host| {
        let [mut first, mut second] = ["first", "second"].map(granum::Section::new);
        first.start();
        second.start();
        let dispatch = || {
            let _region = granum::region("loop");
            (0..10_000).for_each(|_| kernel("empty", || ()));
            for _ in 0..100 {
                let late = begin(host, "queued", gpu(), Work::NONE)
                    .on_device()
                    .unwrap();
                let now = Time::now();
                late.deliver(now, Time::from_nanos(now.nanos() + 50_000), 0);
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| host.root().run(dispatch));
            dispatch();
        });
        first.stop();
        let passes = ["older", "newer"].map(|label| {
            let (kind, work) = (KernelKind::ComputePass, Work::NONE);
            let launch = DispatchInfo {
                label,
                kind,
                device: gpu(),
                extents: &[],
                work,
            };
            let mut pass = host.begin_dispatch(&launch);
            pass.start(Shape::NONE);
            pass
        });
        drop(passes);
    });
    let events = results.events();
    assert_tracks_are_sound(&events);
    let counts =
        ["kernel", "launch", "device", "region"].map(|cat| select(&events, "X", cat).len());
    assert_eq!(counts, [20_002, 200, 200, 2]);
    assert_eq!(
        ["b", "e"].map(|ph| select(&events, ph, "section").len()),
        [2, 2]
    );
}

#[test]
fn a_region_that_the_finish_ends_stays_on_its_own_thread() {
    let results = Results::of(|host| {
        let begin = move || _ = host.push_region("left open");
        thread::Builder::new()
            .name("other".into())
            .spawn(begin)
            .unwrap()
            .join()
            .unwrap();
    });
    let events = results.events();
    let [region] = select(&events, "X", "region").try_into().unwrap();
    let track = events
        .iter()
        .find(|event| event["args"]["name"] == "other")
        .unwrap();
    assert_eq!(region["tid"], track["tid"]);
    assert_eq!(node(&results.profile(), "left open").host.count, 1);
}
