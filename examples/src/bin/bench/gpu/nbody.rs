//! The pull of every body on every other, which is bound by arithmetic.

use anyhow::Result;
use granum::prelude::*;
use rayon::prelude::*;

use super::works::uniform;

/// Keeps the pull between close bodies finite.
const SOFTENING: f32 = 0.01;

/// How many bodies there are.
fn bodies(side: usize) -> usize {
    16 * side
}

/// Declares a vector and the kernel, with these options of `#[kernel]`.
macro_rules! pulls {
    ($module:ident $($option:ident)?) => {
        mod $module {
            use std::ops::{AddAssign, Mul, Sub};

            use granum::prelude::*;

            #[derive(Clone, Copy, Value)]
            struct Vec3 {
                x: f32,
                y: f32,
                z: f32,
            }

            #[kernel($($option)?)]
            impl Vec3 {
                fn new([x, y, z]: [f32; 3]) -> Self {
                    Self { x, y, z }
                }

                fn dot(self, other: Self) -> f32 {
                    self.x * other.x + self.y * other.y + self.z * other.z
                }
            }

            #[kernel($($option)?)]
            impl Sub for Vec3 {
                type Output = Self;

                fn sub(self, other: Self) -> Self {
                    Self::new([self.x - other.x, self.y - other.y, self.z - other.z])
                }
            }

            #[kernel($($option)?)]
            impl Mul<f32> for Vec3 {
                type Output = Self;

                fn mul(self, factor: f32) -> Self {
                    Self::new([self.x * factor, self.y * factor, self.z * factor])
                }
            }

            #[kernel($($option)?)]
            impl AddAssign for Vec3 {
                fn add_assign(&mut self, other: Self) {
                    *self = Self::new([self.x + other.x, self.y + other.y, self.z + other.z]);
                }
            }

            #[kernel($($option)?)]
            pub(super) fn pull(i: usize, out: &mut [f32; 3], places: ViewRef<[f32; 3], 1>, masses: ViewRef<f32, 1>) {
                let (own, mut total) = (Vec3::new(places[i]), Vec3::ZERO);
                for (&place, &mass) in places.iter().zip(masses) {
                    let gap = Vec3::new(place) - own;
                    let inverse = (gap.dot(gap) + super::SOFTENING).sqrt().recip();
                    total += gap * (mass * inverse * inverse * inverse);
                }
                *out = [total.x, total.y, total.z];
            }
        }
    };
}

pulls!(fast fast_math);
pulls!(ordered);

fn place(i: usize) -> [f32; 3] {
    [6, 7, 8].map(|seed| uniform(i, seed))
}

/// The bodies' places, masses and pulls.
pub(super) struct Cluster {
    places: View<[f32; 3], 1>,
    masses: View<f32, 1>,
    pulls: View<[f32; 3], 1>,
}

impl Cluster {
    pub(super) fn new(side: usize) -> Result<Self> {
        Ok(Self {
            places: View::from_fn("places", [bodies(side)], |[i]| place(i))?,
            masses: View::from_fn("masses", [bodies(side)], |[i]| uniform(i, 9))?,
            pulls: View::new("pulls", [bodies(side)])?,
        })
    }

    pub(super) fn pull(&mut self, fast_math: bool) -> granum::Result<()> {
        let Self {
            places,
            masses,
            pulls,
        } = self;
        if fast_math {
            parallel_for(
                "bench::nbody",
                places.len(),
                fast::pull(pulls, &*places, &*masses),
            )
        } else {
            parallel_for(
                "bench::nbody_ordered",
                places.len(),
                ordered::pull(pulls, &*places, &*masses),
            )
        }
    }

    /// Whether the pull on every 257th body is the one that the host finds in `f64`.
    pub(super) fn is_right(&self) -> Result<bool> {
        let pulls = self.pulls.to_vec()?;
        Ok(pulls.par_iter().enumerate().step_by(257).all(|(i, found)| {
            let mut exact = [0.0; 3];
            for j in 0..pulls.len() {
                let gap = [0, 1, 2].map(|axis| f64::from(place(j)[axis] - place(i)[axis]));
                let squared = gap.iter().map(|gap| gap * gap).sum::<f64>() + f64::from(SOFTENING);
                let pull = f64::from(uniform(j, 9)) / (squared * squared.sqrt());
                exact = [0, 1, 2].map(|axis| exact[axis] + gap[axis] * pull);
            }
            let is_near = |(&found, exact): (&f32, f64)| {
                (f64::from(found) - exact).abs() < 1e-4 * pulls.len() as f64
            };
            found.iter().zip(exact).all(is_near)
        }))
    }

    /// The pull on the first body along x.
    pub(super) fn result(&self) -> Result<f64> {
        Ok(self.pulls.view().slice(0, ..1).to_vec()?[0][0].into())
    }
}
