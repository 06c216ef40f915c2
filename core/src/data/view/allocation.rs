//! The memory that a [`View`](super::View) owns.

use std::alloc::{self, Layout};
use std::any::Any;
use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use granum_host::OpenAllocation;

/// A labelled block of memory.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub(crate) label: Box<str>,
    /// Declared before `storage`, so that tools see the free before the memory is released.
    pub(crate) _reported: Option<OpenAllocation>,
    pub(crate) storage: Storage,
}

// A panic cannot leave it half changed, though its tools and its device hold locks.
impl UnwindSafe for Allocation {}
impl RefUnwindSafe for Allocation {}

/// Memory that a back end has allocated.
#[derive(Debug)]
pub(crate) enum Storage {
    /// It is uninitialised, so that the threads which fill it touch it first.
    Host(HostBlock),
    /// It is zeroed, and holds values as [`Type`](crate::data::Type) lays them out.
    Device(Box<dyn DeviceMemory>),
}

/// Memory that the CPU cannot reach. Its back end gets its own type back through [`Any`].
pub trait DeviceMemory: Any + Debug + Send + Sync {
    /// The name that tools know such memory by, and an address that no other block of it has.
    fn place(&self) -> (&'static str, u64);
}

/// Which memory a set of views is in.
#[derive(Clone, Copy, Debug)]
pub enum Home<'a> {
    /// There are no views, so any back end will do.
    Anywhere,
    Host,
    Device(&'a dyn DeviceMemory),
}

impl Home<'_> {
    /// The home of both sets: the first device, if any. Its back end refuses views held elsewhere.
    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Device(_), _) | (_, Self::Anywhere) => self,
            _ => other,
        }
    }
}

impl Storage {
    /// The first byte, if the CPU can reach it.
    #[inline]
    pub(crate) fn host_start(&self) -> Option<NonNull<u8>> {
        match self {
            Self::Host(block) => Some(block.start),
            Self::Device(_) => None,
        }
    }

    #[inline]
    pub(crate) fn home(&self) -> Home<'_> {
        match self {
            Self::Host(_) => Home::Host,
            Self::Device(memory) => Home::Device(&**memory),
        }
    }
}

/// Host memory that starts on a cache line, and is on huge pages if it is large.
#[derive(Debug)]
pub(crate) struct HostBlock {
    start: NonNull<u8>,
    base: NonNull<u8>,
    layout: Layout,
}

// SAFETY: The block owns its bytes, and gives out nothing but their address.
unsafe impl Send for HostBlock {}
// SAFETY: A shared block only gives out its address, and has no interior mutability.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    const LINE: usize = 64;
    const PAGE: usize = 4 << 10;
    const HUGE_PAGE: usize = 2 << 20;

    /// `None` if there is not enough memory.
    pub(crate) fn new(data: Layout) -> Option<Self> {
        let line = data.align().max(Self::LINE);
        let huge = data.size() >= 2 * Self::HUGE_PAGE;
        let (skip, align) = if huge {
            (Self::stagger() * line, line.max(Self::HUGE_PAGE))
        } else if data.size() >= 8 * Self::PAGE {
            (Self::stagger() * line % Self::PAGE, line.max(Self::PAGE))
        } else {
            (0, line)
        };
        let layout = Layout::from_size_align(data.size().checked_add(skip)?.max(1), align).ok()?;
        // SAFETY: The size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc(layout) })?;
        #[cfg(target_os = "linux")]
        if huge {
            // SAFETY: The range was just allocated, and the advice changes no byte. It may fail.
            unsafe { libc::madvise(base.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE) };
        }
        // SAFETY: `layout` has at least `skip` bytes.
        let start = unsafe { base.add(skip) };
        Some(Self {
            start,
            base,
            layout,
        })
    }

    /// The lines to skip, so that equal indices of large views fall in different cache sets.
    fn stagger() -> usize {
        static BLOCKS: AtomicUsize = AtomicUsize::new(0);
        BLOCKS.fetch_add(1, Ordering::Relaxed) % 32 * 83
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: `new` allocated `base` with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) };
    }
}
