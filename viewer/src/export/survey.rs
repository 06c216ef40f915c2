//! The first pass over a trace that is to be exported.

use std::path::Path;

use granum_tools::format::Rank;
use indexmap::IndexSet;

use super::writer::Place;
use crate::chrome::{Edges, Notes, Part, Phase, Preamble, Sites, Tracks, Unit, incomplete};
use crate::source::open_trace;

pub(super) struct Survey<'a> {
    pub(super) path: &'a Path,
    pub(super) preamble: Preamble,
    pub(super) unit: Unit,
    pub(super) pids: IndexSet<String>,
    pub(super) has_stopped: bool,
    /// Each way in which it has lost events.
    pub(super) losses: Vec<String>,
    pub(super) sites: Sites,
    pub(super) edges: Edges,
    parts: Vec<Part>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(path: &'a Path, rank: Option<Rank>, unit: Unit) -> anyhow::Result<Self> {
        let stream = open_trace(path, rank)?;
        let preamble = stream.preamble.clone();
        let unit = preamble.unit(unit);
        let (mut tracks, mut sites) = (Tracks::default(), Sites::default());
        let (mut edges, mut notes) = (Edges::default(), Notes::default());
        let (mut pids, mut span, mut lacking) = (IndexSet::new(), None, 0);
        let faults = stream.events(|event, _| {
            if !pids.contains(event.pid()) {
                pids.insert(event.pid().to_owned());
            }
            match (event.phase(), event.span(unit)) {
                (Phase::Metadata, _) => notes.add(event),
                (Phase::Flow | Phase::Other, _) => {}
                (_, None) => lacking += 1,
                (phase, Some((start, end))) => {
                    let (first, last) = span.unwrap_or((start, end));
                    span = Some((first.min(start), last.max(end)));
                    if phase.is_edge() {
                        edges.push(event, start, &mut tracks, &mut sites);
                    }
                }
            }
            Ok(())
        })?;
        Ok(Self {
            path,
            parts: preamble.parts(&notes, span.unwrap_or_default()),
            has_stopped: notes.runs.values().any(|run| run.stopped.is_some()),
            losses: faults.losses().chain(incomplete(lacking)).collect(),
            preamble,
            unit,
            pids,
            sites,
            edges,
        })
    }

    pub(super) fn origin(&self) -> i64 {
        self.preamble.origin()
    }

    /// When the run started, by the trace's clock.
    pub(super) fn start(&self) -> i64 {
        let starts = self.parts.iter().map(|part| part.start_ns);
        let earliest = starts.min().filter(|_| self.preamble.header.is_none());
        earliest.unwrap_or(0)
    }

    /// Its parts, with the times and the ids that they have in the export.
    pub(super) fn parts_at(&self, place: &Place) -> Vec<Part> {
        let moved = |part: &Part| Part {
            pids: Vec::new(),
            start_ns: part.start_ns + place.shift,
            end_ns: part.end_ns + place.shift,
            ..part.clone()
        };
        let mut parts: Vec<Part> = self.parts.iter().map(moved).collect();
        let part_of = Part::finder(&self.parts);
        for (pid, number) in &place.pids {
            parts[part_of(pid)].pids.push(number.to_string());
        }
        parts
    }
}
