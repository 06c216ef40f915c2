//! The regions and kernels that a thread is inside, including those that its path leaves out.
//!
//! A call's time counts unless its label is open already, and a path usually lists what is open. A
//! [folded](Path::is_folded) path does not. So each folded call is kept in a table for as long as
//! it is open, with a link to the position that it began in.

use std::collections::BTreeMap;
use std::iter;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use crossbeam_utils::CachePadded;

use super::frame::{SERIAL_BLOCK, next_serial};
use super::lock;
use super::step::Step;
use granum_contract::{Label, Path, Role};

/// A place among the open regions and kernels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub(super) path: Path,
    /// The number of the innermost open call, if that is folded.
    folded: Option<NonZeroU64>,
}

/// A call of a region or kernel.
#[derive(Debug)]
pub(super) struct Entered {
    pub(super) label: Label,
    pub(super) path: Path,
    pub(super) recursive: bool,
    /// The position of what runs inside. Recursion stays at the deepest position, so that every
    /// call that is open can still be recognised.
    pub(super) inside: Position,
    /// To be dropped when the call ends.
    pub(super) entry: Option<Entry>,
}

impl Position {
    pub(super) const ROOT: Self = Self {
        path: Path::ROOT,
        folded: None,
    };

    /// Begins a call here.
    #[inline]
    pub(super) fn call(self, text: &str, role: Role) -> Entered {
        let Step { label, path, .. } = Step::take(self.path, text, role);
        let outer = if path.is_folded() {
            self.find_open(label, role)
        } else {
            (path.depth() <= self.path.depth()).then_some(path)
        };
        let entry = (path.is_folded() && outer.is_none()).then(|| Entry::new(label, self));
        let folded = entry.as_ref().map(|entry| entry.0);
        Entered {
            label,
            path: outer.unwrap_or(path),
            recursive: outer.is_some(),
            inside: outer.map_or(Self { path, folded }, |_| self),
            entry,
        }
    }

    /// The path of the open call with this label and role.
    #[cold]
    fn find_open(self, label: Label, role: Role) -> Option<Path> {
        // The count spares a walk through all the folded calls for a label that is in none of them.
        let may_be_folded = folded_calls(label).load(Relaxed) > 0;
        let positions = iter::successors(may_be_folded.then_some(self), |inner| {
            inner.link().map(|link| link.outer)
        });
        let mut open = self.trunk().ancestors().chain(positions.map(|it| it.path));
        open.find(|outer| outer.ends_in(label, role))
    }

    /// The innermost path here that is not folded.
    fn trunk(self) -> Path {
        self.link().map_or(self.path, |link| link.trunk)
    }

    /// `None` if the position is in the tree proper, or has outlived its call.
    fn link(self) -> Option<Link> {
        let number = self.folded?;
        links(number).get(&number).copied()
    }
}

/// A folded call, and where it began.
#[derive(Clone, Copy)]
struct Link {
    label: Label,
    outer: Position,
    /// The [trunk](Position::trunk) of `outer`.
    trunk: Path,
}

/// The part of the table that has this call. Each thread's calls tend to have their own.
fn links(number: NonZeroU64) -> MutexGuard<'static, BTreeMap<NonZeroU64, Link>> {
    type Shard = CachePadded<Mutex<BTreeMap<NonZeroU64, Link>>>;
    static SHARDS: [Shard; 32] = [const { CachePadded::new(Mutex::new(BTreeMap::new())) }; 32];
    lock(&SHARDS[(number.get() / SERIAL_BLOCK) as usize % SHARDS.len()])
}

/// How many folded calls are open with this label, or with one that shares its count.
fn folded_calls(label: Label) -> &'static AtomicU32 {
    static COUNTS: [AtomicU32; 1 << 16] = [const { AtomicU32::new(0) }; 1 << 16];
    &COUNTS[label.index() % COUNTS.len()]
}

/// Keeps a folded call in the table, under its number.
#[derive(Debug)]
pub(super) struct Entry(NonZeroU64);

impl Entry {
    #[cold]
    fn new(label: Label, outer: Position) -> Self {
        let number = NonZeroU64::new(next_serial()).expect("serials start at 1");
        let trunk = outer.trunk();
        links(number).insert(
            number,
            Link {
                label,
                outer,
                trunk,
            },
        );
        folded_calls(label).fetch_add(1, Relaxed);
        Self(number)
    }
}

impl Drop for Entry {
    #[cold]
    fn drop(&mut self) {
        if let Some(link) = links(self.0).remove(&self.0) {
            folded_calls(link.label).fetch_sub(1, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walk<'a>(labels: impl IntoIterator<Item = &'a str>) -> Vec<Entered> {
        let call = |at: &mut Position, text| {
            let call = at.call(text, Role::Region);
            *at = call.inside;
            Some(call)
        };
        labels.into_iter().scan(Position::ROOT, call).collect()
    }

    #[test]
    fn mutual_recursion_reuses_its_paths() {
        let calls = walk(["a", "b", "a", "b", "c"]);
        let recursive: Vec<_> = calls.iter().map(|call| call.recursive).collect();
        assert_eq!(recursive, [false, false, true, true, false]);
        assert_eq!(
            (calls[2].path, calls[3].path),
            (calls[0].path, calls[1].path)
        );
        assert_eq!(calls[4].path.labels(), ["a", "b", "c"]);
    }

    #[test]
    fn calls_past_the_deepest_path_are_folded_and_still_know_recursion() {
        let labels: Vec<_> = (0..Path::MAX_DEPTH + 50).map(|i| i.to_string()).collect();
        let calls = walk(labels.iter().chain(&labels).map(String::as_str));
        let (outer, inner) = calls.split_at(labels.len());
        assert_eq!(outer[Path::MAX_DEPTH - 1].path.depth(), Path::MAX_DEPTH);
        for (call, label) in outer.iter().zip(&labels).skip(Path::MAX_DEPTH) {
            assert_eq!(call.path.labels(), [Path::FOLDED, label]);
        }
        for (outer, inner) in outer.iter().zip(inner) {
            assert!(!outer.recursive && inner.recursive);
            assert_eq!(outer.path, inner.path);
        }
    }
}
