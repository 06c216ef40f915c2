//! Gathers the threads' shares of each running kernel, to tell how even they were.

use std::collections::HashMap;

use granum_tools_api::{Kernel, KernelKind, Share, Thread};
use parking_lot::Mutex;

use crate::format::Workers;

/// Each thread's busy time.
type Busy = Vec<(Thread, u64)>;

/// The running dispatches, by `launch`. They are sharded so that nested ones seldom contend.
#[derive(Debug, Default)]
pub(super) struct Shares([Mutex<HashMap<u64, Busy>>; 32]);

impl Shares {
    pub(super) fn begin(&self, launch: u64) {
        self.shard(launch).lock().insert(launch, Busy::new());
    }

    /// A share that comes after its kernel's end is dropped.
    pub(super) fn add(&self, share: &Share) {
        let mut running = self.shard(share.launch).lock();
        let Some(busy) = running.get_mut(&share.launch) else {
            return;
        };
        let me = Thread::current();
        match busy.iter_mut().find(|(thread, _)| *thread == me) {
            Some((_, ns)) => *ns += share.span.nanos(),
            None => busy.push((me, share.span.nanos())),
        }
    }

    /// The totals of one dispatch, if any thread reported a share of it.
    pub(super) fn end(&self, kernel: &Kernel) -> Option<Workers> {
        let busy = self.shard(kernel.launch).lock().remove(&kernel.launch)?;
        let times = || busy.iter().map(|&(_, ns)| ns);
        let (longest_ns, busy_ns) = (times().max()?, times().sum());
        let could_work = match kernel.kind {
            KernelKind::Join => kernel.threads.min(2),
            _ => kernel.threads,
        };
        let threads = could_work.max(busy.len()) as u64;
        Some(Workers {
            calls: 1,
            shares: busy.len() as u64,
            threads,
            busy_ns,
            longest_ns,
            mean_ns: busy_ns / threads,
        })
    }

    fn shard(&self, launch: u64) -> &Mutex<HashMap<u64, Busy>> {
        &self.0[launch as usize % self.0.len()]
    }
}
