//! The elements of a view on a GPU, and their uploads, downloads and copies within the device.

use std::array;
use std::ops::Range;
use std::sync::LazyLock;

use super::buffer::Buffer;
use super::faults::{Access, Footprint};
use super::tiling::folded_grid;
use super::transfer;
use super::units::Unit;
use super::wgsl::Wgsl;
use crate::compiler::wgsl::Use;
use crate::data::{Layout, Packing, Value};
use crate::error::Result;

/// Copies to and from the host go in pieces of about this size, which bounds their staging memory.
const PIECE_BYTES: usize = 32 << 20;

/// From this size on, a shader copies faster than the driver does: five times, on an H200.
const SHADER_COPY_BYTES: usize = 1 << 20;

/// Some of a buffer's elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Elements<'a> {
    pub(super) buffer: &'a Buffer,
    /// The size of one.
    bytes: usize,
    /// In elements, as the strides are.
    offset: usize,
    extents: &'a [usize],
    /// `None` for row-major order with no gaps.
    strides: Option<&'a [isize]>,
}

impl<'a> Elements<'a> {
    /// The elements of a view of `T`, if they are on a GPU.
    pub(super) fn of<T: Value>(layout: Layout<'a>) -> Option<Self> {
        let Layout {
            extents, strides, ..
        } = layout;
        let is_dense = dense_strides(extents)
            .zip(strides.iter().zip(extents).rev())
            .all(|(dense, (&stride, &extent))| extent == 1 || stride == dense);
        Some(Self {
            buffer: layout.home().buffer()?,
            bytes: T::TYPE.size(Packing::Dense),
            offset: layout.offset(),
            extents,
            strides: (!is_dense).then_some(strides),
        })
    }

    fn len(&self) -> usize {
        self.extents.iter().product()
    }

    /// Where the dense elements at `places` are in the buffer.
    fn span(&self, places: Range<usize>) -> Range<u64> {
        let at = |place: usize| ((self.offset + place) * self.bytes) as u64;
        at(places.start)..at(places.end)
    }

    /// An access to the dense elements at `places`.
    fn access_to(&self, places: Range<usize>, how: Use) -> Access {
        let at = |place: usize| (self.offset + place) as u64;
        let footprint = Footprint::dense(at(places.start)..at(places.end));
        self.buffer.spoilage.access(footprint, how)
    }

    fn access(&self, how: Use) -> Access {
        let Some(strides) = self.strides else {
            return self.access_to(0..self.len(), how);
        };
        let axes = self.extents.iter().zip(strides);
        let axes = axes.map(|(&extent, &stride)| (0..extent, stride));
        (self.buffer.spoilage).access(Footprint::strided(self.offset, axes), how)
    }

    fn piece_len(&self) -> usize {
        // A multiple of four elements is a whole number of words.
        PIECE_BYTES.div_ceil(self.bytes).next_multiple_of(4)
    }

    /// Whether they are dense, and share no word with other elements.
    fn fill_their_words(&self) -> bool {
        let Range { start, end } = self.span(0..self.len());
        self.strides.is_none() && start.is_multiple_of(4) && end.is_multiple_of(4)
    }

    /// Runs `work` on a dense, temporary buffer of the same shape.
    fn with_temporary(self, work: impl FnOnce(Elements<'_>) -> Result<()>) -> Result<()> {
        let buffer = Buffer::new(
            self.buffer.gpu(),
            "a strided copy",
            (self.len() * self.bytes).next_multiple_of(4) as u64,
        )?;
        work(Elements {
            buffer: &buffer,
            offset: 0,
            strides: None,
            ..self
        })
    }

    /// Queues a write of `values`, in row-major order. There must be at least one.
    pub(super) fn upload<T: Value>(self, values: &[T]) -> Result<()> {
        if self.fill_their_words() {
            return self.write(values);
        }
        self.with_temporary(|dense| dense.write(values).and_then(|()| self.copy_from(dense)))
    }

    /// As [`Self::upload`], for dense elements that start a word. It zeroes the rest of their last.
    fn write<T: Value>(self, values: &[T]) -> Result<()> {
        let mut pieces = values
            .chunks(self.piece_len())
            .zip((0..).step_by(self.piece_len()));
        pieces.try_for_each(|(piece, first)| {
            let access = self.access_to(first..first + piece.len(), Use::OVERWRITE);
            let offset = self.span(first..first).start;
            let mut bytes = transfer::to_device(piece)?;
            if !bytes.len().is_multiple_of(4) {
                let padded = bytes.len().next_multiple_of(4);
                bytes.to_mut().resize(padded, 0);
            }
            self.buffer.write(offset, &bytes, access)
        })
    }

    /// Waits for the elements, and reads them in row-major order. There must be at least one.
    pub(super) fn download<T: Value>(self, values: &mut [T]) -> Result<()> {
        if self.strides.is_some() {
            return self.with_temporary(|dense| {
                dense.copy_from(self).and_then(|()| dense.download(values))
            });
        }
        let mut pieces = values
            .chunks_mut(self.piece_len())
            .zip((0..).step_by(self.piece_len()));
        pieces.try_for_each(|(piece, first)| {
            let places = first..first + piece.len();
            let read = self.access_to(places.clone(), Use::READ);
            let Range { start, end } = self.span(places);
            let (skipped, words) = (start % 4, start / 4 * 4..end.next_multiple_of(4));
            let download = self.buffer.read(words, |tail, transfer, received| {
                tail.copy(transfer, [read, received])
            })?;
            transfer::from_device(piece, |to| {
                download.wait(|bytes| to.copy_from_slice(&bytes[skipped as usize..][..to.len()]))
            })
        })
    }

    /// Queues a copy from elements of the same shape on the same GPU. There must be at least one.
    pub(super) fn copy_from(self, from: Elements<'_>) -> Result<()> {
        // These must match `strided_copy.wgsl`.
        const THREADS: usize = 128;
        const GROUP_UNITS: u32 = 4 * THREADS as u32;

        let unit = Unit::of(self.bytes);
        let (units, len) = (self.bytes / unit.bytes, self.len());
        let accesses = [from.access(Use::READ), self.access(Use::OVERWRITE)];
        let is_dense = self.fill_their_words() && from.fill_their_words();
        if is_dense && self.buffer.id() != from.buffer.id() && len * self.bytes < SHADER_COPY_BYTES
        {
            return self.buffer.copy_from(
                self.span(0..0).start,
                from.buffer,
                from.span(0..len),
                accesses,
            );
        }
        let mut axes = vec![[units as u32, 1, 1, 0]];
        let strides = self.unit_strides(units).zip(from.unit_strides(units));
        for (&extent, (to, from)) in self.extents.iter().rev().zip(strides) {
            let [inner, inner_to, inner_from, _] = axes.last_mut().expect("there is one");
            match (*inner, extent as u32) {
                (_, 1) => {}
                (1, extent) => (*inner, *inner_to, *inner_from) = (extent, to, from),
                // Axes that are contiguous in both views are merged, which saves a division.
                (_, extent)
                    if [to, from]
                        == [*inner_to, *inner_from].map(|stride| stride.wrapping_mul(*inner)) =>
                {
                    *inner *= extent
                }
                (_, extent) => axes.push([extent, to, from, 0]),
            }
        }
        let header = [
            len * units,
            self.offset * units,
            from.offset * units,
            axes.len() - 1,
        ]
        .map(|value| value as u32);
        // No buffer has room for more than 32 axes that are longer than 1.
        let axes: [[u32; 4]; 32] =
            array::from_fn(|axis| axes.get(axis).copied().unwrap_or_default());

        let limits = &self.buffer.gpu().context().device.limits;
        let [x, y, _] = folded_grid(header[0].div_ceil(GROUP_UNITS), limits);
        let copy = strided_copy(unit)
            .bind()
            .buffer(0, self.buffer, true)
            .buffer(1, from.buffer, true);
        copy.values((header, axes)).queue_unwatched(
            "granum::deep_copy",
            &[x as usize * THREADS, y as usize],
            Some(accesses.into()),
        )
    }

    /// The strides innermost first, for elements of this many `units`.
    fn unit_strides(&self, units: usize) -> impl Iterator<Item = u32> {
        let strides: Vec<isize> = match self.strides {
            Some(strides) => strides.iter().rev().copied().collect(),
            None => dense_strides(self.extents).collect(),
        };
        strides
            .into_iter()
            .map(move |stride| (stride as u32).wrapping_mul(units as u32))
    }
}

/// The shader that copies elements made of this unit.
fn strided_copy(unit: Unit) -> &'static Wgsl {
    static SOURCES: LazyLock<[String; 3]> = LazyLock::new(|| {
        // Both are writable, since they may be one buffer.
        [1, 2, 4].map(Unit::of).map(|unit| {
            unit.buffer("destination", 0, true)
                + &unit.buffer("source", 1, true)
                + include_str!("strided_copy.wgsl")
        })
    });
    static SHADERS: LazyLock<[Wgsl; 3]> =
        LazyLock::new(|| SOURCES.each_ref().map(|source| Wgsl::new(source)));
    &SHADERS[unit.bytes.ilog2() as usize]
}

/// The strides of a row-major array with no gaps, innermost first.
fn dense_strides(extents: &[usize]) -> impl Iterator<Item = isize> {
    extents.iter().rev().scan(1_isize, |next, &extent| {
        Some(std::mem::replace(next, next.wrapping_mul(extent as isize)))
    })
}
