//! Turns the events of many threads into one strictly nested stream, with no thread waiting.
//!
//! Making kernels take turns could deadlock under work stealing. So a begin that cannot nest is
//! held back, and goes out with its end once it has ended and can nest; and an end that is not the
//! innermost waits for those inside it. Counts stay exact. The times of such events do not.
//!
//! Kernels do not nest even on one thread, since the stock timer would count the inner one twice.

use std::collections::HashMap;

use granum_contract::{
    Device, Extents, Kernel, KernelKind, Label, Place, Shape, Thread, Transfer, Work,
};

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

impl From<&Transfer> for Event {
    fn from(copy: &Transfer) -> Self {
        let (to, from, bytes) = (copy.to, copy.from, copy.bytes);
        Self::Copy { to, from, bytes }
    }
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
            // A thread may work inside another's region, as under `ThreadPool::install`. But no
            // region begins above an ended one, or overlapping regions would grow the stack without
            // end.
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

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::thread;

    use super::*;

    /// Checks the stream as it comes, and writes it down with `(` for a begin and `)` for an end.
    #[derive(Default)]
    struct Strict {
        open: RefCell<Vec<(u64, bool)>>,
        seen: RefCell<String>,
    }

    impl Sink for Strict {
        fn begin(&self, event: &Event) -> u64 {
            let (mut open, mut seen) = (self.open.borrow_mut(), self.seen.borrow_mut());
            assert!(!(event.is_kernel() && open.iter().any(|&(_, is_kernel)| is_kernel)));
            assert!(open.len() < 2 * MAX_DEPTH);
            let (Event::Kernel(Kernel { label, .. }) | Event::Region(label)) = event else {
                unreachable!("these tests send no others");
            };
            *seen += &format!("{label}(");
            open.push((seen.len() as u64, event.is_kernel()));
            seen.len() as u64
        }

        fn end(&self, event: &Event, id: u64) {
            assert_eq!(self.open.borrow_mut().pop(), Some((id, event.is_kernel())));
            self.seen.borrow_mut().push(')');
        }
    }

    /// A kernel for a capital letter, and a region for a small one.
    fn event(name: char) -> Event {
        let label = Label::new(&name.to_string());
        if name.is_lowercase() {
            return Event::Region(label);
        }
        Event::Kernel(Kernel::new(label, KernelKind::For))
    }

    /// Plays steps of a thread and a name to begin, or `)` to end its newest, and then finishes.
    /// Returns the stream, and the most entries that were ever held.
    fn play(steps: impl IntoIterator<Item = (usize, char)>) -> (String, usize) {
        let threads = [(); 4].map(|()| thread::spawn(Thread::current).join().unwrap());
        let mut stacks = [const { Vec::new() }; 4];
        let (mut nesting, sink, mut most) = (Nesting::default(), Strict::default(), 0);
        for (who, name) in steps {
            if name != ')' {
                stacks[who].push((name, nesting.begin(event(name), threads[who], &sink)));
            } else if let Some((name, ticket)) = stacks[who].pop() {
                nesting.end(event(name), ticket, &sink);
            }
            most = most.max(nesting.held.len());
        }
        nesting.finish(&sink);
        assert!(sink.open.borrow().is_empty());
        (sink.seen.take(), most)
    }

    fn on_one_thread(steps: &str) -> (String, usize) {
        play(steps.chars().map(|name| (0, name)))
    }

    #[test]
    fn a_nested_kernel_follows_its_parent() {
        assert_eq!(on_one_thread("rAB)))").0, "r(A()B())");
    }

    #[test]
    fn a_thread_works_inside_the_region_of_another() {
        let steps = [(0, 'r'), (1, 's'), (1, 'A'), (1, ')'), (1, ')'), (0, ')')];
        assert_eq!(play(steps), ("r(s(A()))".into(), 0));
    }

    #[test]
    fn an_early_end_waits_for_what_is_inside() {
        let steps = [(0, 'r'), (1, 'A'), (0, ')'), (0, 'B'), (1, ')'), (0, ')')];
        assert_eq!(play(steps).0, "r(A())B()");
    }

    #[test]
    fn the_finish_ends_what_is_open_and_delivers_what_is_held() {
        assert_eq!(on_one_thread("rAB)").0, "r(A())B()");
    }

    #[test]
    fn like_events_are_held_in_one_entry() {
        let (seen, most) = on_one_thread(&format!("A{})", "B)".repeat(10_000)));
        assert_eq!((seen.matches('B').count(), most), (10_000, 1));
    }

    #[test]
    fn deep_and_leapfrogging_regions_stay_shallow() {
        let deep = on_one_thread(&("r".repeat(2000) + &")".repeat(2000))).0;
        assert_eq!(deep.matches('r').count(), 2000);
        let leap = [(1, 's'), (0, ')'), (0, 'r'), (1, ')')];
        let seen = play([(0, 'r')].into_iter().chain(leap.repeat(2000))).0;
        assert_eq!(seen.matches('s').count(), 2000);
    }

    #[test]
    fn any_interleaving_nests_with_exact_counts() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut step = || (random.usize(..4), b"ABrs)))))"[random.usize(..9)] as char);
            let steps: Vec<_> = (0..400).map(|_| step()).collect();
            let closing = (0..4).flat_map(|who| [(who, ')'); 400]);
            let seen = play(steps.iter().copied().chain(closing)).0;
            for name in "ABrs".chars() {
                let begun = steps.iter().filter(|step| step.1 == name).count();
                assert_eq!(seen.matches(name).count(), begun, "{name} with seed {seed}");
            }
        }
    }
}
