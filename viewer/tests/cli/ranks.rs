use serde_json::json;

use crate::runs::{MS, kernel, on_rank, profile};
use crate::support::{Scratch, columns};

/// A job of `size` ranks that share one wall time, in which rank `r` works for `work(r)` ms.
fn job(size: u32, ranks: &[u32], work: fn(u32) -> u64) -> Scratch {
    let scratch = Scratch::new();
    for &rank in ranks {
        let mut nodes = vec![kernel("step", work(rank), MS)];
        nodes.extend((rank == 0).then(|| kernel("write", 1, 4 * MS)));
        let run = on_rank(rank, size, profile(100 * MS, nodes));
        scratch.save(&format!("job/profile-rank{rank}.json"), &run);
    }
    scratch
}

#[test]
fn gives_min_mean_and_max_and_names_the_slowest_by_kernel_time() {
    let scratch = job(4, &[0, 1, 2, 3], |rank| if rank == 2 { 96 } else { 60 });
    let report = scratch.report("job");
    let spread = |min: u64, mean: u64, max: u64, slowest: u32| json!({"min_ns": min * MS, "mean_ns": (mean * MS) as f64, "max_ns": max * MS, "slowest": slowest});
    assert_eq!(report["ranks"]["kernel_time"], spread(60, 70, 96, 2));
    assert_eq!(
        columns(&report["kernels"], &["calls", "share", "ranks"]),
        json!([
            [276, 0.69, spread(60, 69, 96, 2)],
            [1, 0.01, spread(0, 1, 4, 0)]
        ])
    );
    assert_eq!(
        columns(&report["findings"], &["kind", "label"]),
        json!([["imbalanced_ranks", "step"]])
    );
    assert!(
        scratch
            .stdout(&["report", "job"])
            .contains("slowest: rank 2")
    );
}

#[test]
fn even_ranks_raise_nothing() {
    let report = job(3, &[0, 1, 2], |_| 90).report("job");
    assert_eq!([&report["findings"], &report["warnings"]], [&json!([]); 2]);
}

#[test]
fn missing_and_unreadable_ranks_are_reported_and_the_rest_merged() {
    let scratch = job(7, &[0, 2, 3], |_| 90);
    scratch.write("job/profile-rank4.json", "{\"format\":");
    let report = scratch.report("job");
    assert_eq!(report["ranks"]["missing"], json!([[1, 1], [4, 6]]));
    assert_eq!(report["kernels"][0]["calls"], 270);
    let text = scratch.stdout(&["report", "job"]);
    assert!(
        text.contains("missing rank 1, 4 to 6") && text.contains("profile-rank4.json: not a valid"),
        "{text}"
    );
    assert_eq!(
        scratch.report("job/profile-rank2.json")["warnings"],
        json!([])
    );
}
