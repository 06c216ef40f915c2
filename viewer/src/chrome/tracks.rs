//! The tracks of a trace, and their names.

use super::{Event, Map, Phase, join_key};

/// What a track holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    /// The slices of one thread or device, which nest.
    Thread,
    /// A process's async slices of one category, which overlap freely.
    Async,
    /// A process's instants.
    Marks,
}

#[derive(Debug)]
pub(crate) struct Track {
    pub(crate) pid: String,
    /// The thread's id, or the category of async slices.
    pub(crate) tid: String,
    pub(crate) lane: Lane,
}

#[derive(Debug, Default)]
pub(crate) struct Tracks {
    tracks: Map<Vec<u8>, Track>,
    key: Vec<u8>,
}

impl Tracks {
    /// The id of the track to which `event` belongs.
    pub(super) fn intern(&mut self, event: &Event<'_>, phase: Phase) -> u32 {
        let (lane, tag, tid) = match phase {
            Phase::AsyncBegin | Phase::AsyncEnd => (Lane::Async, "a", event.category()),
            Phase::Instant => (Lane::Marks, "m", "".into()),
            _ => (Lane::Thread, "", event.tid().into()),
        };
        join_key(&mut self.key, [tag, event.pid(), &tid]);
        let id = self.tracks.get_index_of(&self.key).unwrap_or_else(|| {
            let (pid, tid) = (event.pid().to_owned(), tid.into_owned());
            let track = Track { pid, tid, lane };
            self.tracks.insert_full(self.key.clone(), track).0
        });
        id as u32
    }
}

impl std::ops::Index<u32> for Tracks {
    type Output = Track;

    fn index(&self, id: u32) -> &Track {
        &self.tracks[id as usize]
    }
}
