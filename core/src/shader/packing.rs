//! Values to and from the 32-bit words that a GPU holds.

use crate::Value;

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
        let (align, size) = const { (T::TYPE.align() / 4, T::TYPE.size() / 4) };
        let start = self.words.len().next_multiple_of(align);
        self.words.resize(start, 0);
        value.pack(self);
        self.words.resize(start + size, 0);
    }

    #[inline]
    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        self.words.extend(bytes.chunks(4).map(|chunk| {
            let mut word = [0; 4];
            word[..chunk.len()].copy_from_slice(chunk);
            u32::from_le_bytes(word)
        }));
    }

    pub(crate) fn too_wide(&mut self, index: i128) {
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
        let (align, size) = const { (T::TYPE.align(), T::TYPE.size()) };
        let start = self.at.next_multiple_of(align);
        self.at = start;
        let value = T::unpack(self);
        self.at = start + size;
        value
    }

    #[inline]
    pub(crate) fn bytes<const N: usize>(&self) -> [u8; N] {
        *self.bytes[self.at..].first_chunk().expect("a whole value")
    }
}

/// A [`Value`] of any type.
pub trait Pack: Sync {
    /// Appends the value.
    fn pack_into(&self, to: &mut Packer<'_>);
}

impl<T: Value> Pack for T {
    fn pack_into(&self, to: &mut Packer<'_>) {
        to.put(self);
    }
}
