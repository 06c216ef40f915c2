//! The memory behind a device view.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wgpu::BufferUsages;

use super::context::Gpu;
use super::device::{Readback, create_buffer};
use super::exit::Permit;
use super::faults::{Access, Footprint, Spoilage};
use super::queue::{Serial, Tail, Transfer};
use crate::compiler::wgsl::Use;
use crate::data::DeviceMemory;
use crate::error::{Error, Result, error};

/// Reads up to this size, such as a reduction's, share a pool of staging buffers.
const SMALL_READ_BYTES: u64 = 4096;

/// Zeroed memory on one device. Offsets and lengths are multiples of 4.
#[derive(Debug)]
pub(crate) struct Buffer {
    gpu: Gpu,
    raw: ManuallyDrop<wgpu::Buffer>,
    id: u64,
    pub(super) spoilage: Arc<Spoilage>,
}

impl Buffer {
    pub(super) fn new(gpu: Gpu, label: &str, bytes: u64) -> Result<Self> {
        let _permit = Permit::new()?;
        let context = gpu.context();
        let limit = gpu.max_view_bytes();
        if bytes > limit {
            return Err(error!(
                Limit,
                "it needs {bytes} bytes, but the limit for one view on {:?} is {limit}; divide \
                 the data among several views",
                gpu.name()
            ));
        }
        context.device.alive()?;
        context.keep_bounded()?;
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        // An application may also draw from a view, or take a grid's size from it.
        let usage = usage | BufferUsages::VERTEX | BufferUsages::INDEX | BufferUsages::INDIRECT;
        let create = || {
            context
                .device
                .checked(|device| create_buffer(device, label, bytes, usage))
        };
        let raw = match create() {
            Ok(raw) => raw,
            // Dropped buffers are freed only when the work that uses them has finished.
            Err(_) => {
                context.drain()?;
                create().map_err(|cause| out_of_memory(gpu, bytes, cause))?
            }
        };
        // Ids are spaced like addresses, so that tools can take them for such.
        static NEXT_ID: AtomicU64 = AtomicU64::new(1 << 48);
        let id = NEXT_ID.fetch_add((bytes + 1).next_multiple_of(256), Relaxed);
        Ok(Self {
            gpu,
            raw: ManuallyDrop::new(raw),
            id,
            spoilage: Spoilage::new(label),
        })
    }

    /// `memory`, if it is a GPU's.
    #[inline]
    pub(super) fn of(memory: &dyn DeviceMemory) -> Option<&Self> {
        (memory as &dyn Any).downcast_ref()
    }

    pub(super) fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// A number that no other buffer in the process has had.
    pub(super) fn id(&self) -> u64 {
        self.id
    }

    pub(super) fn raw(&self) -> &wgpu::Buffer {
        &self.raw
    }

    /// Queues a write of `bytes` at `offset`, which are the elements of `access`.
    pub(super) fn write(&self, offset: u64, bytes: &[u8], access: Access) -> Result<()> {
        self.gpu.enqueue(&Permit::new()?, |tail| {
            tail.upload(&self.raw, offset, bytes, access)
        })
    }

    /// Queues a copy from another buffer on the same device, which makes these `accesses`.
    pub(super) fn copy_from(
        &self,
        offset: u64,
        source: &Self,
        range: Range<u64>,
        accesses: [Access; 2],
    ) -> Result<()> {
        self.gpu.enqueue(&Permit::new()?, |tail| {
            tail.copy(source.transfer(range, &self.raw, offset), accesses)
        })
    }

    /// Starts to read `range`. `queue` queues the copy, in a step that has the given access too.
    pub(super) fn read(
        &self,
        range: Range<u64>,
        queue: impl FnOnce(&mut Tail<'_>, Transfer, Access),
    ) -> Result<Download> {
        let permit = Permit::new()?;
        let context = self.gpu.context();
        let bytes = range.end - range.start;
        let pooled = (bytes <= SMALL_READ_BYTES)
            .then(|| context.small_reads.lock().pop())
            .flatten();
        let create = || {
            context
                .device
                .checked(|device| Readback::new(device, bytes.max(SMALL_READ_BYTES)))
        };
        let mut staging = pooled
            .map_or_else(create, Ok)
            .map_err(|cause| out_of_memory(self.gpu, bytes, cause))?;
        let transfer = self.transfer(range, &staging.buffer, 0);
        let spoilage = Arc::<Spoilage>::default();
        let received = spoilage.access(Footprint::ALL, Use::OVERWRITE);
        let serial = self.gpu.enqueue(&permit, |tail| {
            queue(tail, transfer, received);
            tail.submit()
        })?;
        context.device.or_lose(|_| staging.request());
        Ok(Download {
            gpu: self.gpu,
            staging,
            bytes,
            serial,
            spoilage,
            _permit: permit,
        })
    }

    fn transfer(&self, range: Range<u64>, to: &wgpu::Buffer, offset: u64) -> Transfer {
        Transfer {
            from: (self.raw().clone(), range.start),
            to: (to.clone(), offset),
            bytes: range.end - range.start,
        }
    }
}

fn out_of_memory(gpu: Gpu, bytes: u64, cause: wgpu::Error) -> Error {
    let adapter = gpu.name();
    error!(
        OutOfMemory,
        "there is no room for {bytes} bytes on {adapter:?}; drop the views that are no longer needed"
    )
    .caused_by(cause)
}

impl DeviceMemory for Buffer {
    fn place(&self) -> (&'static str, u64) {
        ("Gpu", self.id)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // A process that is ending needs nothing freed.
        let Some(_permit) = Permit::try_new() else {
            return;
        };
        let context = self.gpu.context();
        context.bindings.forget(self.id);
        context.queue.hold(self.raw.size());
        // SAFETY: This is the buffer's own `drop`, and nothing uses `raw` after this line.
        unsafe { ManuallyDrop::drop(&mut self.raw) };
    }
}

/// Bytes on their way to the host.
#[derive(Debug)]
pub(super) struct Download {
    gpu: Gpu,
    staging: Readback,
    bytes: u64,
    serial: Serial,
    spoilage: Arc<Spoilage>,
    _permit: Permit,
}

impl Download {
    /// Waits for the bytes and shows them to `reader`, unless a fault has spoiled them.
    pub(super) fn wait<T>(self, reader: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let context = self.gpu.context();
        context.queue.wait(&context.device, self.serial)?;
        self.spoilage.check()?;
        let value = self.staging.read(&context.device, |bytes| {
            reader(&bytes[..self.bytes as usize])
        })?;
        if self.bytes <= SMALL_READ_BYTES {
            context.small_reads.lock().push(self.staging);
        }
        Ok(value)
    }
}
