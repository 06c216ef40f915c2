//! Totals of copies by direction, which both `timer` and `memory` keep.

use std::collections::BTreeMap;

use granum_tools_api::{Span, Transfer};
use parking_lot::Mutex;

use crate::format::{Copies, Times};

/// The bytes and times of copies, by the spaces of their source and destination.
#[derive(Debug, Default)]
pub(crate) struct CopyTotals(Mutex<BTreeMap<[&'static str; 2], (u64, Times)>>);

impl CopyTotals {
    pub(crate) fn add(&self, copy: &Transfer, span: Span) {
        let mut totals = self.0.lock();
        let direction = [copy.from.space.as_str(), copy.to.space.as_str()];
        let (bytes, times) = totals.entry(direction).or_default();
        *bytes = bytes.saturating_add(copy.bytes);
        times.record(span.nanos());
    }

    pub(crate) fn rows(&self) -> Vec<Copies> {
        let row = |([from, to], (bytes, times)): (&[&str; 2], &(u64, Times))| Copies {
            from: (*from).to_owned(),
            to: (*to).to_owned(),
            bytes: *bytes,
            times: times.clone(),
        };
        self.0.lock().iter().map(row).collect()
    }
}
