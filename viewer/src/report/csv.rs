//! A report's rows for a spreadsheet.

use std::io::{self, Write};

use granum_tools::format::text::printable;
use serde_json::Value;

use super::{Layout, Report};

/// Each column's heading, which with `/` for `.` is its place in a row's JSON.
const COLUMNS: [&str; 33] = [
    "label",
    "name",
    "kind",
    "device",
    "clock",
    "calls",
    "total_ns",
    "self_ns",
    "share",
    "mean_ns",
    "min_ns",
    "p50_ns",
    "p90_ns",
    "p99_ns",
    "max_ns",
    "gb_per_s",
    "gflop_per_s",
    "busy_ns",
    "imbalance",
    "untimed",
    "open",
    "ranks.min_ns",
    "ranks.mean_ns",
    "ranks.max_ns",
    "ranks.slowest",
    "device_ns",
    "compile_ns",
    "site.file",
    "site.line",
    "is_derived",
    "bound.limit",
    "bound.share",
    "bound.saving_ns",
];

impl Report {
    pub(crate) fn write_csv(&self, layout: Layout, mut out: impl Write) -> io::Result<()> {
        let depth = (layout == Layout::Tree).then_some("depth");
        let columns: Vec<&str> = depth.into_iter().chain(COLUMNS).collect();
        let places = columns
            .iter()
            .map(|name| format!("/{}", name.replace('.', "/")));
        let places: Vec<String> = places.collect();
        let mut csv = ::csv::Writer::from_writer(Vec::new());
        csv.write_record(&columns)?;
        for row in self.rows(layout) {
            let row = serde_json::to_value(row)?;
            csv.write_record(places.iter().map(|place| cell(row.pointer(place))))?;
        }
        csv.flush()?;
        out.write_all(csv.get_ref())
    }
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        // A spreadsheet would run such text as a formula; after an apostrophe it stays text.
        Some(Value::String(text)) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{}", printable(text))
        }
        Some(Value::String(text)) => printable(text).into_owned(),
        Some(number) => number.to_string(),
    }
}
