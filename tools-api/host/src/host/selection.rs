//! The label filter and the sampling rate.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{PoisonError, RwLock};

use granum_contract::{Label, keys};
use wildmatch::WildMatchPattern;

use crate::variable;

const FILTER: &str = "GRANUM_FILTER";
const SAMPLE: &str = "GRANUM_SAMPLE";

/// Which kernels the tools see. The default is all of them.
#[derive(Debug, Default)]
pub struct Selection(Option<Box<Rules>>);

#[derive(Debug)]
struct Rules {
    patterns: Vec<String>,
    every: NonZeroU64,
    /// By label index, for the labels met so far.
    tallies: RwLock<Vec<Option<Tally>>>,
}

#[derive(Debug)]
enum Tally {
    Excluded,
    Calls(AtomicU64),
}

impl Selection {
    /// The first of `every` so many dispatches of each label that passes `filter`.
    ///
    /// The filter is a list of patterns for whole labels, in which `*` stands for any text. A
    /// label passes if it matches no pattern that starts with `!`, and one of the others if there
    /// are any.
    pub fn new(filter: &str, every: NonZeroU64) -> Self {
        let patterns: Vec<String> = variable::entries(filter).map(str::to_owned).collect();
        let selects = !patterns.is_empty() || every.get() > 1;
        Self(selects.then(|| {
            Box::new(Rules {
                patterns,
                every,
                tallies: RwLock::default(),
            })
        }))
    }

    /// Reads `GRANUM_FILTER` and `GRANUM_SAMPLE`. A value that makes no sense is left out, and
    /// a message for it is added to `problems`.
    pub fn from_env(problems: &mut Vec<String>) -> Self {
        let filter = variable::read(FILTER, problems).unwrap_or_default();
        let every = variable::read(SAMPLE, problems).and_then(|text| {
            let explain = |_: &_| {
                problems.push(format!(
                    "{SAMPLE} is {text:?}, so every call is recorded; give a whole number, such \
                     as 100 for one call in 100"
                ));
            };
            text.parse().inspect_err(explain).ok()
        });
        Self::new(&filter, every.unwrap_or(NonZeroU64::MIN))
    }

    /// Whether `label` passes the filter.
    pub fn passes(&self, label: &str) -> bool {
        self.0.as_ref().is_none_or(|rules| rules.passes(label))
    }

    /// The filter and the rate, as metadata for readers of the results.
    pub(super) fn metadata(&self) -> Vec<(&'static str, String)> {
        let Some(rules) = &self.0 else {
            return Vec::new();
        };
        let filter = (!rules.patterns.is_empty()).then(|| (keys::FILTER, rules.patterns.join(",")));
        let sample = (rules.every.get() > 1).then(|| (keys::SAMPLE, rules.every.to_string()));
        filter.into_iter().chain(sample).collect()
    }

    /// Counts a dispatch, and says whether the tools see it.
    #[inline]
    pub(super) fn admits(&self, label: Label) -> bool {
        self.0.as_ref().is_none_or(|rules| rules.admits(label))
    }
}

impl Rules {
    fn admits(&self, label: Label) -> bool {
        let count = |tally: &Tally| match tally {
            Tally::Excluded => false,
            Tally::Calls(calls) => calls.fetch_add(1, Ordering::Relaxed) % self.every == 0,
        };
        let tallies = self.tallies.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(Some(tally)) = tallies.get(label.index()) {
            return count(tally);
        }
        drop(tallies);

        let mut tallies = self.tallies.write().unwrap_or_else(PoisonError::into_inner);
        if tallies.len() <= label.index() {
            tallies.resize_with(label.index() + 1, || None);
        }
        count(tallies[label.index()].get_or_insert_with(|| {
            if self.passes(label.as_str()) {
                Tally::Calls(AtomicU64::new(0))
            } else {
                Tally::Excluded
            }
        }))
    }

    fn passes(&self, label: &str) -> bool {
        let mut unwanted = self
            .patterns
            .iter()
            .filter_map(|pattern| pattern.strip_prefix('!'));
        let mut wanted = self
            .patterns
            .iter()
            .filter(|pattern| !pattern.starts_with('!'))
            .peekable();
        !unwanted.any(|pattern| matches(pattern.trim_start(), label))
            && (wanted.peek().is_none() || wanted.any(|pattern| matches(pattern, label)))
    }
}

/// Whether all of `text` matches `pattern`, in which only `*` is special.
fn matches(pattern: &str, text: &str) -> bool {
    // NUL is the single-character wildcard, which no environment variable can hold.
    WildMatchPattern::<'*', '\0'>::new(pattern).matches(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, text) in [
            ("*", ""),
            ("a*", "a"),
            ("*b", "ab"),
            ("a*b*c", "a-b-b-c"),
            ("[x]", "[x]"),
        ] {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("a", "ab"), ("a*a", "a"), ("*b*c*", "cb"), ("a?", "ab")] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn each_label_is_sampled_on_its_own() {
        let selection = Selection::new("cg::*; !*dot", NonZeroU64::new(4).unwrap());
        let labels = ["cg::axpy", "cg::spmv", "cg::dot", "heat"].map(Label::new);
        let mut seen = [0; 4];
        for call in 0..40 {
            seen[call % 4] += usize::from(selection.admits(labels[call % 4]));
        }
        assert_eq!(seen, [3, 3, 0, 0]);
    }
}
