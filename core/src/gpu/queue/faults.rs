//! Faults that kernels raised on the device, kept until a wait can return them.
//!
//! The thread that launched the kernel always hears of its fault. So does the first other thread
//! that may have used the result: one that fences the whole device, or that has touched a buffer
//! which another thread wrote. Threads that share nothing do not get each other's errors.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use granum_tools_api::Thread;
use parking_lot::Mutex;

use crate::error::Result;
use crate::gpu::failure::Failure;
use crate::shader;

/// Threads that end with a fault unheard would otherwise fill the list.
const MAX_FAULTS: usize = 1024;

thread_local! {
    static SHARES_DATA: Cell<bool> = const { Cell::new(false) };
}

/// The thread whose work last wrote a buffer, numbered from 1.
#[derive(Debug, Default)]
pub(in crate::gpu) struct Writer(AtomicUsize);

impl Writer {
    /// Notes that this thread queues work on the buffer.
    pub(in crate::gpu) fn touch(&self, writes: bool) {
        let caller = Thread::current().index() + 1;
        if ![0, caller].contains(&self.0.load(Relaxed)) {
            SHARES_DATA.set(true);
        }
        if writes {
            self.0.store(caller, Relaxed);
        }
    }
}

/// What a thread has waited for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(in crate::gpu) enum Scope {
    OwnData,
    WholeDevice,
}

#[derive(Debug)]
struct Fault {
    label: String,
    status: u32,
    caller: Thread,
    /// A thread other than the caller was told.
    told: bool,
}

/// One device's faults, oldest first.
#[derive(Debug, Default)]
pub(super) struct Faults(Mutex<Vec<Fault>>);

impl Faults {
    /// Keeps a thread's first fault alone: later ones often follow from it.
    pub(super) fn raise(&self, label: &str, status: u32, caller: Thread) {
        let mut faults = self.0.lock();
        faults.retain(|fault| fault.caller != caller || !fault.told);
        if faults.iter().all(|fault| fault.caller != caller) {
            if faults.len() == MAX_FAULTS {
                faults.remove(0);
            }
            faults.push(Fault {
                label: label.to_owned(),
                status,
                caller,
                told: false,
            });
        }
    }

    /// The oldest fault that this thread should hear of.
    pub(super) fn take(&self, scope: Scope) -> Result<()> {
        let caller = Thread::current();
        let hears_all = scope == Scope::WholeDevice || SHARES_DATA.get();
        let mut faults = self.0.lock();
        let due = |fault: &Fault| fault.caller == caller || (hears_all && !fault.told);
        let Some(position) = faults.iter().position(due) else {
            return Ok(());
        };
        let fault = &mut faults[position];
        fault.told = true;
        let failure = Failure::Fault(shader::Faults(fault.status)).about(&fault.label);
        if fault.caller == caller {
            faults.remove(position);
        }
        Err(failure)
    }
}
