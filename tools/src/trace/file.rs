//! A JSON file that grows, and is complete after every write.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use crate::draft::replace;

/// What ends the list of events and the object around it.
const CLOSING: &[u8] = b"\n]}\n";

#[derive(Debug)]
pub(super) struct TraceFile {
    file: File,
    /// Where the closing begins.
    end: u64,
}

impl TraceFile {
    /// Creates the file with `opening`, which must end in a whole event.
    pub(super) fn create(path: &Path, opening: &[u8]) -> io::Result<Self> {
        let file = replace(path, |file| file.write_all(&[opening, CLOSING].concat()))?;
        Ok(Self {
            file,
            end: opening.len() as u64,
        })
    }

    pub(super) fn len(&self) -> u64 {
        self.end + CLOSING.len() as u64
    }

    /// Moves whole events from `text` to the file. If that fails, the file keeps what it had.
    pub(super) fn append(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        let length = text.len() as u64;
        if length == 0 {
            return Ok(());
        }
        text.extend_from_slice(CLOSING);
        if let Err(error) = self.write_at_end(text) {
            // The closing's bytes were already allocated, so this works on a full disk too.
            let _ = self.file.set_len(self.len());
            let _ = self.write_at_end(CLOSING);
            return Err(error);
        }
        self.end += length;
        text.clear();
        Ok(())
    }

    fn write_at_end(&mut self, text: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.end))?;
        self.file.write_all(text)
    }
}
