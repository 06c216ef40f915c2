//! Every figure of random jobs, worked out by marking nanoseconds one at a time, against the reports
//! of their profiles, their traces and their exports.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::drawn::{Call, Process};
use crate::support::Scratch;

/// Some processes, each seen through a window by its own clock.
struct Job<'a>(Vec<(&'a Process, [u64; 2])>);

type Spans<'a> = &'a dyn Fn(&Call) -> Option<[u64; 2]>;

impl Job<'_> {
    /// The spans that reach into each process's window, with how much of each lies inside.
    fn each(&self, spans: Spans<'_>) -> Vec<Vec<(u64, std::ops::Range<u64>)>> {
        let of_process = |&(process, [from, to]): &(&Process, [u64; 2])| {
            let all = process.calls.iter().filter_map(spans);
            let kept = all.filter(|&[start, end]| start <= to && end >= from);
            (kept.map(|[start, end]| (end - start, start.max(from)..end.min(to)))).collect()
        };
        self.0.iter().map(of_process).collect()
    }

    fn lengths(&self, spans: Spans<'_>) -> Vec<u64> {
        self.each(spans).concat().iter().map(|it| it.0).collect()
    }

    fn total(&self, spans: Spans<'_>) -> u64 {
        let all = self.each(spans).concat().into_iter();
        all.map(|(_, inside)| inside.end - inside.start).sum()
    }

    fn union(&self, spans: Spans<'_>) -> u64 {
        let marked = |spans: Vec<(u64, std::ops::Range<u64>)>| {
            let mut is_marked = vec![false; 1 << 16];
            for (_, inside) in spans {
                is_marked[inside.start as usize..inside.end as usize].fill(true);
            }
            is_marked.iter().filter(|&&it| it).count() as u64
        };
        self.each(spans).into_iter().map(marked).sum()
    }

    fn walls(&self) -> impl Iterator<Item = u64> {
        let inside = |&(process, window): &(&Process, [u64; 2])| {
            let [from, to] = window.map(|time| time.min(process.wall_ns));
            to - from
        };
        self.0.iter().map(inside)
    }

    /// `tolerance` is the part by which a wall time may be off.
    fn check(&self, report: &Value, tolerance: f64) {
        let near = |what: &str, found_ns: f64, spans: Spans<'_>| {
            let expected = self.union(spans) as f64;
            let is_near = (found_ns - expected).abs() <= tolerance * expected + 1e-6;
            assert!(is_near, "{what}: {found_ns} ns for {expected}");
        };
        let process_ns = self.walls().sum::<u64>() as f64;
        let share_ns = |share: &Value| share.as_f64().unwrap_or(0.0) * process_ns;
        assert_eq!(report["wall_ns"], self.walls().max().unwrap());
        assert_eq!(
            report["ranks"]["present"].as_u64().unwrap_or(1),
            self.0.len() as u64
        );
        let running = |call: &Call| call.run.unwrap_or(call.span);
        near("kernels", share_ns(&report["kernel_share"]), &|call| {
            call.device.map(|_| running(call))
        });
        near(
            "compiling",
            share_ns(&report["compiling"]["share"]),
            &|call| call.compiling,
        );
        let fences_ns = report["fences"][0]["wall_ns"].as_f64().unwrap_or(0.0);
        near("fences", fences_ns, &|call| {
            call.is_fence().then_some(call.span)
        });

        let mut labels = Vec::new();
        let rows = |table: &str| report[table].as_array().unwrap().iter();
        let flat = rows("kernels")
            .chain(rows("regions"))
            .map(|row| (row, None));
        let tree = rows("tree").map(|row| {
            labels.truncate(row["depth"].as_u64().unwrap() as usize);
            labels.push(row["label"].as_str().unwrap());
            (row, Some(labels.clone()))
        });
        let mut seen = BTreeSet::new();
        for (row, path) in flat.chain(tree) {
            let label = row["label"].as_str().unwrap();
            let is_own = |call: &Call| {
                call.label == label && path.as_ref().is_none_or(|it| call.path.labels() == *it)
            };
            let is_below = |call: &Call| match &path {
                Some(path) => call
                    .path
                    .labels()
                    .get(..path.len())
                    .is_some_and(|it| it == &path[..]),
                None => call.label == label || call.inside.contains(&label),
            };
            let what = format!("{label} at {path:?}");
            let figure = |name: &str| row[name].as_u64().unwrap_or(0);
            let on_host = |call: &Call| is_own(call).then_some(call.span);
            assert_eq!(
                figure("calls"),
                self.lengths(&on_host).len() as u64,
                "{what}"
            );
            let device_ns = self.total(&|call| call.run.filter(|_| is_below(call)));
            let compile_ns = self.total(&|call| call.compiling.filter(|_| is_own(call)));
            let found = [figure("device_ns"), figure("compile_ns")];
            assert_eq!(found, [device_ns, compile_ns], "{what}");
            seen.insert(label);
            // A window may part a launch from its run.
            if row["clock"] == "launch" || row["calls"] == 0 {
                continue;
            }
            let own = |call: &Call| is_own(call).then(|| running(call));
            near(&what, share_ns(&row["share"]), &own);
            let total_ns = self.total(&|call| own(call).filter(|_| !call.is_recursive()));
            let children = |place| {
                self.total(&|call| call.children.get(place).copied().filter(|_| is_own(call)))
            };
            let self_ns = self.total(&own) - (0..40).map(children).sum::<u64>();
            let lengths = self.lengths(&own).into_iter();
            let expected = [
                total_ns,
                self_ns,
                lengths.clone().min().unwrap(),
                lengths.max().unwrap(),
            ];
            let found = ["total_ns", "self_ns", "min_ns", "max_ns"].map(figure);
            assert_eq!(found, expected, "{what}");
        }
        let is_lost = |call: &Call| !call.is_fence() && !seen.contains(call.label);
        assert_eq!(
            self.lengths(&|call| is_lost(call).then_some(call.span)),
            [0_u64; 0]
        );
    }
}

#[test]
fn the_timer_the_trace_and_their_exports_give_the_figures_of_a_brute_force() {
    for seed in 0..16 {
        println!("seed {seed}");
        let (mut random, scratch) = (fastrand::Rng::with_seed(seed), Scratch::new());
        let ranks = random.usize(1..4);
        let processes: Vec<_> = (0..ranks).map(|_| Process::draw(&mut random)).collect();
        for (rank, process) in processes.iter().enumerate() {
            process.record(&scratch, rank, ranks);
        }
        let start = processes.iter().map(|it| it.origin).min().unwrap();
        let seen_through = |window: [u64; 2]| {
            let own = |origin: u64| window.map(|time| (start + time).saturating_sub(origin));
            Job(processes.iter().map(|it| (it, own(it.origin))).collect())
        };
        let whole = seen_through([0, 1 << 20]);
        whole.check(&scratch.report("timed"), 0.02);
        whole.check(&scratch.report("traced"), 0.0);
        scratch.stdout(&["export", "traced", "-o", "all.json"]);
        whole.check(&scratch.report("all.json"), 0.0);

        let from = random.u64(..15_000);
        let window = [from, from + random.u64(10_000..25_000)];
        let [from, to] = window.map(|ns| format!("{ns}ns"));
        let source = ["traced", "all.json"][seed as usize % 2];
        let cut = ["export", source, "--from", &from, "--to", &to];
        scratch.stdout(&[&cut[..], &["-o", "window.json"]].concat());
        seen_through(window).check(&scratch.report("window.json"), 0.0);
    }
}
