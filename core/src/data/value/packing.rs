//! Values to and from the 32-bit words that a GPU holds.

use super::{Packing, Type, Value};

/// The alignment and the size of `T`.
#[inline]
fn measure<T: Value>(packing: Packing) -> (usize, usize) {
    const fn of(ty: Type, packing: Packing) -> (usize, usize) {
        (ty.align(packing), ty.size(packing))
    }

    match packing {
        Packing::Dense => const { of(T::TYPE, Packing::Dense) },
        Packing::Words => const { of(T::TYPE, Packing::Words) },
    }
}

/// Appends values to a list of words.
#[derive(Debug)]
pub struct Packer<'a> {
    words: &'a mut Vec<u32>,
    packing: Packing,
    /// The next byte.
    at: usize,
    too_wide: Option<i128>,
}

impl<'a> Packer<'a> {
    /// Appends whatever `fill` puts, or returns the first index that does not fit in 32 bits.
    pub fn fill(
        words: &'a mut Vec<u32>,
        packing: Packing,
        fill: impl FnOnce(&mut Self),
    ) -> Result<(), i128> {
        let mut packer = Self {
            at: 4 * words.len(),
            words,
            packing,
            too_wide: None,
        };
        fill(&mut packer);
        packer.too_wide.map_or(Ok(()), Err)
    }

    /// Appends a value, with the padding before and after it.
    #[inline]
    pub fn put<T: Value>(&mut self, value: &T) {
        self.put_padded(measure::<T>(self.packing), |to| value.pack(to));
    }

    /// As [`put`](Self::put), for a value of type `ty` whose fields `pack` puts.
    pub(crate) fn put_as(&mut self, ty: Type, pack: impl FnOnce(&mut Self)) {
        self.put_padded((ty.align(self.packing), ty.size(self.packing)), pack);
    }

    /// Puts the tag of a variant of the enum `ty`, and moves to where its fields go.
    pub fn variant(&mut self, ty: Type, variant: usize) {
        self.bytes(&(variant as u32).to_le_bytes());
        self.at += ty.payload(variant, self.packing).unwrap_or(0);
    }

    #[inline]
    fn put_padded(&mut self, (align, size): (usize, usize), pack: impl FnOnce(&mut Self)) {
        let start = self.at.next_multiple_of(align);
        let words = self.words.len().max((start + size).div_ceil(4));
        self.words.resize(words, 0);
        self.at = start;
        pack(self);
        self.at = start + size;
    }

    #[inline]
    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        for (word, chunk) in self.words[self.at / 4..].iter_mut().zip(bytes.chunks(4)) {
            let mut whole = [0; 4];
            whole[..chunk.len()].copy_from_slice(chunk);
            *word |= u32::from_le_bytes(whole) << (self.at % 4 * 8);
        }
    }

    /// Puts an integer that has `len` bytes, or a word where it takes one.
    #[inline]
    pub(super) fn small(&mut self, value: i32, len: usize) {
        let len = if self.packing == Packing::Dense {
            len
        } else {
            4
        };
        self.bytes(&value.to_le_bytes()[..len]);
    }

    pub(super) fn too_wide(&mut self, index: i128) {
        self.too_wide.get_or_insert(index);
    }
}

/// Reads back what a [`Packer`] or a GPU wrote.
#[derive(Debug)]
pub struct Unpacker<'a> {
    bytes: &'a [u8],
    packing: Packing,
    at: usize,
}

impl<'a> Unpacker<'a> {
    /// Starts at the first byte.
    pub fn new(bytes: &'a [u8], packing: Packing) -> Self {
        Self {
            bytes,
            packing,
            at: 0,
        }
    }

    /// Reads the next value, and skips its padding.
    #[inline]
    pub fn take<T: Value>(&mut self) -> T {
        self.take_padded(measure::<T>(self.packing), T::unpack)
    }

    /// As [`take`](Self::take), for a value of type `ty` whose fields `unpack` takes.
    pub(crate) fn take_as<T>(&mut self, ty: Type, unpack: impl FnOnce(&mut Self) -> T) -> T {
        self.take_padded((ty.align(self.packing), ty.size(self.packing)), unpack)
    }

    /// Reads the tag of the enum `ty`, and moves to the fields of that variant.
    pub fn variant(&mut self, ty: Type) -> usize {
        let variant = u32::from_le_bytes(self.bytes()) as usize;
        self.at += ty.payload(variant, self.packing).unwrap_or(0);
        variant
    }

    #[inline]
    fn take_padded<T>(
        &mut self,
        (align, size): (usize, usize),
        unpack: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let start = self.at.next_multiple_of(align);
        self.at = start;
        let value = unpack(self);
        self.at = start + size;
        value
    }

    #[inline]
    pub(super) fn bytes<const N: usize>(&self) -> [u8; N] {
        *self.bytes[self.at..].first_chunk().expect("a whole value")
    }
}

/// A [`Value`] with its type erased.
pub trait Pack: Sync {
    /// Appends the value.
    fn pack_into(&self, to: &mut Packer<'_>);
}

impl<T: Value> Pack for T {
    fn pack_into(&self, to: &mut Packer<'_>) {
        to.put(self);
    }
}
