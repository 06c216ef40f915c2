//! A counter-based generator of random numbers.

use super::private::{Choice, Known, kind};
use crate::data::Value;

/// Philox4x32-10, by Salmon, Moraes, Dror and Shaw (2011).
///
/// Each number is a function of the seed, the stream and its place in the stream. Give each index
/// its own [`stream`](Self::stream), and a kernel draws the same numbers on every back end and on any
/// number of threads. A stream has 2⁶⁶ words. It is not for cryptography.
///
/// ```
/// use granum::{Philox, prelude::*};
///
/// #[kernel]
/// fn dart(i: usize, random: Philox) -> u32 {
///     let mut random = random.stream(i);
///     u32::from(random.next_f32().hypot(random.next_f32()) < 1.0)
/// }
///
/// let hits = parallel_reduce("darts", 100_000, Sum, dart(Philox::new(42)))?;
/// assert!((f64::from(hits) / 25_000.0 - std::f64::consts::PI).abs() < 0.03);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Philox {
    key: [u32; 2],
    /// The number of the next block, and then of the stream, each with its low word first.
    counter: [u32; 4],
    /// What is left of the last block, the next word first.
    words: [u32; 4],
    left: u32,
}

impl Value for Philox {
    crate::__value_items!(struct "Philox", key: [u32; 2], counter: [u32; 4], words: [u32; 4], left: u32);
}

impl Known for Philox {
    type Kind = kind::Plain;
}

impl Choice for Philox {}

#[cfg_attr(feature = "macros", crate::kernel)]
impl Philox {
    /// Stream 0 of this seed.
    pub fn new(seed: u64) -> Self {
        Self {
            key: [seed as u32, (seed >> 32) as u32],
            ..Self::ZERO
        }
    }

    /// The start of the stream with this number, of the same seed.
    #[must_use]
    pub fn stream(self, number: usize) -> Self {
        Self {
            key: self.key,
            counter: [0, 0, number as u32, (number >> 16 >> 16) as u32],
            ..Self::ZERO
        }
    }

    /// The four words that belong to a `counter` and a `key`, of which all the rest is made.
    pub fn block(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
        for _ in 0..10 {
            let (low0, high0) = counter[0].carrying_mul(0xd251_1f53, 0);
            let (low2, high2) = counter[2].carrying_mul(0xcd9e_8d57, 0);
            counter = [
                high2 ^ counter[1] ^ key[0],
                low2,
                high0 ^ counter[3] ^ key[1],
                low0,
            ];
            key = [
                key[0].wrapping_add(0x9e37_79b9),
                key[1].wrapping_add(0xbb67_ae85),
            ];
        }
        counter
    }

    /// The next word.
    pub fn next_u32(&mut self) -> u32 {
        if self.left == 0 {
            (self.words, self.left) = (Self::block(self.counter, self.key), 4);
            let (low, carries) = self.counter[0].overflowing_add(1);
            self.counter[0] = low;
            self.counter[1] = self.counter[1].wrapping_add(carries.into());
        }
        let [next, a, b, c] = self.words;
        (self.words, self.left) = ([a, b, c, 0], self.left - 1);
        next
    }

    /// The next two words, the low one first.
    pub fn next_u64(&mut self) -> u64 {
        u64::from(self.next_u32()) | u64::from(self.next_u32()) << 32
    }

    /// A multiple of 2⁻²⁴ in `0.0..1.0`, from the next word.
    pub fn next_f32(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 * const { f32::EPSILON / 2.0 }
    }

    /// A multiple of 2⁻⁵³ in `0.0..1.0`, from the next two words.
    pub fn next_f64(&mut self) -> f64 {
        let (low, high) = (f64::from(self.next_u32() >> 11), f64::from(self.next_u32()));
        (high * 2_097_152.0 + low) * const { f64::EPSILON / 2.0 }
    }
}
