//! Pairs begin events with end events, whatever their order in the file.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io;

use bytemuck::{Pod, Zeroable};

use super::sorter::Sorter;
use super::{Event, Phase, Sites, Slice, Tracks};

/// How many open slices an end looks through for its begin.
const REACH: usize = 256;
/// The site of an end, which has none.
const END: u32 = u32::MAX;
/// The label of an event that has no name.
const NAMELESS: u32 = u32::MAX;

/// A begin or an end. They sort by their fields, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Edge {
    track: u64,
    /// A hash of an async slice's id.
    id: u64,
    time: i64,
    /// How many edges came before this one in the file.
    order: u64,
    label: u32,
    site: u32,
}

/// A slice that was written as a begin and an end.
#[derive(Debug)]
pub(crate) struct Pair {
    pub(crate) slice: Slice,
    /// The places of its events among the edges that were pushed.
    pub(crate) begin: usize,
    pub(crate) end: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Edges {
    sorter: Sorter<Edge>,
    count: usize,
}

impl Edges {
    pub(crate) fn len(&self) -> usize {
        self.count
    }

    /// Adds a begin or an end at `time`.
    pub(crate) fn push(
        &mut self,
        event: &Event<'_>,
        time: i64,
        tracks: &mut Tracks,
        sites: &mut Sites,
    ) {
        let (phase, name) = (event.phase(), event.name());
        let is_async = matches!(phase, Phase::AsyncBegin | Phase::AsyncEnd);
        let is_end = matches!(phase, Phase::End | Phase::AsyncEnd);
        let hasher = foldhash::quality::FixedState::default();
        self.sorter.push(Edge {
            track: tracks.intern(event, phase).into(),
            id: if is_async {
                hasher.hash_one(event.id())
            } else {
                0
            },
            time,
            order: self.count as u64,
            label: if name.is_empty() {
                NAMELESS
            } else {
                sites.intern_label(&name)
            },
            site: if is_end { END } else { sites.intern(event) },
        });
        self.count += 1;
    }

    /// Visits each slice, and returns how many ends had no begin.
    ///
    /// An end closes the innermost open slice of its name, or of any name if it has none. A slice
    /// that never ends lasts until `horizon`.
    pub(crate) fn pair(self, horizon: i64, visit: impl FnMut(Pair)) -> io::Result<u64> {
        let mut matcher = Matcher {
            visit,
            horizon,
            open: Vec::new(),
            early: HashMap::new(),
            surplus: 0,
        };
        let mut stack = None;
        self.sorter.drain(|edge| {
            if stack.replace((edge.track, edge.id)) != Some((edge.track, edge.id)) {
                matcher.close_all();
            }
            matcher.step(edge);
        })?;
        matcher.close_all();
        Ok(matcher.surplus)
    }
}

/// The state of one thread, or of one async id.
struct Matcher<V> {
    visit: V,
    horizon: i64,
    open: Vec<Edge>,
    /// The latest unmatched end of each label: an empty slice's end may precede its begin.
    early: HashMap<u32, Edge>,
    surplus: u64,
}

impl<V: FnMut(Pair)> Matcher<V> {
    fn step(&mut self, edge: Edge) {
        if edge.site != END {
            match self.early.remove(&edge.label) {
                Some(end) if end.time == edge.time => {
                    self.surplus -= 1;
                    self.emit(edge, Some(end));
                }
                _ => self.open.push(edge),
            }
            return;
        }
        let closes = |begin: &Edge| edge.label == NAMELESS || begin.label == edge.label;
        if let Some(below) = self.open.iter().rev().take(REACH).position(closes) {
            let begin = self.open.remove(self.open.len() - 1 - below);
            self.emit(begin, Some(edge));
        } else {
            self.surplus += 1;
            self.early.insert(edge.label, edge);
        }
    }

    fn close_all(&mut self) {
        while let Some(begin) = self.open.pop() {
            self.emit(begin, None);
        }
        self.early = HashMap::new();
    }

    fn emit(&mut self, begin: Edge, end: Option<Edge>) {
        (self.visit)(Pair {
            slice: Slice {
                track: begin.track as u32,
                site: begin.site,
                start: begin.time,
                end: end.map_or(self.horizon, |end| end.time),
            },
            begin: begin.order as usize,
            end: end.map(|end| end.order as usize),
        });
    }
}
