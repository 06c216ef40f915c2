//! The `trace` tool.

mod encode;
mod file;
mod queue;
mod room;
mod tracks;
mod writer;

use std::sync::Arc;

use granum_tools_api::{
    Allocation, Compilation, DeviceTime, Fence, Init, Kernel, Label, Region, Section, Settings,
    Share, Span, Time, Tool, ToolError, Transfer,
};
use parking_lot::{Mutex, MutexGuard};

use crate::lanes::Slot;
use crate::ledger::{Ledger, Level};
use crate::run::{Background, Run, Turn};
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

    /// Records an event on the track of the thread with this id.
    fn of_thread(&self, thread: u64, subject: Subject, span: Span) {
        let (mut buffer, _) = self.here("thread");
        buffer.push(subject, thread as u32, span, 0);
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

    fn init(&mut self, init: &Init) -> Result<(), ToolError> {
        self.run.admit("trace")?;
        self.settings = self.run.timing_settings();
        let mut problems = Vec::new();
        let room = Room::from_env(&mut problems);
        problems.iter().for_each(|problem| self.run.warn(problem));
        let (run, queue) = (Arc::clone(&self.run), Arc::clone(&self.queue));
        let mut writer = Writer::new(run, queue, room, init.runtime);
        self.writer = Some(Background::start("granum trace", move |turn| {
            writer.take_turn(turn)
        })?);
        Ok(())
    }

    fn settings(&self) -> Settings {
        self.settings
    }

    fn finish(&self) {
        // The run ends here, and not after the tools' writing.
        self.run.elapsed(Turn::Last);
        self.writer.iter().for_each(Background::finish);
    }

    /// A kernel, a fence or a copy may end on another thread, so the id keeps this one.
    fn begin_kernel(&self, _kernel: &Kernel) -> u64 {
        thread_id().into()
    }

    fn end_kernel(&self, kernel: &Kernel, id: u64, span: Span) {
        let (mut buffer, _) = self.here("thread");
        buffer.push_kernel(kernel, id as u32, span);
    }

    fn compilation(&self, &Compilation { kernel, span, .. }: &Compilation) {
        let (path, kind, device) = (kernel.path, kernel.kind, kernel.device.kind);
        let subject = Subject::Compilation { path, kind, device };
        self.of_thread(thread_id().into(), subject, span);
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
            self.of_process(
                Subject::Run {
                    label,
                    path,
                    kind,
                    device,
                },
                span,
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

    fn begin_fence(&self, _fence: &Fence) -> u64 {
        thread_id().into()
    }

    fn end_fence(&self, fence: &Fence, id: u64, span: Span) {
        let (reason, for_tool) = (fence.reason, fence.for_tool);
        self.of_thread(id, Subject::Fence { reason, for_tool }, span);
    }

    fn begin_copy(&self, _copy: &Transfer) -> u64 {
        thread_id().into()
    }

    fn end_copy(&self, copy: &Transfer, id: u64, span: Span) {
        let subject = Subject::Copy {
            spaces: [copy.from.space, copy.to.space],
            labels: [copy.from.label, copy.to.label],
            bytes: copy.bytes,
            queued: copy.queued,
        };
        self.of_thread(id, subject, span);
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
        self.of_thread(thread_id().into(), Subject::Mark(label), moment(time));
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
