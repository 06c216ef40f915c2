//! Faults that kernels raised on the device, and how they are reported.
//!
//! A fault belongs to the data. It *spoils* what its kernel wrote, and in turn whatever is computed
//! or copied from spoiled elements. Reading those fails on any thread, until they are overwritten.
//! The host learns of a fault only once later work has been queued, so each step of the queue keeps
//! a list of its [`Access`]es, and those are replayed in order as the steps finish.
//!
//! A fence reports faults too, and the end of the program prints those that nothing reported.

mod footprint;
mod spoilage;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use granum_tools_api::{Thread, warn};
use parking_lot::Mutex;

pub(super) use footprint::Footprint;
pub(super) use spoilage::{Access, Spoilage};

use crate::compiler::wgsl::Status;
use crate::error::{Error, Result, error};

/// The most faults that wait for a fence. Further ones are only counted, and still spoil data.
const MAX_FAULTS: usize = 1024;

/// What went wrong in one dispatch.
#[derive(Debug)]
struct Fault {
    label: String,
    cause: String,
    caller: Thread,
    heard: AtomicBool,
    heard_by_caller: AtomicBool,
}

impl Fault {
    fn hear(&self) {
        self.heard.store(true, Relaxed);
        self.heard_by_caller
            .fetch_or(self.caller == Thread::current(), Relaxed);
    }

    /// The error that tells of this fault, and of `later` ones.
    fn error(&self, later: usize) -> Error {
        let later = match later {
            0 => String::new(),
            1 => ". One later dispatch had a fault too".into(),
            _ => format!(". {later} later dispatches had faults too"),
        };
        let error = error!(
            Fault,
            "on the GPU, {}. What this kernel wrote, and what was computed from that, is not to \
             be trusted until it is overwritten; GRANUM_BACKEND=cpu shows the line of a panic{later}",
            self.cause
        );
        error.about(&*self.label)
    }
}

/// A dispatch that has finished.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome<'a> {
    pub(super) label: &'a str,
    pub(super) caller: Thread,
    pub(super) status: Status,
}

/// The faults of one device.
#[derive(Debug, Default)]
pub(super) struct Faults {
    /// Whether any data can be spoiled.
    any: AtomicBool,
    log: Mutex<Log>,
}

#[derive(Debug, Default)]
struct Log {
    /// Oldest first.
    entries: Vec<Entry>,
    /// The faults that there was no room for.
    left_out: usize,
}

#[derive(Debug)]
struct Entry {
    fault: Arc<Fault>,
    fenced: bool,
}

impl Entry {
    /// Whether the next fence on any thread reports it. Once a read has reported it, a fence does
    /// only while it still spoils some data.
    fn awaits_fence(&self) -> bool {
        let spoils_data = Arc::strong_count(&self.fault) > 1;
        !self.fenced && (spoils_data || !self.fault.heard.load(Relaxed))
    }

    /// Whether the next fence on the thread that made the dispatch reports it.
    fn awaits_caller(&self) -> bool {
        !self.fault.heard_by_caller.load(Relaxed)
    }
}

impl Faults {
    /// Replays one finished step of the queue, which is a dispatch if it has an `outcome`.
    pub(super) fn replay(&self, accesses: &[Access], outcome: Option<Outcome<'_>>) {
        let own = outcome.filter(|outcome| !outcome.status.is_clear());
        if own.is_none() && !self.any.load(Relaxed) {
            return;
        }
        let own = own.map(|outcome| self.raise(accesses, outcome));
        // A fault in the inputs comes first, since the dispatch's own may follow from it.
        let cause = accesses.iter().find_map(Access::fault_read).or(own);
        for access in accesses {
            access.leave(cause.as_ref());
        }
    }

    fn raise(&self, accesses: &[Access], outcome: Outcome<'_>) -> Arc<Fault> {
        self.any.store(true, Relaxed);
        let fault = Arc::new(Fault {
            label: outcome.label.to_owned(),
            cause: outcome.status.describe(|view| accesses[view].name()),
            caller: outcome.caller,
            heard: false.into(),
            heard_by_caller: false.into(),
        });
        let mut log = self.log.lock();
        if log.entries.len() == MAX_FAULTS {
            log.entries.retain(|entry| !entry.fault.heard.load(Relaxed));
        }
        if log.entries.len() == MAX_FAULTS {
            log.left_out += 1;
        } else {
            let fault = Arc::clone(&fault);
            log.entries.push(Entry {
                fault,
                fenced: false,
            });
        }
        fault
    }

    /// The oldest fault that a fence on this thread must report. The error counts the others.
    pub(super) fn fence(&self) -> Result<()> {
        let mut log = self.log.lock();
        let thread = Thread::current();
        let mut due = Vec::new();
        for entry in &mut log.entries {
            if entry.awaits_fence() || entry.awaits_caller() && entry.fault.caller == thread {
                entry.fault.hear();
                due.push(Arc::clone(&entry.fault));
            }
            entry.fenced = true;
        }
        log.entries.retain(Entry::awaits_caller);
        match due.split_first() {
            Some((first, later)) => {
                Err(first.error(later.len() + std::mem::take(&mut log.left_out)))
            }
            None => Ok(()),
        }
    }

    /// Prints the faults that no call has returned: for each label, the first.
    pub(super) fn print_unheard(&self) {
        let mut log = self.log.lock();
        let faults = log.entries.iter().map(|entry| &entry.fault);
        let mut unheard: Vec<_> = faults
            .filter(|fault| !fault.heard.swap(true, Relaxed))
            .collect();
        while let Some(&first) = unheard.first() {
            let same = unheard.extract_if(.., |fault| fault.label == first.label);
            warn(first.error(same.count() - 1));
        }
        match std::mem::take(&mut log.left_out) {
            0 => {}
            count => warn(format_args!(
                "{count} more dispatches on the GPU had faults"
            )),
        }
    }
}
