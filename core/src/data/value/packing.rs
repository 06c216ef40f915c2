//! Values to and from the 32-bit words that a GPU holds.

use super::{Type, Value};

/// Appends values to a list of words.
#[derive(Debug)]
pub struct Packer<'a> {
    words: &'a mut Vec<u32>,
    too_wide: Option<i128>,
}

impl<'a> Packer<'a> {
    /// Appends whatever `fill` puts, or returns the first index that does not fit in 32 bits.
    pub fn fill(words: &'a mut Vec<u32>, fill: impl FnOnce(&mut Self)) -> Result<(), i128> {
        let mut packer = Self {
            words,
            too_wide: None,
        };
        fill(&mut packer);
        packer.too_wide.map_or(Ok(()), Err)
    }

    /// Appends a value, with the padding before and after it.
    #[inline]
    pub fn put<T: Value>(&mut self, value: &T) {
        self.put_padded(const { (T::TYPE.align(), T::TYPE.size()) }, |to| {
            value.pack(to)
        });
    }

    /// As [`put`](Self::put), for a value of type `ty` whose fields `pack` puts.
    pub(crate) fn put_as(&mut self, ty: Type, pack: impl FnOnce(&mut Self)) {
        self.put_padded((ty.align(), ty.size()), pack);
    }

    #[inline]
    fn put_padded(&mut self, (align, size): (usize, usize), pack: impl FnOnce(&mut Self)) {
        let start = self.words.len().next_multiple_of(align / 4);
        self.words.resize(start, 0);
        pack(self);
        self.words.resize(start + size / 4, 0);
    }

    #[inline]
    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.words.extend(bytes.chunks(4).map(|chunk| {
            let mut word = [0; 4];
            word[..chunk.len()].copy_from_slice(chunk);
            u32::from_le_bytes(word)
        }));
    }

    pub(super) fn too_wide(&mut self, index: i128) {
        self.too_wide.get_or_insert(index);
    }
}

/// Reads back what a [`Packer`] or a GPU wrote.
#[derive(Debug)]
pub struct Unpacker<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Unpacker<'a> {
    /// Starts at the first byte.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// Reads the next value, and skips its padding.
    #[inline]
    pub fn take<T: Value>(&mut self) -> T {
        self.take_padded(const { (T::TYPE.align(), T::TYPE.size()) }, T::unpack)
    }

    /// As [`take`](Self::take), for a value of type `ty` whose fields `unpack` takes.
    pub(crate) fn take_as<T>(&mut self, ty: Type, unpack: impl FnOnce(&mut Self) -> T) -> T {
        self.take_padded((ty.align(), ty.size()), unpack)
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
