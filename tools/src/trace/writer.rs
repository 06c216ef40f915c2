//! The background job that empties the buffers into the file.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::encode::Encoder;
use super::file::TraceFile;
use super::queue::{Batch, Queue};
use crate::format::text;
use crate::run::{Run, Turn};

/// The longest that an event waits in a buffer.
const PAUSE: Duration = Duration::from_millis(100);

/// The text gathered for one write: enough to be worth it, and little enough to stay in cache.
const WRITE_SIZE: usize = 1 << 19;

#[derive(Debug)]
pub(super) struct Writer {
    run: Arc<Run>,
    queue: Arc<Queue>,
    open: Option<(TraceFile, Encoder)>,
    spare: Batch,
}

impl Writer {
    pub(super) fn new(run: Arc<Run>, queue: Arc<Queue>) -> Self {
        Self {
            run,
            queue,
            open: None,
            spare: Batch::default(),
        }
    }

    pub(super) fn take_turn(&mut self, turn: Turn) -> ControlFlow<(), Duration> {
        let Some(path) = self.run.file("trace") else {
            return ControlFlow::Break(());
        };
        if let Err(error) = self.write(&path, turn) {
            self.run.cannot_write(&path, &error);
            return ControlFlow::Break(());
        }
        if turn == Turn::Last {
            let path = path.to_string_lossy();
            self.run
                .summarise(|| format!("granum: trace in {}\n", text::printable(&path)));
        }
        ControlFlow::Continue(PAUSE)
    }

    fn write(&mut self, path: &Path, turn: Turn) -> io::Result<()> {
        let (file, encoder) = match &mut self.open {
            Some(open) => open,
            closed => {
                let (encoder, opening) = Encoder::new(self.run.process());
                closed.insert((TraceFile::create(path, opening.as_bytes())?, encoder))
            }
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
                    file.append(&mut encoder.text)?;
                }
            }
            io::Result::Ok(())
        })?;
        if turn == Turn::Last {
            encoder.finished();
        }
        file.append(&mut encoder.text)
    }
}

impl Drop for Writer {
    /// However the writer ends, by a panic too, no thread is left waiting for it.
    fn drop(&mut self) {
        self.queue.close();
    }
}
