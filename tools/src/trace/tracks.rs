//! The ids of a trace's tracks: the system's for threads, and made-up ones for devices.

use std::cell::Cell;
use std::collections::HashMap;

use granum_tools_api::{Span, Time};

/// The first made-up id, above any that a thread is likely to have.
const FIRST_MADE_UP: u32 = 1 << 30;

/// The system's id of the calling thread, which is never 0.
#[inline]
pub(super) fn thread_id() -> u32 {
    thread_local!(static ID: Cell<u32> = const { Cell::new(0) });
    if ID.get() == 0 {
        ID.set(ask_thread_id());
    }
    ID.get()
}

#[cfg(target_os = "linux")]
fn ask_thread_id() -> u32 {
    // SAFETY: `gettid` takes no arguments and touches no memory. Old C libraries lack its wrapper.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

#[cfg(not(target_os = "linux"))]
fn ask_thread_id() -> u32 {
    std::process::id() + granum_tools_api::Thread::current().index() as u32
}

/// Tracks for slices that may overlap without nesting, which no viewer can draw on one track.
#[derive(Debug, Default)]
pub(super) struct Tracks {
    /// For each group's name, its tracks' ids and the times from which they are free.
    groups: HashMap<String, Vec<(u32, Time)>>,
    count: u32,
}

impl Tracks {
    /// The group's first track that is free for `span`, with its name if it is new.
    pub(super) fn place(&mut self, group: &str, span: Span) -> (u32, Option<String>) {
        if let Some(tracks) = self.groups.get_mut(group)
            && let Some((id, free)) = tracks.iter_mut().find(|(_, free)| *free <= span.start)
        {
            *free = span.end;
            return (*id, None);
        }
        let id = FIRST_MADE_UP + self.count;
        self.count += 1;
        let tracks = self.groups.entry(group.to_owned()).or_default();
        tracks.push((id, span.end));
        match tracks.len() {
            1 => (id, Some(group.to_owned())),
            number => (id, Some(format!("{group} ({number})"))),
        }
    }
}
