//! Sorts any number of small records in bounded memory. A trace's events may come in any order.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::{iter, mem};

use bytemuck::Pod;
use itertools::Itertools;

/// Records are sorted this many bytes at a time; each full batch waits in a temporary file.
const BATCH_BYTES: usize = 48 << 20;

#[derive(Debug)]
pub(crate) struct Sorter<T> {
    batch: Vec<T>,
    batch_len: usize,
    /// The full batches, or the first failure to store one.
    spilled: io::Result<Vec<File>>,
}

impl<T: Pod> Default for Sorter<T> {
    fn default() -> Self {
        Self {
            batch: Vec::new(),
            batch_len: BATCH_BYTES / size_of::<T>(),
            spilled: Ok(Vec::new()),
        }
    }
}

impl<T: Pod + Ord> Sorter<T> {
    pub(crate) fn push(&mut self, record: T) {
        if self.batch.len() == self.batch_len {
            self.spill();
        }
        self.batch.push(record);
    }

    #[cold]
    fn spill(&mut self) {
        self.batch.sort();
        let spilled = mem::replace(&mut self.spilled, Ok(Vec::new()));
        self.spilled = spilled.and_then(|mut files| {
            let mut file = tempfile::tempfile()?;
            file.write_all(bytemuck::cast_slice(&self.batch))?;
            file.rewind()?;
            files.push(file);
            Ok(files)
        });
        self.batch.clear();
    }

    /// Visits every record, least first.
    pub(crate) fn drain(mut self, mut visit: impl FnMut(T)) -> io::Result<()> {
        let explain = |error: io::Error| {
            let folder = std::env::temp_dir();
            let folder = folder.display();
            io::Error::other(format!(
                "cannot sort the events in {folder}: {error}; set TMPDIR to a folder with room"
            ))
        };
        self.batch.sort();
        let files = self.spilled.map_err(explain)?;
        let stored = files.into_iter().map(|file| {
            let mut file = BufReader::with_capacity(1 << 16, file);
            let read = iter::repeat_with(move || {
                let mut record = T::zeroed();
                let read = file.read_exact(bytemuck::bytes_of_mut(&mut record));
                read.map(|()| record)
            });
            itertools::Either::Left(read.take(self.batch_len))
        });
        let held = itertools::Either::Right(self.batch.into_iter().map(Ok));
        // `None` is least, so an error comes out at once.
        let merged = (stored.chain([held])).kmerge_by(|a, b| a.as_ref().ok() < b.as_ref().ok());
        for record in merged {
            visit(record.map_err(explain)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_sort_in_memory_at_any_number_of_batches() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [0, 1, 99, 100, 101, 200, 1234] {
            let mut records: Vec<u64> = (0..count).map(|_| random.u64(..500)).collect();
            let mut sorter = Sorter {
                batch_len: 100,
                ..Sorter::default()
            };
            records.iter().for_each(|&record| sorter.push(record));
            assert!(sorter.batch.len() <= 100);
            let mut sorted = Vec::new();
            sorter.drain(|record| sorted.push(record)).unwrap();
            records.sort_unstable();
            assert_eq!(sorted, records);
        }
    }
}
