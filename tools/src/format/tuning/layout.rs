//! JSON for people to edit: the outer levels are spread over lines, and the inner ones are not.

use std::io::{self, Write};

use serde_json::ser::Formatter;

/// The file, its list of entries, and each entry.
const SPREAD_LEVELS: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Layout {
    depth: usize,
}

impl Layout {
    fn open(&mut self, out: &mut (impl Write + ?Sized), bracket: char) -> io::Result<()> {
        self.depth += 1;
        write!(out, "{bracket}")
    }

    fn close(&mut self, out: &mut (impl Write + ?Sized), bracket: char) -> io::Result<()> {
        self.depth -= 1;
        if self.depth < SPREAD_LEVELS {
            write!(out, "\n{:indent$}{bracket}", "", indent = 2 * self.depth)
        } else {
            write!(out, "{bracket}")
        }
    }

    fn item(&self, out: &mut (impl Write + ?Sized), first: bool) -> io::Result<()> {
        let comma = if first { "" } else { "," };
        if self.depth <= SPREAD_LEVELS {
            write!(out, "{comma}\n{:indent$}", "", indent = 2 * self.depth)
        } else {
            out.write_all(if first { b"" } else { b", " })
        }
    }
}

impl Formatter for Layout {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, '[')
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, ']')
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, '{')
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, '}')
    }
}
