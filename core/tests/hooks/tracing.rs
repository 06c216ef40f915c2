//! Kernels as `tracing` spans, and spans as regions.

use std::sync::{Arc, Barrier, Mutex};
use std::{fs, thread};

use granum::LabelledExt;
use granum::tool::record::{Event, Recorder};
use granum::tracing::RegionLayer;
use rayon::prelude::*;
use tracing::span::{Attributes, Id};
use tracing::{Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::support::{calls, child, kernel, lines, pool};

const TOOL: [(&str, &str); 1] = [("GRANUM_TOOLS", "tracing")];

/// Keeps the path of every span that is made, and counts those still open.
#[derive(Clone, Default)]
struct Paths(Arc<Mutex<(Vec<String>, usize)>>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Paths {
    fn on_new_span(&self, _attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let names: Vec<_> = context
            .span_scope(id)
            .unwrap()
            .from_root()
            .map(|span| span.name())
            .collect();
        let mut seen = self.0.lock().unwrap();
        seen.0.push(names.join("/"));
        seen.1 += 1;
    }

    fn on_close(&self, _id: Id, _context: Context<'_, S>) {
        self.0.lock().unwrap().1 -= 1;
    }
}

#[test]
fn with_both_directions_on_each_side_sees_everything_once() {
    let exited = child(&TOOL, || {
        let (recorder, paths) = (Recorder::new(), Paths::default());
        granum::init(vec![Box::new(recorder.clone())]).unwrap();
        let subscriber = tracing_subscriber::registry()
            .with(RegionLayer::new())
            .with(paths.clone());
        tracing::subscriber::set_global_default(subscriber).unwrap();

        let together = Barrier::new(2);
        pool(2).install(|| {
            let _span = info_span!("span").entered();
            let _region = granum::region("region");
            (0..2).into_par_iter().labelled("kernel").for_each(|_| {
                together.wait();
                info_span!("item").in_scope(|| ());
            });
        });

        let mut begun: Vec<_> = recorder
            .take()
            .iter()
            .filter_map(|event| match event {
                Event::BeginRegion(region) => Some(format!("{:?}", region.path)),
                Event::BeginKernel(kernel) => Some(format!("{:?}", kernel.path)),
                _ => None,
            })
            .collect();
        assert_eq!(begun.len(), 5, "{begun:?}");
        assert_eq!(
            begun.split_off(3),
            [r#"["span", "region", "kernel", "item"]"#; 2]
        );

        let (mut spans, open) = paths.0.lock().unwrap().clone();
        spans.sort();
        let below = ["", "/item", "/kernel (share)", "/kernel (share)/item"];
        assert_eq!(spans[..2], ["span", "span/region"]);
        assert_eq!(
            spans[2..],
            below.map(|rest| format!("span/region/kernel{rest}"))
        );
        assert_eq!(open, 0);
    });
    assert_eq!(exited.lines(), [""; 0]);
}

#[test]
fn a_span_that_moves_between_threads_is_a_region_on_each() {
    let exited = child(&[], || {
        let recorder = Recorder::new();
        granum::init(vec![Box::new(recorder.clone())]).unwrap();
        tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(RegionLayer::new()),
        )
        .unwrap();
        let span = info_span!("task");
        span.in_scope(|| kernel("first poll"));
        kernel("between");
        thread::spawn(move || span.in_scope(|| kernel("second poll")))
            .join()
            .unwrap();
        let events = recorder.take();
        assert_eq!(
            calls(&events),
            ["between 1", "task/first poll 1", "task/second poll 1"]
        );
        assert_eq!(
            lines(&events)
                .iter()
                .filter(|line| *line == "end region task")
                .count(),
            2
        );
    });
    assert_eq!(exited.lines(), [""; 0]);
}

#[test]
fn one_call_sets_up_a_chrome_trace_with_kernels_under_their_labels() {
    let exited = child(&TOOL, || {
        let _guard = granum::tracing::chrome("spans.json").unwrap();
        assert!(granum::tracing::chrome("spans.json").is_err());
        (0..3).for_each(|_| kernel("a \"quoted\" label"));
    });
    assert_eq!(exited.lines(), [""; 0]);
    let text = fs::read_to_string(exited.folder().join("spans.json")).unwrap();
    let events: Vec<serde_json::Value> = serde_json::from_str(&text).unwrap();
    let ours: Vec<_> = events
        .iter()
        .filter(|event| event["name"] == "a \"quoted\" label")
        .collect();
    assert_eq!(
        ours.iter()
            .map(|event| event["ph"].as_str().unwrap())
            .collect::<String>(),
        "BEBEBE"
    );
    assert_eq!(ours[0]["args"]["extents"], "[10]");
}

#[test]
fn an_exit_inside_a_region_does_not_call_a_subscriber_that_has_lost_its_thread_locals() {
    let exited = child(&TOOL, || {
        let _guard = granum::tracing::chrome("spans.json").unwrap();
        let _region = granum::region("open");
        std::process::exit(0);
    });
    assert!(
        matches!(exited.lines()[..], [only] if only.contains("still open")),
        "{}",
        exited.stderr
    );
}

#[test]
fn the_tool_says_so_when_there_is_no_subscriber() {
    let exited = child(&TOOL, || kernel("k"));
    assert!(
        matches!(exited.lines()[..], [only] if only.contains("no subscriber")),
        "{}",
        exited.stderr
    );
}
