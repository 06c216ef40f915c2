//! The stored sample of each format is still read, and is still what the tools write.

use std::collections::BTreeSet;

use granum::tool::{Device, Time, Work};
use granum_host::Host;
use granum_tools::format::{Profile, ReadError};
use serde_json::Value;

use crate::support::*;

const PROFILE: &str = include_str!("samples/profile-v1.json");
const TRACE: &str = include_str!("samples/trace-v1.json");

/// Makes an event of every sort.
fn everything(host: &'static Host) {
    let (near, far) = (place("Host", "grid", 1), place("Device", "field", 1));
    let work = Work {
        bytes: 512,
        operations: 64,
    };
    granum::metadata("mesh", 64);
    let _outer = granum::region("solve");
    let _recursive = granum::region("solve");
    host.allocate(near, 256);
    drop(host.begin_copy(far, near, 256));
    begin(host, "fill", Device::CPU, work)
        .carried()
        .run(|| granum::mark("filled"));
    let late = begin(host, "step", gpu(), work).on_device().unwrap();
    granum::Section::new("wait").start();
    let start = Time::now();
    drop(host.begin_fence("read", gpu(), false));
    late.deliver(start, Time::now(), 0);
}

/// Every key's place in a document. An event's place has its phase and its category.
fn keys(value: &Value, place: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| keys(item, place, found)),
        Value::Object(fields) => {
            let sort = value
                .get("ph")
                .map(|ph| format!("{ph}{}", value.get("cat").unwrap_or(&value["name"])));
            for (key, field) in fields {
                keys(
                    field,
                    &format!("{place}{}.{key}", sort.as_deref().unwrap_or("")),
                    found,
                );
            }
        }
        _ => _ = found.insert(place.to_owned()),
    }
}

#[test]
fn the_tools_write_every_key_of_the_samples() {
    let results = Results::new();
    let mut command = results.command("timer,trace,memory", || {
        granum::join("main", || everything(Host::carried_here().unwrap()), || ());
    });
    stderr_of(command.env("GRANUM_WORKERS", "on"));
    for (kind, sample) in [("profile", PROFILE), ("trace", TRACE)] {
        let [stored, fresh] = [sample, &results.text(kind)].map(|text| {
            let mut found = BTreeSet::new();
            keys(&serde_json::from_str(text).unwrap(), "", &mut found);
            found
        });
        assert!(stored.len() > 50);
        assert_eq!(
            stored.difference(&fresh).collect::<Vec<_>>(),
            [""; 0],
            "gone from the {kind}"
        );
    }
}

#[test]
fn the_stored_profile_is_read_without_loss() {
    let profile = Profile::from_json(PROFILE).unwrap();
    assert_eq!(node(&profile, "main/solve").host.count, 2);
    let stored: Value = serde_json::from_str(PROFILE).unwrap();
    assert_eq!(serde_json::to_value(&profile).unwrap(), stored);
}

#[test]
fn what_is_not_a_profile_of_this_version_is_named() {
    let read = |text: &str| Profile::from_json(text).unwrap_err();
    assert!(matches!(read(TRACE), ReadError::Format(_)));
    assert!(matches!(read(&PROFILE[..300]), ReadError::Json(_)));
    let later = r#"{"format": "granum-profile", "version": 2, "nodes": "reshaped"}"#;
    assert!(matches!(read(later), ReadError::Version(2)));
    let cyclic = r#"{"format": "granum-profile", "version": 1, "nodes": [{"parent": 0}]}"#;
    assert_eq!(
        read(cyclic).to_string(),
        "node 0 does not come after its parent"
    );
}

#[test]
fn the_deepest_tree_that_is_written_is_read_and_a_deeper_one_is_refused() {
    let mut profile = Results::of(|host| {
        let regions: Vec<_> = (0..200)
            .map(|it| host.push_region(&it.to_string()))
            .collect();
        regions.iter().for_each(|_| host.pop_region());
    })
    .profile();
    assert_eq!(profile.regions().len(), 200);
    profile.nodes.truncate(128);
    let mut read_one_deeper = || {
        let mut deeper = profile.nodes[0].clone();
        deeper.parent = Some(profile.nodes.len() - 1);
        profile.nodes.push(deeper);
        Profile::from_json(&serde_json::to_string(&profile).unwrap())
    };
    read_one_deeper().unwrap();
    assert_eq!(
        read_one_deeper().unwrap_err().to_string(),
        "node 129 has over 128 ancestors"
    );
}
