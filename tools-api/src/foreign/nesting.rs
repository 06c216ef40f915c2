//! Turns the events of many threads into one strictly nested stream, with no thread waiting.
//!
//! Making kernels take turns could deadlock under work stealing. So a begin that cannot nest is
//! held back, and goes out with its end once it has ended and can nest; and an end that is not the
//! innermost waits for those inside it. Counts stay exact. The times of such events do not.
//!
//! Kernels do not nest even on one thread, since the stock timer would count the inner one twice.

use std::collections::HashMap;

use crate::{Device, Extents, Kernel, KernelKind, Label, Place, Shape, Thread, Work};

/// The stock timer overruns an array of 512 regions.
const MAX_DEPTH: usize = 256;

/// Something with a begin and an end.
#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Kernel(Kernel),
    Region(Label),
    Fence(Label, Device),
    Copy { to: Place, from: Place, bytes: u64 },
}

/// What a tool can see of an event. Held events that look alike are only counted, so that millions
/// of kernels inside one long `scope` take no more memory than one.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Kernel(Label, KernelKind, Device, Extents, Shape, Work),
    Region(Label),
    Fence(Label, Device),
    Copy(Place, Place, u64),
}

impl Event {
    fn likeness(self) -> Likeness {
        match self {
            Self::Kernel(k) => {
                Likeness::Kernel(k.label, k.kind, k.device, k.extents, k.shape, k.work)
            }
            Self::Region(label) => Likeness::Region(label),
            Self::Fence(reason, device) => Likeness::Fence(reason, device),
            Self::Copy { to, from, bytes } => Likeness::Copy(to, from, bytes),
        }
    }

    fn is_kernel(&self) -> bool {
        matches!(self, Self::Kernel(_))
    }

    fn is_region(&self) -> bool {
        matches!(self, Self::Region(_))
    }
}

/// Where the stream goes.
pub(super) trait Sink {
    /// Returns the tool's own id.
    fn begin(&self, event: &Event) -> u64;
    fn end(&self, event: &Event, id: u64);
}

/// The ticket of a begin that was held back.
pub(super) const HELD: u64 = 0;

/// One tool's stream.
#[derive(Default)]
pub(super) struct Nesting {
    /// What the tool has seen begin and not end, outermost first. The last one has not ended.
    open: Vec<Open>,
    last_ticket: u64,
    /// Whole events that wait, with how often each happened, oldest first.
    held: Vec<(Event, u64)>,
    held_at: HashMap<Likeness, usize>,
}

struct Open {
    event: Event,
    ticket: u64,
    id: u64,
    thread: Thread,
    has_ended: bool,
}

impl Nesting {
    /// Returns the ticket to end the event with.
    pub(super) fn begin(&mut self, event: Event, thread: Thread, sink: &impl Sink) -> u64 {
        if !self.admits(&event, thread) {
            return HELD;
        }
        self.last_ticket += 1;
        self.open.push(Open {
            id: sink.begin(&event),
            event,
            ticket: self.last_ticket,
            thread,
            has_ended: false,
        });
        self.last_ticket
    }

    fn admits(&self, event: &Event, thread: Thread) -> bool {
        match self.open.last() {
            None => true,
            Some(_) if self.open.len() == MAX_DEPTH && event.is_region() => false,
            Some(inner) if inner.thread == thread => {
                !(event.is_kernel() && self.open.iter().any(|open| open.event.is_kernel()))
            }
            // A thread may work inside another's region, as under `ThreadPool::install`. Threads
            // whose regions leapfrog must not bury the ended ones ever deeper, though.
            Some(_) => {
                self.is_between_events()
                    && !(event.is_region() && self.open.iter().any(|open| open.has_ended))
            }
        }
    }

    fn is_between_events(&self) -> bool {
        self.open.iter().all(|open| open.event.is_region())
    }

    /// Returns whether the tool saw both the begin and the end when they happened.
    pub(super) fn end(&mut self, event: Event, ticket: u64, sink: &impl Sink) -> bool {
        let is_prompt = self.open.last().is_some_and(|open| open.ticket == ticket);
        match self.open.iter_mut().rfind(|open| open.ticket == ticket) {
            Some(open) => (open.event, open.has_ended) = (event, true),
            None => self.hold(event),
        }
        while let Some(open) = self.open.pop_if(|open| open.has_ended) {
            sink.end(&open.event, open.id);
        }
        if !self.held.is_empty() && self.is_between_events() {
            self.release(sink);
        }
        is_prompt
    }

    fn hold(&mut self, event: Event) {
        let at = *self.held_at.entry(event.likeness()).or_insert_with(|| {
            self.held.push((event, 0));
            self.held.len() - 1
        });
        self.held[at].1 += 1;
    }

    fn release(&mut self, sink: &impl Sink) {
        self.held_at.clear();
        for (event, count) in self.held.drain(..) {
            for _ in 0..count {
                sink.end(&event, sink.begin(&event));
            }
        }
    }

    /// Ends all that is open, and delivers all that is held.
    pub(super) fn finish(&mut self, sink: &impl Sink) {
        while let Some(open) = self.open.pop() {
            sink.end(&open.event, open.id);
        }
        self.release(sink);
    }
}
