//! Totals of copies by direction, which both `timer` and `memory` keep.

use std::collections::BTreeMap;

use granum_tools_api::{Span, Transfer};
use parking_lot::Mutex;

use crate::coverage::Coverage;
use crate::format::Copies;

/// The spaces of the source and the destination, and whether the copies were only queued.
type Direction = (&'static str, &'static str, bool);

/// The bytes and times of copies.
#[derive(Debug, Default)]
pub(crate) struct CopyTotals(Mutex<BTreeMap<Direction, (Copies, Coverage)>>);

impl CopyTotals {
    pub(crate) fn add(&self, copy: &Transfer, span: Span) {
        let mut totals = self.0.lock();
        let [from, to] = [copy.from, copy.to].map(|place| place.space.as_str());
        let (copies, coverage) = totals.entry((from, to, copy.queued)).or_default();
        copies.bytes = copies.bytes.saturating_add(copy.bytes);
        copies.times.record(span.nanos());
        coverage.add(span, span.end);
    }

    pub(crate) fn rows(&self) -> Vec<Copies> {
        let row =
            |(&(from, to, queued), (copies, coverage)): (&Direction, &(Copies, Coverage))| Copies {
                from: from.to_owned(),
                to: to.to_owned(),
                queued,
                wall_ns: Some(coverage.nanos()),
                ..copies.clone()
            };
        self.0.lock().iter().map(row).collect()
    }
}
