//! The number by which a tuning file knows a kernel.
//!
//! Users keep those files, so nothing here may change its results.

use std::borrow::Cow;
use std::cell::Cell;
use std::ptr;

use super::Origin;

/// Granum's modules, and the paths that stored identities were computed with.
const STORED_PATHS: [(&str, &str); 9] = [
    ("data::", ""),
    ("space::", "policy::"),
    ("kernel::reducer::", "reducer::"),
    ("backend::gpu::", "gpu::"),
    ("dispatch::policy::", "policy::"),
    ("dispatch::label::", "seam::label::"),
    ("dispatch::phase::", "cpu::phase::"),
    ("wrappers::annotate::", "seam::annotate::"),
    ("wrappers::", ""),
];

/// The name of a type, with Granum's own types under their [stored paths](STORED_PATHS).
pub(crate) fn stored_name(type_name: &str) -> Cow<'_, str> {
    if !type_name.contains("granum::") {
        return type_name.into();
    }
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let stored = |piece: &str| {
        let path = piece.strip_prefix("granum::")?;
        let mut paths = STORED_PATHS.iter();
        paths.find_map(|(now, then)| Some(format!("granum::{then}{}", path.strip_prefix(now)?)))
    };
    let pieces = type_name.split_inclusive(|c| !is_in_path(c));
    pieces
        .map(|piece| stored(piece).unwrap_or_else(|| piece.to_owned()))
        .collect()
}

#[inline]
pub(crate) fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Origin {
    /// A number for this kernel, which is the same in every run of the same source.
    #[inline]
    pub(crate) fn identity(&'static self) -> u64 {
        thread_local! {
            static RECENT: [Cell<(*const Origin, u64)>; 251] =
                const { [const { Cell::new((ptr::null(), 0)) }; 251] };
        }
        RECENT.with(|recent| {
            let slot = &recent[ptr::from_ref(self).addr() % recent.len()];
            if !ptr::eq(slot.get().0, self) {
                slot.set((self, self.hash_name()));
            }
            slot.get().1
        })
    }

    #[cold]
    fn hash_name(&self) -> u64 {
        let name = stored_name((self.type_name)());
        let (words, rest) = name.as_bytes().as_chunks::<8>();
        let words = words.iter().map(|word| u64::from_le_bytes(*word));
        words
            .chain(rest.iter().map(|&byte| byte.into()))
            .fold(self.hash, mix)
    }
}
