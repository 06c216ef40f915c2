//! A trace stops at its limit, says so once, and takes nothing else with it.

use crate::support::*;

const CALLS: usize = 50_000;

#[test]
fn the_trace_stops_at_its_limit_and_the_profile_stays_exact() {
    for (limit, bytes) in [("2 MiB", 2 << 20), ("'30k'", 30_000)] {
        let results = Results::new();
        let mut command = results.command("timer,trace", || {
            granum::metadata("mesh", "fine");
            (0..CALLS).for_each(|_| kernel("step", || ()));
        });
        let stderr = stderr_of(command.env("GRANUM_TRACE_LIMIT", limit));
        assert_eq!(stderr.matches("the trace stopped").count(), 1, "{stderr}");
        assert!(stderr.contains("Raise GRANUM_TRACE_LIMIT"), "{stderr}");

        let len = results.text("trace").len();
        assert!((bytes - 1000..=bytes).contains(&len), "{len} bytes");
        let events = results.events();
        assert_tracks_are_sound(&events);
        assert_eq!(events.last().unwrap()["name"], "granum_stopped");
        assert_eq!(facts(&events, "granum_metadata")[0]["key"], "mesh");
        assert!(facts(&events, "granum_finished").is_empty());

        let profile = results.profile();
        assert!(profile.finished);
        assert_eq!(node(&profile, "step").host.count, CALLS as u64);
    }
}

#[test]
fn a_limit_that_is_no_size_is_named_and_ignored() {
    let results = Results::new();
    let mut command = results.command("trace", || kernel("step", || ()));
    let stderr = stderr_of(command.env("GRANUM_TRACE_LIMIT", "plenty"));
    assert!(stderr.contains(r#"GRANUM_TRACE_LIMIT is "plenty", so it stays 2 GiB"#));
    assert_eq!(facts(&results.events(), "granum_finished").len(), 1);
}

#[test]
fn a_limit_too_small_for_any_event_leaves_a_valid_file() {
    let results = Results::new();
    let mut command = results.command("trace", || kernel("step", || ()));
    stderr_of(command.env("GRANUM_TRACE_LIMIT", "1"));
    let events = results.events();
    let names: Vec<_> = events.iter().map(|event| &event["name"]).collect();
    assert_eq!(names, ["process_name", "granum_stopped"]);
}
