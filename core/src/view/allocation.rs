//! The memory that a [`View`](super::View) owns.

use std::alloc::{self, Layout};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

#[cfg(feature = "gpu")]
use crate::gpu;
use crate::seam::{self, Allocated};

/// The name that tools know ordinary memory by.
pub(super) const HOST: &str = "Host";

/// A labelled block of memory that tools know about.
#[derive(Debug)]
pub(crate) struct Allocation {
    label: Box<str>,
    /// Before `storage`, so that the free is reported first.
    _reported: Allocated,
    storage: Storage,
}

// A panic leaves it whole, whatever locks its tools and its device have.
impl UnwindSafe for Allocation {}
impl RefUnwindSafe for Allocation {}

#[derive(Debug)]
enum Storage {
    Host(HostBlock),
    #[cfg(feature = "gpu")]
    Gpu(gpu::Buffer),
}

impl Allocation {
    /// Uninitialised host memory, unless there is not enough.
    pub(super) fn on_host(label: &str, layout: Layout) -> Option<Self> {
        let block = HostBlock::new(layout)?;
        let address = block.start.addr().get() as u64;
        Some(Self {
            label: label.into(),
            _reported: seam::allocate(HOST, label, address, layout.size() as u64),
            storage: Storage::Host(block),
        })
    }

    pub(crate) fn label(&self) -> &str {
        &self.label
    }

    /// The first byte, if the CPU can reach it.
    #[inline]
    pub(crate) fn host_start(&self) -> Option<NonNull<u8>> {
        match &self.storage {
            Storage::Host(block) => Some(block.start),
            #[cfg(feature = "gpu")]
            Storage::Gpu(_) => None,
        }
    }
}

#[cfg(feature = "gpu")]
impl Allocation {
    /// A GPU's buffer, of which the elements take `bytes`.
    pub(super) fn on_gpu(label: &str, buffer: gpu::Buffer, bytes: u64) -> Self {
        Self {
            label: label.into(),
            _reported: seam::allocate(gpu::SPACE, label, buffer.id(), bytes),
            storage: Storage::Gpu(buffer),
        }
    }

    #[inline]
    pub(crate) fn buffer(&self) -> Option<&gpu::Buffer> {
        match &self.storage {
            Storage::Host(_) => None,
            Storage::Gpu(buffer) => Some(buffer),
        }
    }
}

/// Host memory that starts on a cache line, and is on huge pages if it is large.
#[derive(Debug)]
struct HostBlock {
    start: NonNull<u8>,
    base: NonNull<u8>,
    layout: Layout,
}

// SAFETY: The block owns its bytes, and gives out nothing but their address.
unsafe impl Send for HostBlock {}
// SAFETY: As above.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    const LINE: usize = 64;
    const HUGE_PAGE: usize = 2 << 20;

    fn new(data: Layout) -> Option<Self> {
        let line = data.align().max(Self::LINE);
        let huge = data.size() >= 2 * Self::HUGE_PAGE;
        let (skip, align) = match huge {
            true => (Self::stagger() * line, line.max(Self::HUGE_PAGE)),
            false => (0, line),
        };
        let layout = Layout::from_size_align(data.size().checked_add(skip)?.max(1), align).ok()?;
        // SAFETY: The size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc(layout) })?;
        #[cfg(target_os = "linux")]
        if huge {
            // SAFETY: The range is ours, and the advice changes no byte. It may be refused.
            unsafe { libc::madvise(base.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE) };
        }
        // SAFETY: The block is longer than `skip`.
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
        BLOCKS.fetch_add(1, Ordering::Relaxed) % 16 * 83
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: `new` allocated `base` with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) };
    }
}
