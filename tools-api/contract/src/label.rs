//! Interned names.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, PoisonError, RwLock};

/// The name of a kernel, a region, a view or a memory space.
///
/// Equal texts are one label, which lives as long as the process. The text is the user's and may
/// hold anything: `Debug` quotes and escapes it for a terminal, and `Display` does not.
///
/// ```
/// use granum_tools_api::Label;
///
/// assert_eq!(Label::new("axpy"), Label::new(&String::from("axpy")));
/// ```
#[derive(Clone, Copy)]
pub struct Label(&'static Entry);

struct Entry {
    text: &'static str,
    c_text: &'static CStr,
    index: usize,
}

static LABELS: LazyLock<RwLock<HashMap<&'static str, Label>>> = LazyLock::new(RwLock::default);

impl Label {
    /// The most bytes in a label. A longer text is cut, and ends in `…` and a hash of the whole,
    /// so that different texts stay different labels.
    pub const MAX_LEN: usize = 4096;

    /// The label with this text.
    pub fn new(text: &str) -> Self {
        let text = shorten(text);
        let labels = LABELS.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(&label) = labels.get(&*text) {
            return label;
        }
        drop(labels);

        let mut labels = LABELS.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&label) = labels.get(&*text) {
            return label;
        }
        let c_text = CString::new(text.replace('\0', "\u{2400}")).expect("no NUL is left");
        let c_text: &CStr = Box::leak(c_text.into_boxed_c_str());
        let text: &str = match c_text.to_str() {
            Ok(same) if same == text => same,
            _ => text.into_owned().leak(),
        };
        let index = labels.len();
        let label = Self(Box::leak(Box::new(Entry {
            text,
            c_text,
            index,
        })));
        labels.insert(text, label);
        label
    }

    /// The text.
    pub fn as_str(self) -> &'static str {
        self.0.text
    }

    /// The text for C, at an address that never changes. A NUL inside it reads as `␀`.
    pub fn as_c_str(self) -> &'static CStr {
        self.0.c_text
    }

    /// The label's number, counted from 0 without gaps, for tables of labels.
    pub fn index(self) -> usize {
        self.0.index
    }
}

fn shorten(text: &str) -> Cow<'_, str> {
    if text.len() <= Label::MAX_LEN {
        return text.into();
    }
    let mark = format!("…{:016x}", hash_text(text));
    let kept = text.floor_char_boundary(Label::MAX_LEN - mark.len());
    format!("{}{mark}", &text[..kept]).into()
}

/// A quick hash that is the same in every run. Its high bits are the best mixed.
#[inline]
pub(crate) fn hash_text(text: &str) -> u64 {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bytes = text.as_bytes();
    let seed = bytes.len() as u64;
    let Some(&last) = bytes.last_chunk() else {
        return mix(
            seed,
            bytes
                .iter()
                .fold(0, |word, &byte| word << 8 | u64::from(byte)),
        );
    };
    let words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
    mix(words.fold(seed, mix), u64::from_le_bytes(last))
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl PartialEq for Label {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Label {}

impl PartialEq<&str> for Label {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == *text
    }
}

impl Hash for Label {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.index().hash(state);
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nul_stays_in_rust_and_is_shown_in_c() {
        let label = Label::new("a\0b");
        assert_eq!(label.as_str(), "a\0b");
        assert_eq!(label.as_c_str().to_str(), Ok("a␀b"));
    }

    #[test]
    fn long_labels_are_cut_with_a_mark_and_stay_distinct() {
        let long = "é".repeat(Label::MAX_LEN);
        let [a, b] = ["a", "b"].map(|end| Label::new(&format!("{long}{end}")));
        assert_ne!(a, b);
        assert!(a.as_str().len() <= Label::MAX_LEN && a.as_str().contains('…'));
        assert_eq!(Label::new(a.as_str()), a);
        let longest = "x".repeat(Label::MAX_LEN);
        assert_eq!(Label::new(&longest).as_str(), longest);
    }
}
