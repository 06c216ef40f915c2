//! The pull of every body on every other, which is bound by arithmetic.

use anyhow::Result;
use granum::prelude::*;
use rayon::prelude::*;

use super::works::uniform;

/// Keeps the pull between close bodies finite.
const SOFTENING: f32 = 0.01;

/// The bodies that a team takes, and that it reads at a time.
const TILE: usize = 256;

/// How many bodies there are.
fn bodies(side: usize) -> usize {
    16 * side
}

/// Declares a vector and the kernels, with these options of `#[kernel]`.
macro_rules! pulls {
    ($module:ident $($option:ident)?) => {
        mod $module {
            use std::ops::{AddAssign, Mul, Sub};

            use granum::prelude::*;

            #[derive(Clone, Copy, Value)]
            pub(super) struct Vec3 {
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

            #[kernel(helper $(, $option)?)]
            fn pull(on: Vec3, from: Vec3, mass: f32) -> Vec3 {
                let gap = from - on;
                let inverse = (super::SOFTENING + gap.dot(gap)).sqrt().recip();
                gap * (mass * inverse * inverse * inverse)
            }

            /// Each body reads all the others.
            #[kernel($($option)?)]
            pub(super) fn direct(
                i: usize,
                out: &mut [f32; 3],
                places: ViewRef<[f32; 3], 1>,
                masses: ViewRef<f32, 1>,
            ) {
                let (own, mut total) = (Vec3::new(places[i]), Vec3::ZERO);
                for (&place, &mass) in places.iter().zip(masses) {
                    total += pull(own, Vec3::new(place), mass);
                }
                *out = [total.x, total.y, total.z];
            }

            /// A team reads the others together, a tile at a time.
            #[kernel($($option)?)]
            pub(super) fn tiled(
                team: Team,
                out: RowMut<[f32; 3]>,
                own: Row<[f32; 3]>,
                places: ViewRef<[f32; 3], 1>,
                masses: ViewRef<f32, 1>,
                mut near: Scratch<(Vec3, f32)>,
            ) {
                let mut bodies = team.private(super::TILE, (Vec3::ZERO, Vec3::ZERO));
                let each = team.threads(own.len());
                each.for_each((&mut bodies, own), |_, (body, own)| body.0 = Vec3::new(*own));
                for start in (0..places.len()).step_by(super::TILE) {
                    team.threads(super::TILE).for_each(&mut near, |k, near| {
                        let j = start + k;
                        *near = if j < places.len() { (Vec3::new(places[j]), masses[j]) } else { (Vec3::ZERO, 0.0) };
                    });
                    each.for_each(&mut bodies, |_, (own, total)| {
                        for k in 0..super::TILE {
                            let (place, mass) = near[k];
                            *total += pull(*own, place, mass);
                        }
                    });
                }
                each.for_each((out, &bodies), |_, (out, (_, total))| *out = [total.x, total.y, total.z]);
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

    pub(super) fn pull(&mut self, work: &str) -> granum::Result<()> {
        let (places, masses, pulls) = (
            self.places.view(),
            self.masses.view(),
            self.pulls.view_mut(),
        );
        let (label, bodies) = (&format!("bench::{work}"), places.len());
        let (teams, own) = (Teams::new(bodies.div_ceil(TILE)), places.chunks(TILE));
        match work {
            "nbody_tiled" => {
                let kernel = fast::tiled(
                    pulls.chunks(TILE),
                    own,
                    places,
                    masses,
                    Scratch::per_team(TILE),
                );
                parallel_for(label, teams, kernel)
            }
            "nbody_tiled_ordered" => {
                let kernel = ordered::tiled(
                    pulls.chunks(TILE),
                    own,
                    places,
                    masses,
                    Scratch::per_team(TILE),
                );
                parallel_for(label, teams, kernel)
            }
            "nbody_direct" => parallel_for(label, bodies, fast::direct(pulls, places, masses)),
            _ => parallel_for(label, bodies, ordered::direct(pulls, places, masses)),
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
