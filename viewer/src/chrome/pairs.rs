//! Pairs begin events with end events, whatever their order in the file.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io;

use bytemuck::{Pod, Zeroable};

use super::sorter::Sorter;
use super::{Event, Phase, Sites, Slice, Tracks};

/// How many open slices an end looks through for its begin.
const REACH: usize = 256;
/// The site of an end that has no arguments.
const NO_SITE: u32 = u32::MAX;
/// The label of an event that has no name.
const NAMELESS: u32 = u32::MAX;
/// Set in the stack of an async edge, which is otherwise a hash.
const ASYNC: u64 = 1 << 63;

/// A begin or an end. They sort by their fields, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Edge {
    /// The edges that may pair: those of one thread, or of one async id.
    stack: u64,
    time: i64,
    /// How many edges came before this one in the file.
    order: u64,
    track: u32,
    label: u32,
    /// For an end, a site that only holds its arguments.
    site: u32,
    is_end: u32,
}

/// A slice that was written as a begin and an end.
#[derive(Debug)]
pub(crate) struct Pair {
    pub(crate) slice: Slice,
    /// The places of its events among the edges that were pushed.
    pub(crate) begin: usize,
    pub(crate) end: Option<usize>,
    /// The site that holds the arguments of its end, if that has any.
    pub(super) closing: Option<u32>,
    /// Whether it is async, and lies inside another of the same name and id.
    pub(super) is_recursive: bool,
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
        let track = tracks.intern(event, phase);
        self.sorter.push(Edge {
            stack: if is_async {
                hasher.hash_one(event.async_key()) | ASYNC
            } else {
                track.into()
            },
            time,
            order: self.count as u64,
            track,
            label: if name.is_empty() {
                NAMELESS
            } else {
                sites.intern_label(&name)
            },
            site: if is_end && event.args().is_empty() {
                NO_SITE
            } else {
                sites.intern(event)
            },
            is_end: is_end.into(),
        });
        self.count += 1;
    }

    /// Visits each slice, and returns how many ends had no begin.
    ///
    /// An end closes the innermost open slice of its name, or of any name if it has none, and one
    /// of its own process if it can. A slice that never ends lasts until `horizon`.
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
            if stack.replace(edge.stack) != Some(edge.stack) {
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
        if edge.is_end == 0 {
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
        let open = || self.open.iter().rev().take(REACH);
        let own = open().position(|begin| closes(begin) && begin.track == edge.track);
        if let Some(below) = own.or_else(|| open().position(closes)) {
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
        let is_like = |outer: &Edge| (outer.label, outer.track) == (begin.label, begin.track);
        let is_async = begin.stack & ASYNC != 0;
        let is_recursive = is_async && self.open.iter().rev().take(REACH).any(is_like);
        (self.visit)(Pair {
            closing: end.map(|end| end.site).filter(|&site| site != NO_SITE),
            is_recursive,
            slice: Slice {
                track: begin.track,
                site: begin.site,
                start: begin.time,
                end: end.map_or(self.horizon, |end| end.time),
            },
            begin: begin.order as usize,
            end: end.map(|end| end.order as usize),
        });
    }
}
