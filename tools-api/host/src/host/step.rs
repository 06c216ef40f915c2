//! Finds a label's path without a lock, from each thread's recent ones.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash};

use granum_contract::{Label, Path, Role};
use rustc_hash::FxBuildHasher;

/// The path that results from entering a label inside `from`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    from: Path,
    text: &'static str,
    role: Role,
    pub(super) label: Label,
    pub(super) path: Path,
}

const SLOT_BITS: u32 = 10;

/// A thread's recent steps, each in the slot for its text's address and in that for its text.
struct Recent(Box<[Cell<Option<Step>>; 1 << SLOT_BITS]>);

thread_local!(static RECENT: Recent = Recent::new());

impl Recent {
    fn new() -> Self {
        // Built on the heap, since a C thread may have a small stack.
        let slots = vec![Cell::new(None); 1 << SLOT_BITS];
        Self(slots.try_into().expect("the lengths agree"))
    }

    /// Looks first in the slot for the text's address. A `String` may reuse an address, so the text
    /// is always compared.
    #[inline]
    fn find(&self, from: Path, text: &str, role: Role) -> Option<Step> {
        let by_address = self.slot(text.as_ptr(), from);
        if !by_address
            .get()
            .is_some_and(|step| step.is(from, text, role))
        {
            self.fill(by_address, from, text, role);
        }
        by_address.get()
    }

    #[cold]
    fn fill(&self, by_address: &Cell<Option<Step>>, from: Path, text: &str, role: Role) {
        let by_text = self.slot(text, from);
        if !by_text.get().is_some_and(|step| step.is(from, text, role)) {
            by_text.set(Some(Step::intern(from, text, role)));
        }
        by_address.set(by_text.get());
    }

    #[inline]
    fn slot(&self, key: impl Hash, from: Path) -> &Cell<Option<Step>> {
        &self.0[FxBuildHasher.hash_one((key, from)) as usize % self.0.len()]
    }
}

impl Step {
    /// Interns the label and the path. This works in an exit handler too, more slowly.
    #[inline]
    pub(super) fn take(from: Path, text: &str, role: Role) -> Self {
        let recent = RECENT.try_with(|recent| recent.find(from, text, role));
        recent
            .ok()
            .flatten()
            .unwrap_or_else(|| Self::intern(from, text, role))
    }

    #[cold]
    fn intern(from: Path, text: &str, role: Role) -> Self {
        let label = Label::new(text);
        Self {
            from,
            text: label.as_str(),
            role,
            label,
            path: from.child(label, role),
        }
    }

    #[inline]
    fn is(&self, from: Path, text: &str, role: Role) -> bool {
        self.from == from && self.role == role && is_same(self.text, text)
    }
}

/// `a == b`, with no call to `memcmp` for the lengths that most labels have.
#[inline]
pub(super) fn is_same(a: &str, b: &str) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    let (a, b) = (a.as_bytes(), b.as_bytes());
    a.len() == b.len()
        && match a.len() {
            4..8 => same_ends::<4>(a, b),
            8..=16 => same_ends::<8>(a, b),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_differ_in_any_one_byte_are_told_apart() {
        for len in 0..40 {
            let text = "x".repeat(len);
            assert!(is_same(&text, &text.clone()));
            for at in 0..len {
                let mut other = text.clone();
                other.replace_range(at..=at, "y");
                assert!(!is_same(&text, &other), "{other}");
            }
        }
    }

    #[test]
    fn a_reused_buffer_gives_each_text_its_own_label() {
        let mut buffer = String::with_capacity(64);
        for i in (0..2000).chain(0..2000) {
            buffer.clear();
            buffer.push_str(&format!("label {i:04}"));
            assert_eq!(
                Step::take(Path::ROOT, &buffer, Role::Region).label,
                buffer.as_str()
            );
        }
    }
}
