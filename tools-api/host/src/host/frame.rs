//! Each thread's position among regions and kernels, and how a dispatch passes its own to workers.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use super::position::Position;
use super::{Host, ToolSet};
use granum_contract::{Label, Path, Share, Span, Time};

/// A thread's state. It has no destructor, so it still works in an exit handler.
pub(super) struct Local {
    pub(super) host: Cell<Option<&'static Host>>,
    pub(super) position: Cell<Position>,
    /// The number of regions open on this thread.
    pub(super) regions: Cell<usize>,
    /// How many of them were open when the innermost kernel began, and so may not be ended by it.
    pub(super) floor: Cell<usize>,
    /// The region that ended last, to name in a warning.
    pub(super) last_ended: Cell<Option<Label>>,
    /// The path of the kernel whose share this thread is timing.
    sharing: Cell<Path>,
    /// The number of [`Inside`] guards in force.
    entered: Cell<usize>,
    serial: Cell<u64>,
}

thread_local! {
    pub(super) static LOCAL: Local = const {
        Local {
            host: Cell::new(None),
            position: Cell::new(Position::ROOT),
            regions: Cell::new(0),
            floor: Cell::new(0),
            last_ended: Cell::new(None),
            sharing: Cell::new(Path::ROOT),
            entered: Cell::new(0),
            serial: Cell::new(0),
        }
    };
}

/// The regions and kernels that the calling thread is inside.
#[inline]
pub(super) fn current_position() -> Position {
    LOCAL.with(|local| local.position.get())
}

#[inline]
pub(super) fn current_path() -> Path {
    current_position().path
}

/// How many serials a thread draws at a time.
pub(super) const SERIAL_BLOCK: u64 = 1 << 16;

/// A number above 0 that is unique in the process. Threads draw them in blocks.
#[inline]
pub(super) fn next_serial() -> u64 {
    static BLOCKS: AtomicU64 = AtomicU64::new(0);
    LOCAL.with(|local| {
        let mut last = local.serial.get();
        if last.is_multiple_of(SERIAL_BLOCK) {
            last = BLOCKS.fetch_add(SERIAL_BLOCK, Ordering::Relaxed);
        }
        local.serial.set(last + 1);
        last + 1
    })
}

/// Where a thread was before it entered a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outer {
    position: Position,
    floor: usize,
}

impl Outer {
    #[inline]
    pub(super) fn leave_for(position: Position) -> Self {
        LOCAL.with(|local| Self {
            position: local.position.replace(position),
            floor: local.floor.replace(local.regions.get()),
        })
    }

    /// Goes back, ending any region that the kernel left open.
    #[inline]
    pub(super) fn restore(self, host: &Host) {
        LOCAL.with(|local| {
            if local.regions.get() > local.floor.get() {
                host.end_stray_regions();
            }
            local.position.set(self.position);
            local.floor.set(self.floor);
        });
    }
}

/// A place among regions and kernels, to be taken to the threads that do its work.
///
/// Under work stealing, whatever is open on a thread may be unrelated to the work that it runs.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub(super) host: &'static Host,
    pub(super) inside: Position,
    pub(super) sharer: Option<Sharer>,
}

/// A kernel whose shares some tools want.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sharer {
    pub(super) tools: ToolSet,
    pub(super) path: Path,
    pub(super) launch: u64,
}

impl Sharer {
    fn share(self, span: Span) -> Share {
        Share::new(self.path, self.launch, span)
    }
}

impl Carried {
    /// Runs `work` in this place, and reports it as this thread's share of the kernel.
    #[inline]
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _inside = self.enter();
        work()
    }

    /// As [`run`](Self::run), until the guard is dropped. Dropping a guard also ends the effect of
    /// any newer ones.
    pub fn enter(&self) -> Inside {
        LOCAL.with(|local| {
            let sharing = local.sharing.get();
            // A share inside one of the same path would count the same time twice.
            let sharer = self.sharer.filter(|sharer| sharer.path != sharing);
            let share = sharer.map(|sharer| {
                local.sharing.set(sharer.path);
                let start = Time::now();
                let share = sharer.share(Span { start, end: start });
                self.host
                    .tell(sharer.tools, |_, tool| tool.begin_share(&share));
                (sharer, start)
            });
            Inside {
                host: self.host,
                level: local.entered.replace(local.entered.get() + 1),
                outer_host: local.host.replace(Some(self.host)),
                outer: Outer::leave_for(self.inside),
                outer_sharing: sharing,
                share,
                on_this_thread: PhantomData,
            }
        })
    }

    /// As [`run`](Self::run), on the thread that began the dispatch and so is in its place already.
    #[inline]
    pub fn run_on_caller<R>(carried: Option<&Self>, work: impl FnOnce() -> R) -> R {
        match carried {
            Some(carried) if carried.sharer.is_some() => carried.run(work),
            _ => work(),
        }
    }

    /// The same place, for a thread that only waits there and does no share of the work.
    #[must_use]
    pub fn idle(self) -> Self {
        Self {
            sharer: None,
            ..self
        }
    }
}

/// Keeps the calling thread in a [`Carried`] place.
#[derive(Debug)]
#[must_use = "the thread leaves when this is dropped"]
pub struct Inside {
    host: &'static Host,
    /// The number of older guards on the thread.
    level: usize,
    outer_host: Option<&'static Host>,
    outer: Outer,
    outer_sharing: Path,
    share: Option<(Sharer, Time)>,
    on_this_thread: PhantomData<*const ()>,
}

impl Drop for Inside {
    fn drop(&mut self) {
        LOCAL.with(|local| {
            if local.entered.get() > self.level {
                local.entered.set(self.level);
                self.outer.restore(self.host);
                local.host.set(self.outer_host);
                local.sharing.set(self.outer_sharing);
            }
        });
        if let Some((sharer, start)) = self.share {
            let share = sharer.share(Span::since(start));
            self.host
                .tell(sharer.tools, |_, tool| tool.end_share(&share));
        }
    }
}

impl Host {
    /// The host of the [`Carried`] place that the calling thread is in, if any.
    #[inline]
    pub fn carried_here() -> Option<&'static Self> {
        LOCAL.with(|local| local.host.get())
    }

    /// The place outside all of this host's regions and kernels.
    pub fn root(&'static self) -> Carried {
        Carried {
            host: self,
            inside: Position::ROOT,
            sharer: None,
        }
    }

    /// The place where the calling thread is.
    pub fn here(&'static self) -> Carried {
        Carried {
            host: self,
            inside: current_position(),
            sharer: None,
        }
    }
}
