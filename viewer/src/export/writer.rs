//! Writes events as strict JSON, with numbers for their times and with ids that do not clash.

use std::collections::HashSet;
use std::io::{self, Write};

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use crate::chrome::{Event, Phase, Preamble};

/// Each trace's numeric ids, of flows and async slices, start at a multiple of this.
const IDS_A_TRACE: u64 = 1 << 36;
/// Where stand-ins for process and thread ids start: above any that Linux gives.
const FIRST_STAND_IN: u32 = 1 << 24;

/// Where a trace lies among the others.
pub(super) struct Place {
    pub(super) index: u64,
    /// What to add to its times to write them.
    pub(super) shift: i64,
    /// The number that is written for each of its `pid`s.
    pub(super) pids: IndexMap<String, u32>,
}

pub(super) struct Writer<W> {
    out: W,
    separator: &'static str,
    /// The numbers of all traces' processes.
    taken: HashSet<u32>,
    /// Threads that cannot keep their `tid`.
    tids: IndexMap<(u32, String), u32>,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(out: W) -> Self {
        Self {
            out,
            separator: "\n",
            taken: HashSet::new(),
            tids: IndexMap::new(),
        }
    }

    /// A number for a process: its own id where it can keep it. Ranks on two machines may share one.
    pub(super) fn pid(&mut self, text: &str) -> u32 {
        let stand_ins = FIRST_STAND_IN + self.taken.len() as u32..;
        let mut numbers = own_id(text).into_iter().chain(stand_ins);
        (numbers.find(|&pid| self.taken.insert(pid))).expect("the stand-ins have no end")
    }

    pub(super) fn begin(&mut self, preamble: Option<&Preamble>) -> io::Result<()> {
        write!(self.out, "{{")?;
        if let Some(preamble) = preamble {
            let data = serde_json::to_string(preamble)?;
            write!(self.out, "\"otherData\":{data},")?;
        }
        write!(self.out, "\"displayTimeUnit\":\"ns\",\"traceEvents\":[")
    }

    pub(super) fn end(mut self) -> io::Result<()> {
        writeln!(self.out, "\n]}}")
    }

    pub(super) fn name_processes(&mut self, place: &Place) -> io::Result<()> {
        (place.pids.iter()).try_for_each(|(text, &pid)| self.name("process_name", pid, pid, text))
    }

    /// Writes an event with numbers for its ids and times, and its other fields as they were.
    pub(super) fn event(
        &mut self,
        event: &Event<'_>,
        text: &str,
        span: Option<(i64, i64)>,
        place: &Place,
    ) -> io::Result<()> {
        // A run that is still going may have added a process since the first pass.
        let Some(&pid) = place.pids.get(event.pid()) else {
            return Ok(());
        };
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
