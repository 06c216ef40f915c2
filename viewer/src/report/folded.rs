//! A report's tree as folded stacks, which flame graph tools read.

use std::io::{self, Write};

use granum_tools::format::text::printable;

use super::Report;

impl Report {
    /// Writes each `wanted` row's stack, with its own time in ns.
    pub(crate) fn write_folded(
        &self,
        wanted: impl Fn(&str) -> bool,
        mut out: impl Write,
    ) -> io::Result<()> {
        let mut stack = Vec::new();
        for row in &self.tree {
            stack.truncate(row.depth.unwrap_or(0));
            stack.push(printable(&row.name).replace(';', ","));
            if row.self_ns > 0 && wanted(&row.label) {
                writeln!(out, "{} {}", stack.join(";"), row.self_ns)?;
            }
        }
        Ok(())
    }
}
