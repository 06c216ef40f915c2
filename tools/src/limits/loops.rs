//! The loops that measure a CPU, each compiled for the widest vectors that it has.

use std::array;
use std::hint::black_box;

/// The items that a loop takes at a time: a cache line.
type Line = [f64; 8];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Loop {
    /// Writes every page, so that the system provides it.
    Touch,
    Triad,
    StreamingTriad,
    Update,
    Read,
    /// Multiply-adds on `f32` and on `f64`.
    Single,
    Double,
}

impl Loop {
    /// Runs the loop for some microseconds or for one pass, and returns its bytes or operations.
    pub(super) fn run(self, data: &mut [u8]) -> f64 {
        // SAFETY: Any bits are a `Line`.
        let (_, lines, _) = unsafe { data.align_to_mut::<Line>() };
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx512f")]
            fn widest(work: Loop, lines: &mut [Line]) -> f64 {
                work.passes::<192, 96, true>(lines)
            }
            #[target_feature(enable = "avx2,fma")]
            fn wide(work: Loop, lines: &mut [Line]) -> f64 {
                work.passes::<96, 48, true>(lines)
            }
            if is_x86_feature_detected!("avx512f") {
                // SAFETY: The processor has the feature.
                return unsafe { widest(self, lines) };
            }
            if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
                // SAFETY: The processor has the features.
                return unsafe { wide(self, lines) };
            }
        }
        self.passes::<48, 24, { cfg!(target_arch = "aarch64") }>(lines)
    }

    /// `SINGLES` and `DOUBLES` fill twelve vectors, which hides the latency of their arithmetic.
    #[inline(always)]
    fn passes<const SINGLES: usize, const DOUBLES: usize, const FUSES: bool>(
        self,
        lines: &mut [Line],
    ) -> f64 {
        macro_rules! arithmetic {
            ($float:ty, $len:ident) => {{
                const TURNS: usize = 10_000;
                let (mut values, [a, b]): ([$float; $len], [$float; 2]) =
                    black_box(([1.0; $len], [0.5, 0.25]));
                for _ in 0..TURNS {
                    for value in &mut values {
                        *value = if FUSES {
                            value.mul_add(a, b)
                        } else {
                            *value * a + b
                        };
                    }
                }
                black_box(values);
                (2 * $len * TURNS) as f64
            }};
        }
        match self {
            Self::Single => arithmetic!(f32, SINGLES),
            Self::Double => arithmetic!(f64, DOUBLES),
            _ => {
                let mut bytes = 0;
                for _ in 0..(16_384 / lines.len().max(1)).max(1) {
                    bytes += size_of::<Line>() * self.pass(black_box(&mut *lines));
                }
                bytes as f64
            }
        }
    }

    /// Returns the lines that it read or wrote.
    #[inline(always)]
    fn pass(self, lines: &mut [Line]) -> usize {
        // An odd length puts equal indices of the arrays in different sets of a cache.
        let len = (lines.len()
            / if self == Self::Triad || self == Self::StreamingTriad {
                3
            } else {
                2
            })
        .saturating_sub(1)
            | 1;
        let (a, rest) = lines.split_at_mut(len);
        let (b, c) = rest.split_at(len);
        match self {
            Self::Triad => {
                let inputs = b.as_flattened().iter().zip(c.as_flattened());
                for (a, (b, c)) in a.as_flattened_mut().iter_mut().zip(inputs) {
                    *a = b + 0.5 * c;
                }
            }
            Self::StreamingTriad => {
                for (a, (b, c)) in a.iter_mut().zip(b.iter().zip(c)) {
                    stream(a, array::from_fn(|k| b[k] + 0.5 * c[k]));
                }
                // SAFETY: Every x86-64 has the instruction, which must follow streaming stores.
                #[cfg(target_arch = "x86_64")]
                unsafe {
                    std::arch::x86_64::_mm_sfence()
                };
            }
            Self::Update => {
                for (a, b) in a.as_flattened_mut().iter_mut().zip(b.as_flattened()) {
                    *a += 0.5 * b;
                }
            }
            Self::Read => {
                let pairs = a.as_flattened().iter().zip(b.as_flattened());
                black_box(pairs.fold(0, |all, (a, b)| all ^ a.to_bits() ^ b.to_bits()));
                return 2 * len;
            }
            _ => lines.fill([1.0; 8]),
        }
        3 * len
    }
}

/// Writes a line past the caches, where the processor can.
#[inline(always)]
fn stream(to: &mut Line, line: Line) {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_mm_loadu_pd, _mm_stream_pd};
            for k in [0, 2, 4, 6] {
                // SAFETY: Both pairs are in their lines, and lines start on a page's boundary.
                unsafe { _mm_stream_pd(to.as_mut_ptr().add(k), _mm_loadu_pd(line.as_ptr().add(k))) };
            }
        }
        _ => { *to = line; }
    }
}
