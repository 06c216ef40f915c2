//! A whole trace: its tables, and its slices in order.

use std::cmp::{Ordering, Reverse};
use std::io::{self, BufRead};

use bytemuck::{Pod, Zeroable};
use granum_tools::format::text::count;
use granum_tools::format::trace::Header;

use super::counters::Counters;
use super::event::FURTHEST;
use super::notes::Notes;
use super::sorter::Sorter;
use super::text::Error;
use super::{Counter, Edges, Event, Lane, Phase, Sites, Stream, Tracks, Unit};

/// The warning for a trace of Granum's that a JSON tool has rewritten.
const LOST_HEADER: &str = "Granum wrote this trace, but its `otherData` is missing, changed or after \
    the events. It is read as another program's, so regions and launches count as kernels";

/// A span of time on a track, in ns. An instant is an empty one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Slice {
    pub(crate) track: u32,
    pub(crate) site: u32,
    pub(crate) start: i64,
    pub(crate) end: i64,
}

impl Slice {
    pub(crate) fn duration(&self) -> u64 {
        self.end.abs_diff(self.start)
    }
}

/// By track, and with a slice before those inside it.
impl Ord for Slice {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |slice: &Self| (slice.track, slice.start, Reverse(slice.end), slice.site);
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Slice {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Everything in a trace but its slices.
#[derive(Debug)]
pub(crate) struct Trace {
    /// The trace's header, if Granum wrote it.
    pub(crate) header: Option<Header>,
    pub(crate) sites: Sites,
    pub(crate) tracks: Tracks,
    pub(crate) notes: Notes,
    pub(crate) counters: Vec<Counter>,
    /// When the run began and ended, by the trace's clock.
    pub(crate) start: i64,
    pub(crate) end: i64,
}

/// The slices of a trace, and the faults that were found on the way to them.
#[derive(Debug, Default)]
pub(crate) struct Slices {
    sorter: Sorter<Slice>,
    faults: Vec<String>,
}

impl Trace {
    pub(crate) fn read(stream: Stream<impl BufRead>, unit: Unit) -> Result<(Self, Slices), Error> {
        let header = stream.header.clone();
        let mut scan = Scan {
            unit: if header.is_some() { Unit::Us } else { unit },
            sites: Sites::new(header.is_some()),
            span: header.as_ref().map(|_| (0, 0)),
            ..Scan::default()
        };
        let ending = stream.events(|event, _| {
            scan.incomplete += u64::from(scan.add(event).is_none());
            Ok(())
        })?;
        let (start, end) = scan.span.unwrap_or_default();
        let (mut slices, mut unclosed) = (scan.slices, 0);
        let surplus = scan.edges.pair(end, |pair| {
            unclosed += u64::from(pair.end.is_none());
            slices.sorter.push(pair.slice);
        })?;

        slices.faults.extend(ending.warning());
        if header.is_none() && !scan.notes.paths.is_empty() {
            slices.faults.push(LOST_HEADER.to_owned());
        }
        slices.note(
            scan.incomplete,
            "events left out for lack of a name, time or duration",
        );
        slices.note(scan.unshown, "events of a type that is not shown");
        slices.note(
            surplus,
            "unbalanced end events, left out for lack of a begin",
        );
        slices.note(
            unclosed,
            "unbalanced begin events, taken to last until the trace ends",
        );
        let trace = Self {
            header,
            sites: scan.sites,
            tracks: scan.tracks,
            notes: scan.notes,
            counters: scan.counters.finish(),
            start,
            end,
        };
        Ok((trace, slices))
    }

    /// What to add to the trace's times to put them on the wall clock.
    pub(crate) fn origin(&self) -> i64 {
        origin(self.header.as_ref())
    }

    /// A heading for a process, with its id, since a program's children may share its name.
    pub(crate) fn process_name(&self, pid: &str) -> String {
        match self.notes.processes.get(pid) {
            Some(name) => format!("{name}, process {pid}"),
            None => format!("process {pid}"),
        }
    }
}

/// The wall clock at a trace's time 0, in ns since 1970, where its `header` says.
pub(crate) fn origin(header: Option<&Header>) -> i64 {
    let stated = header.map_or(0, |header| header.process.origin_unix_ns);
    stated.min(FURTHEST as u64) as i64
}

impl Slices {
    /// Visits each slice in order, with how many others enclose it. Returns the trace's faults.
    pub(crate) fn nest(
        mut self,
        tracks: &Tracks,
        mut visit: impl FnMut(Slice, usize),
    ) -> io::Result<Vec<String>> {
        let mut open = Vec::<Slice>::new();
        let mut overlapping = 0;
        std::mem::take(&mut self.sorter).drain(|slice| {
            let mut overlaps = false;
            while let Some(outer) = open.last() {
                let is_open = outer.track == slice.track && slice.start < outer.end;
                if is_open && slice.end <= outer.end {
                    break;
                }
                overlaps |= is_open;
                open.pop();
            }
            overlapping += u64::from(overlaps);
            visit(slice, open.len());
            if tracks[slice.track].lane == Lane::Thread {
                open.push(slice);
            }
        })?;
        self.note(
            overlapping,
            "slices overlapping another without nesting in it",
        );
        Ok(self.faults)
    }

    fn note(&mut self, number: u64, what: &str) {
        if number > 0 {
            self.faults.push(format!("{what}: {}", count(number)));
        }
    }
}

/// What the pass over the events gathers.
#[derive(Debug, Default)]
struct Scan {
    unit: Unit,
    sites: Sites,
    tracks: Tracks,
    notes: Notes,
    counters: Counters,
    edges: Edges,
    slices: Slices,
    span: Option<(i64, i64)>,
    incomplete: u64,
    unshown: u64,
}

impl Scan {
    /// Gives `None` for an event that lacks a field.
    fn add(&mut self, event: &Event<'_>) -> Option<()> {
        let phase = event.phase();
        match phase {
            Phase::Metadata => self.notes.add(event),
            Phase::Flow => {}
            Phase::Other => self.unshown += 1,
            _ => {
                let (start, end) = event.span(self.unit)?;
                let (first, last) = self.span.unwrap_or((start, end));
                self.span = Some((first.min(start), last.max(end)));
                match phase {
                    Phase::Counter => self.counters.add(event, start),
                    Phase::Complete | Phase::Instant => self.slices.sorter.push(Slice {
                        track: self.tracks.intern(event, phase),
                        site: self.sites.intern(event),
                        start,
                        end,
                    }),
                    _ => (self.edges).push(event, start, &mut self.tracks, &mut self.sites),
                }
            }
        }
        Some(())
    }
}
