//! Writes the traces of a run as one strict Chrome trace.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Context;
use granum_host::Selection;
use granum_tools::format::text::count;
use granum_tools::format::trace::{Header, metadata};
use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use crate::chrome::{self, Edges, Event, Phase, Sites, Tracks, Unit};
use crate::source::open_trace;

/// Each trace's numeric ids, of flows and async slices, start at a multiple of this.
const IDS_A_TRACE: u64 = 1 << 36;
/// Where stand-ins for process and thread ids start: above any that Linux gives.
const FIRST_STAND_IN: u32 = 1 << 24;

/// Which events to keep.
#[derive(Debug)]
pub(crate) struct Cut {
    /// In ns from the start of the run. A slice that reaches into it is kept whole.
    pub(crate) window: RangeInclusive<i64>,
    /// `None` keeps every label.
    pub(crate) labels: Option<Selection>,
}

impl Cut {
    pub(crate) fn keeps_label(&self, label: &str) -> bool {
        self.labels
            .as_ref()
            .is_none_or(|labels| labels.passes(label))
    }

    fn keeps(&self, label: Option<&str>, start: i64, end: i64) -> bool {
        let is_in_window = start <= *self.window.end() && end >= *self.window.start();
        is_in_window && label.is_none_or(|label| self.keeps_label(label))
    }
}

/// Merges `traces` into `out`, and returns warnings about what was left out.
pub(crate) fn write_trace(
    traces: &[&PathBuf],
    unit: Unit,
    cut: &Cut,
    mut out: impl Write,
) -> anyhow::Result<Vec<String>> {
    let named = |path: &Path| path.display().to_string();
    let mut surveys = Vec::new();
    for path in traces {
        surveys.push(Survey::new(path, unit).with_context(|| named(path))?);
    }
    let first = surveys.iter().min_by_key(|survey| survey.origin);
    let (origin, mut header) =
        first.map_or((0, None), |first| (first.origin, first.header.clone()));
    let start = surveys
        .iter()
        .map(|survey| survey.origin + survey.start)
        .min();
    let start = start.unwrap_or(0);
    if let Some(header) = header.as_mut().filter(|_| traces.len() > 1) {
        header.process.rank = None;
    }
    write!(out, "{{")?;
    if let Some(header) = header {
        write!(out, "\"otherData\":{},", serde_json::to_string(&header)?)?;
    }
    write!(out, "\"displayTimeUnit\":\"ns\",\"traceEvents\":[")?;

    let mut writer = Writer {
        out,
        separator: "\n",
        all_finished: surveys.iter().all(|survey| survey.finished),
        pids: IndexMap::new(),
        taken: HashSet::new(),
        tids: IndexMap::new(),
    };
    let mut warnings = Vec::new();
    for (index, (path, survey)) in traces.iter().zip(surveys).enumerate() {
        let place = Place {
            index: index as u64,
            unit: survey.unit,
            shift: survey.origin - origin,
            to_run: survey.origin.saturating_sub(start),
        };
        let faults = writer
            .copy(path, survey, &place, cut)
            .with_context(|| named(path))?;
        warnings.extend(
            faults
                .into_iter()
                .map(|fault| format!("{}: {fault}", named(path))),
        );
    }
    writeln!(writer.out, "\n]}}")?;
    Ok(warnings)
}

/// What a first pass over a trace finds.
struct Survey {
    header: Option<Header>,
    unit: Unit,
    origin: i64,
    start: i64,
    finished: bool,
    stopped: bool,
    sites: Sites,
    edges: Edges,
}

impl Survey {
    fn new(path: &Path, unit: Unit) -> anyhow::Result<Self> {
        let stream = open_trace(path)?;
        let header = stream.header.clone();
        let unit = if header.is_some() { Unit::Us } else { unit };
        let (mut tracks, mut sites, mut edges) =
            (Tracks::default(), Sites::default(), Edges::default());
        let (mut start, mut finished) = (header.as_ref().map(|_| 0), false);
        let mut stopped = false;
        stream.events(|event, _| {
            let phase = event.phase();
            if phase == Phase::Metadata {
                finished |= event.name() == metadata::FINISHED;
                stopped |= event.name() == metadata::STOPPED;
            } else if let Some((time, _)) = event.span(unit) {
                start = Some(start.unwrap_or(time).min(time));
                if phase.is_edge() {
                    edges.push(event, time, &mut tracks, &mut sites);
                }
            }
            Ok(())
        })?;
        Ok(Self {
            origin: chrome::origin(header.as_ref()),
            start: start.unwrap_or(0),
            header,
            unit,
            finished,
            stopped,
            sites,
            edges,
        })
    }
}

/// Where a trace lies among the others.
struct Place {
    index: u64,
    unit: Unit,
    /// What to add to its times to write them.
    shift: i64,
    /// What to add to its times to count them from the start of the run.
    to_run: i64,
}

struct Writer<W> {
    out: W,
    separator: &'static str,
    all_finished: bool,
    /// The numbers for the current trace's `pid`s, and those of all traces.
    pids: IndexMap<String, u32>,
    taken: HashSet<u32>,
    /// Threads that cannot keep their `tid`.
    tids: IndexMap<(u32, String), u32>,
}

impl<W: Write> Writer<W> {
    fn copy(
        &mut self,
        path: &Path,
        survey: Survey,
        place: &Place,
        cut: &Cut,
    ) -> anyhow::Result<Vec<String>> {
        let keeps = |label: Option<&str>, start: i64, end: i64| {
            let [start, end] = [start, end].map(|time| time.saturating_add(place.to_run));
            cut.keeps(label, start, end)
        };
        let mut kept_edges = vec![false; survey.edges.len()];
        let mut left_out = survey.edges.pair(i64::MAX, |pair| {
            let label = survey.sites.label(survey.sites[pair.slice.site].label);
            for edge in [Some(pair.begin), pair.end].into_iter().flatten() {
                kept_edges[edge] = keeps(Some(label), pair.slice.start, pair.slice.end);
            }
        })?;
        let mut kept_edges = kept_edges.into_iter();
        let is_whole = cut.labels.is_none() && cut.window == (i64::MIN..=i64::MAX);
        self.pids.clear();
        let ending = open_trace(path)?.events(|event, text| {
            let (phase, span) = (event.phase(), event.span(place.unit));
            let is_kept = match (phase, span) {
                (Phase::Metadata, _) => self.all_finished || event.name() != metadata::FINISHED,
                (_, None) => {
                    left_out += 1;
                    false
                }
                _ if phase.is_edge() => kept_edges.next() == Some(true),
                // An arrow needs the slices at both of its ends, and a cut may take either.
                (Phase::Flow, _) => is_whole,
                (Phase::Counter, Some((start, end))) => keeps(None, start, end),
                (_, Some((start, end))) => keeps(Some(&event.name()), start, end),
            };
            if is_kept {
                self.event(event, text, span, place)
            } else {
                Ok(())
            }
        })?;
        let left_out = (left_out > 0).then(|| {
            format!(
                "incomplete or unbalanced events left out: {}",
                count(left_out)
            )
        });
        let stopped = (survey.stopped).then(|| "the trace stopped before the run ended".to_owned());
        Ok([stopped, ending.warning(), left_out]
            .into_iter()
            .flatten()
            .collect())
    }

    /// Writes an event with numbers for its ids and times, and its other fields as they were.
    fn event(
        &mut self,
        event: &Event<'_>,
        text: &str,
        span: Option<(i64, i64)>,
        place: &Place,
    ) -> io::Result<()> {
        let pid = self.pid(event.pid())?;
        let tid = self.tid(pid, event.tid())?;
        let mut numbers = vec![("pid", to_raw_value(&pid)?), ("tid", to_raw_value(&tid)?)];
        if let Some((start, end)) = span {
            numbers.push(("ts", microseconds(start + place.shift)?));
            if event.phase() == Phase::Complete {
                numbers.push(("dur", microseconds(end - start)?));
            }
        }
        if let Some(id) = event.id().parse::<u64>().ok().filter(|_| place.index > 0) {
            numbers.push((
                "id",
                to_raw_value(&id.wrapping_add(place.index * IDS_A_TRACE))?,
            ));
        }
        let mut fields: IndexMap<String, &RawValue> = serde_json::from_str(text)?;
        fields.extend(
            numbers
                .iter()
                .map(|(key, number)| ((*key).to_owned(), &**number)),
        );
        self.write(&fields)
    }

    /// The process's own id where it can keep it: ranks on two machines may share one.
    fn pid(&mut self, text: &str) -> io::Result<u32> {
        if let Some(&pid) = self.pids.get(text) {
            return Ok(pid);
        }
        let own = own_id(text).into_iter();
        let stand_ins = FIRST_STAND_IN + self.taken.len() as u32..;
        let pid = own.chain(stand_ins).find(|&pid| self.taken.insert(pid));
        let pid = pid.expect("the stand-ins have no end");
        self.pids.insert(text.to_owned(), pid);
        self.name("process_name", pid, pid, text)?;
        Ok(pid)
    }

    fn tid(&mut self, pid: u32, text: &str) -> io::Result<u32> {
        if let Some(tid) = own_id(text) {
            return Ok(tid);
        }
        let next = FIRST_STAND_IN + self.tids.len() as u32;
        let tid = *self.tids.entry((pid, text.to_owned())).or_insert(next);
        if tid == next {
            self.name("thread_name", pid, tid, text)?;
        }
        Ok(tid)
    }

    /// Keeps an id that was a name, as the name of its stand-in.
    fn name(&mut self, what: &str, pid: u32, tid: u32, name: &str) -> io::Result<()> {
        if name.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(());
        }
        let args = serde_json::json!({ "name": name });
        self.write(
            &serde_json::json!({ "ph": "M", "name": what, "pid": pid, "tid": tid, "args": args }),
        )
    }

    fn write(&mut self, event: &impl serde::Serialize) -> io::Result<()> {
        self.out
            .write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }
}

/// A process's or thread's id, if it can stay. Perfetto takes thread 0 for the main thread.
fn own_id(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&id| id != 0)
}

fn microseconds(ns: i64) -> serde_json::Result<Box<RawValue>> {
    let (sign, size) = (if ns < 0 { "-" } else { "" }, ns.unsigned_abs());
    RawValue::from_string(format!("{sign}{}.{:03}", size / 1000, size % 1000))
}
