//! Peaks, leaks and copies.

use granum_tools::format::Allocations;

use crate::support::*;

const MB: u64 = 1_000_000;

fn sizes(rows: &[Allocations]) -> Vec<(&str, u64)> {
    rows.iter()
        .map(|row| (row.label.as_str(), row.bytes))
        .collect()
}

#[test]
fn a_view_and_its_replacement_are_both_listed_at_the_peak() {
    let results = Results::of(|host| {
        host.allocate(place("Host", "grid", 1), 10 * MB);
        host.allocate(place("Device", "field", 1), 20 * MB);
        let _resize = granum::region("resize");
        host.allocate(place("Device", "field", 2), 30 * MB);
        host.deallocate(place("Device", "field", 1), 20 * MB);
        host.deallocate(place("Host", "grid", 1), 10 * MB);
        host.deallocate(place("Host", "made before the tools", 9), MB);
    });
    let [device, host] = results.profile().memory.unwrap().spaces.try_into().unwrap();
    assert_eq!(
        (host.peak_bytes, host.live_bytes, device.peak_bytes),
        (10 * MB, 0, 50 * MB)
    );
    assert_eq!(
        sizes(&device.at_peak),
        [("field", 30 * MB), ("field", 20 * MB)]
    );
    assert_eq!(sizes(&host.at_peak), [("grid", 10 * MB)]);
    assert_eq!(sizes(&device.live), [("field", 30 * MB)]);
    assert_eq!(device.live[0].region, ["resize"]);
    let events = results.events();
    let counter = select(&events, "C", "memory")
        .into_iter()
        .filter(|it| it["name"] == "memory Device");
    assert!(
        counter
            .map(|it| &it["args"]["bytes"])
            .eq([20 * MB, 50 * MB, 30 * MB])
    );
}

#[test]
fn the_peak_is_that_of_a_plain_list_and_the_history_keeps_it() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut live, mut at_peak) = (Vec::new(), Vec::new());
        let total = |views: &[(u64, u64)]| views.iter().map(|view| view.1).sum::<u64>();
        let results = Results::of(|host| {
            for address in 0..3000 {
                if live.is_empty() || random.bool() {
                    live.push((address, random.u64(0..1000)));
                    host.allocate(
                        place("Host", &address.to_string(), address),
                        live[live.len() - 1].1,
                    );
                } else {
                    let (address, bytes) = live.swap_remove(random.usize(..live.len()));
                    host.deallocate(place("Host", "", address), bytes);
                }
                if total(&live) > total(&at_peak) {
                    at_peak = live.clone();
                }
            }
        });
        let [space] = results.profile().memory.unwrap().spaces.try_into().unwrap();
        for (rows, mut expected) in [
            (&space.at_peak, at_peak.clone()),
            (&space.live, live.clone()),
        ] {
            let mut found: Vec<_> = rows
                .iter()
                .map(|it| (it.label.parse().unwrap(), it.bytes))
                .collect();
            found.sort();
            expected.sort();
            assert_eq!(found, expected);
        }
        assert_eq!(
            (space.peak_bytes, space.live_bytes),
            (total(&at_peak), total(&live))
        );
        assert!(
            space
                .history
                .contains(&(space.peak_at_ns, space.peak_bytes))
        );
        assert!(space.history.len() <= 1024 && space.history.is_sorted_by_key(|point| point.0));
    }
}

#[test]
fn copies_are_totalled_by_direction() {
    let profile = Results::of(|host| {
        let (near, far) = (place("Host", "a", 1), place("Device", "b", 1));
        for (to, from, bytes) in [(far, near, 100), (far, near, 20), (near, far, 3)] {
            drop(host.begin_copy(to, from, bytes));
        }
    })
    .profile();
    let rows: Vec<_> = profile
        .copies
        .iter()
        .map(|it| (&*it.from, it.times.count, it.bytes))
        .collect();
    assert_eq!(rows, [("Device", 1, 3), ("Host", 2, 120)]);
}
