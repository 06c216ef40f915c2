//! The `trace` tool.

mod encode;
mod file;
mod queue;
mod room;
mod tracks;
mod writer;

use std::sync::Arc;

use granum_tools_api::{
    Allocation, DeviceTime, Fence, Init, Kernel, Label, Region, Section, Settings, Share, Span,
    Time, Tool, ToolError, Transfer,
};
use parking_lot::{Mutex, MutexGuard};

use crate::lanes::Slot;
use crate::ledger::{Ledger, Level};
use crate::run::{Background, Run};
use queue::{Buffer, Queue, Subject};
use room::Room;
use tracks::thread_id;
use writer::Writer;

/// Streams every event to `trace*.json`, in the Chrome trace format that Perfetto opens.
#[derive(Debug)]
pub struct Trace {
    run: Arc<Run>,
    settings: Settings,
    queue: Arc<Queue>,
    writer: Option<Background>,
    ledger: Mutex<Ledger>,
}

impl Trace {
    /// A trace that writes to `run`.
    pub fn new(run: Arc<Run>) -> Self {
        Self {
            run,
            settings: Settings::default(),
            queue: Arc::default(),
            writer: None,
            ledger: Mutex::default(),
        }
    }

    #[inline(always)]
    fn buffer(&self, slot: Option<Slot>) -> MutexGuard<'_, Buffer> {
        self.queue
            .buffer(slot, || self.writer.iter().for_each(Background::wake))
    }

    /// The calling thread's buffer and id. A thread with no name of its own is called `role`.
    #[inline(always)]
    fn here(&self, role: &str) -> (MutexGuard<'_, Buffer>, u32) {
        let (mut buffer, thread) = (self.buffer(Some(Slot::current())), thread_id());
        if buffer.named != thread {
            self.name_thread(&mut buffer, thread, role);
        }
        (buffer, thread)
    }

    #[cold]
    fn name_thread(&self, buffer: &mut Buffer, thread: u32, role: &str) {
        let name = match std::thread::current().name() {
            Some(name) => name.to_owned(),
            None if thread == self.run.process().pid => "main".to_owned(),
            None => format!("{role} {thread}"),
        };
        buffer.push(Subject::ThreadName(name), thread, Span::default(), 0);
        buffer.named = thread;
    }

    /// Records an event on the calling thread's track.
    fn of_thread(&self, subject: Subject, span: Span) {
        let (mut buffer, thread) = self.here("thread");
        buffer.push(subject, thread, span, 0);
    }

    /// Records an event that belongs to no thread, in order with all such.
    fn of_process(&self, subject: Subject, span: Span, number: u64) {
        self.buffer(None)
            .push(subject, self.run.process().pid, span, number);
    }

    fn level(&self, space: Label, level: Level) {
        self.of_process(Subject::Level(space), moment(level.time), level.bytes);
    }
}

fn moment(time: Time) -> Span {
    Span {
        start: time,
        end: time,
    }
}

impl Tool for Trace {
    fn name(&self) -> &str {
        "trace"
    }

    fn init(&mut self, _init: &Init) -> Result<(), ToolError> {
        self.run.admit("trace")?;
        self.settings = self.run.timing_settings();
        let mut problems = Vec::new();
        let room = Room::from_env(&mut problems);
        problems.iter().for_each(|problem| self.run.warn(problem));
        let mut writer = Writer::new(Arc::clone(&self.run), Arc::clone(&self.queue), room);
        self.writer = Some(Background::start("granum trace", move |turn| {
            writer.take_turn(turn)
        })?);
        Ok(())
    }

    fn settings(&self) -> Settings {
        self.settings
    }

    fn finish(&self) {
        self.writer.iter().for_each(Background::finish);
    }

    fn end_kernel(&self, kernel: &Kernel, _id: u64, span: Span) {
        let (mut buffer, thread) = self.here("thread");
        buffer.push_kernel(kernel, thread, span);
    }

    fn end_share(&self, share: &Share) {
        let (mut buffer, thread) = self.here("worker");
        buffer.push(
            Subject::Share {
                label: share.label,
                path: share.path,
            },
            thread,
            share.span,
            0,
        );
    }

    fn device_time(&self, time: &DeviceTime) {
        let Kernel {
            label,
            path,
            kind,
            device,
            launch,
            ..
        } = time.kernel;
        if let Ok(span) = time.span {
            // The clocks are only roughly aligned, so the run is moved to follow its launch.
            let start = span.start.max(Time::from_nanos(time.launched.nanos() + 1));
            let end = Time::from_nanos(start.nanos() + span.nanos());
            self.of_process(
                Subject::Run {
                    label,
                    path,
                    kind,
                    device,
                },
                Span { start, end },
                launch,
            );
        }
    }

    /// A region that is open at the finish ends on another thread, so the id keeps this one.
    fn begin_region(&self, _region: &Region) -> u64 {
        let (_, thread) = self.here("thread");
        u64::from(thread) << u16::BITS | u64::from(Slot::current().0)
    }

    fn end_region(&self, region: &Region, id: u64, span: Span) {
        let Region {
            label,
            path,
            recursive,
            ..
        } = *region;
        let (slot, thread) = (Slot(id as u16), (id >> u16::BITS) as u32);
        self.buffer(Some(slot)).push(
            Subject::Region {
                label,
                path,
                recursive,
            },
            thread,
            span,
            0,
        );
    }

    fn end_fence(&self, fence: &Fence, _id: u64, span: Span) {
        self.of_thread(
            Subject::Fence {
                reason: fence.reason,
                for_tool: fence.for_tool,
            },
            span,
        );
    }

    fn end_copy(&self, copy: &Transfer, _id: u64, span: Span) {
        let Transfer {
            from, to, bytes, ..
        } = *copy;
        let (spaces, labels) = ([from.space, to.space], [from.label, to.label]);
        self.of_thread(
            Subject::Copy {
                spaces,
                labels,
                bytes,
            },
            span,
        );
    }

    // The ledger stays locked until the level is queued, so that levels keep their order.
    fn allocate(&self, allocation: &Allocation) {
        let mut ledger = self.ledger.lock();
        self.level(allocation.place.space, ledger.allocate(allocation));
    }

    fn deallocate(&self, allocation: &Allocation) {
        let mut ledger = self.ledger.lock();
        if let Some(level) = ledger.free(allocation) {
            self.level(allocation.place.space, level);
        }
    }

    fn start_section(&self, section: &Section, _id: u64) {
        let subject = Subject::Section {
            label: section.label,
            starts: true,
        };
        self.of_process(subject, moment(Time::now()), section.number);
    }

    fn stop_section(&self, section: &Section, _id: u64, span: Span) {
        let subject = Subject::Section {
            label: section.label,
            starts: false,
        };
        self.of_process(subject, moment(span.end), section.number);
    }

    fn mark(&self, label: Label, time: Time) {
        self.of_thread(Subject::Mark(label), moment(time));
    }

    fn metadata(&self, key: &str, value: &str) {
        let subject = Subject::Metadata {
            key: key.to_owned(),
            value: value.to_owned(),
        };
        self.of_process(subject, Span::default(), 0);
    }

    fn warning(&self, message: &str) {
        self.of_process(Subject::Warning(message.to_owned()), Span::default(), 0);
    }
}
