//! Seeded data for tests and benchmarks.

use std::iter;
use std::ops::Range;

/// The length after which a sequence repeats, which makes long ones quick to make.
const BLOCK: usize = 1 << 20;

/// Makes the same sequences for the same seed.
#[derive(Debug)]
pub struct Generator(fastrand::Rng);

impl Generator {
    /// A generator at the start of the sequences of `seed`.
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// `len` values from `next`.
    pub fn values<T: Copy>(
        &mut self,
        len: usize,
        mut next: impl FnMut(&mut fastrand::Rng) -> T,
    ) -> Vec<T> {
        let block: Vec<T> = iter::repeat_with(|| next(&mut self.0))
            .take(len.min(BLOCK))
            .collect();
        let mut values = block.repeat(len.div_ceil(BLOCK));
        values.truncate(len);
        values
    }

    /// Integers that are uniform in `range`.
    pub fn integers(&mut self, len: usize, range: Range<i32>) -> Vec<i32> {
        self.values(len, |rng| rng.i32(range.clone()))
    }

    /// Floats that are uniform in `range`.
    pub fn floats(&mut self, len: usize, range: Range<f32>) -> Vec<f32> {
        self.values(len, |rng| {
            range.start + (range.end - range.start) * rng.f32()
        })
    }

    /// 1 with probability `p`, and else 0.
    pub fn flags(&mut self, len: usize, p: f64) -> Vec<u32> {
        self.values(len, |rng| u32::from(rng.f64() < p))
    }

    /// Pairs of integers that are uniform in `range`.
    pub fn pairs(&mut self, len: usize, range: Range<i32>) -> Vec<(i32, i32)> {
        self.values(len, |rng| (rng.i32(range.clone()), rng.i32(range.clone())))
    }

    /// Rising keys, in runs of 1 to `longest`.
    pub fn keys(&mut self, len: usize, longest: usize) -> Vec<u32> {
        let runs = (0..).flat_map(|key| iter::repeat_n(key, self.0.usize(1..=longest)));
        runs.take(len).collect()
    }
}
