//! The background job that empties the buffers into the file.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use granum_tools_api::Runtime;

use super::encode::Encoder;
use super::file::TraceFile;
use super::queue::{Batch, Queue};
use super::room::{Disk, Full, Room};
use crate::format::text;
use crate::run::{Run, Turn, expected_threads};

/// The longest that an event waits in a buffer.
const PAUSE: Duration = Duration::from_millis(100);

/// The text gathered for one write: enough to be worth it, and little enough to stay in cache.
const WRITE_SIZE: usize = 1 << 19;

/// The bytes that are kept for the event which says that the trace has stopped.
const LAST_WORDS: u64 = 512;

/// Why nothing more can be written.
#[derive(Debug, thiserror::Error)]
enum Halt {
    #[error("the trace stopped before the run ended, and leaves out the rest: {0}")]
    Stopped(Full),
    #[error(transparent)]
    Failed(#[from] io::Error),
}

#[derive(Debug)]
pub(super) struct Writer {
    run: Arc<Run>,
    queue: Arc<Queue>,
    open: Option<(TraceFile, Encoder)>,
    room: Room,
    spare: Batch,
    expected_threads: Option<usize>,
}

impl Writer {
    pub(super) fn new(run: Arc<Run>, queue: Arc<Queue>, room: Room, runtime: Runtime) -> Self {
        Self {
            run,
            queue,
            open: None,
            room,
            spare: Batch::default(),
            expected_threads: expected_threads(runtime),
        }
    }

    pub(super) fn take_turn(&mut self, turn: Turn) -> ControlFlow<(), Duration> {
        let Some(path) = self.run.file("trace") else {
            return ControlFlow::Break(());
        };
        if let Err(halt) = self.write(&path, turn) {
            match halt {
                Halt::Stopped(_) => self.run.warn(halt),
                Halt::Failed(error) => self.run.cannot_write(&path, &error),
            }
            return ControlFlow::Break(());
        }
        if turn == Turn::Last {
            let path = path.to_string_lossy();
            self.run
                .summarise(|| format!("granum: trace in {}\n", text::printable(&path)));
        }
        ControlFlow::Continue(PAUSE)
    }

    fn write(&mut self, path: &Path, turn: Turn) -> Result<(), Halt> {
        let (file, encoder) = match &mut self.open {
            Some(open) => open,
            closed => {
                let (encoder, opening) = Encoder::new(self.run.process());
                closed.insert((TraceFile::create(path, opening.as_bytes())?, encoder))
            }
        };
        let mut flush = |encoder: &mut Encoder| {
            if encoder.text.is_empty() {
                return Ok(());
            }
            let (left, full) = self.room.left(file.len() + LAST_WORDS, Disk::of(path));
            if encoder.text.len() as u64 <= left {
                return Ok(file.append(&mut encoder.text)?);
            }
            let halt = Halt::Stopped(full);
            encoder.cut_to(left as usize);
            encoder.stopped(&halt.to_string());
            file.append(&mut encoder.text)?;
            Err(halt)
        };
        self.queue.drain(&mut self.spare, |batch| {
            let templates: Vec<_> = batch
                .subjects
                .iter()
                .map(|it| encoder.template(it))
                .collect();
            for record in &batch.records {
                encoder.record(&templates[usize::from(record.subject)], record);
                if encoder.text.len() >= WRITE_SIZE {
                    flush(encoder)?;
                }
            }
            Ok::<_, Halt>(())
        })?;
        if turn == Turn::Last {
            encoder.finished(self.run.elapsed(turn), self.expected_threads);
        }
        flush(encoder)
    }
}

impl Drop for Writer {
    /// However the writer ends, by a panic too, no thread is left waiting for it.
    fn drop(&mut self) {
        self.queue.close();
    }
}
