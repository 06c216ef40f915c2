//! An ideal gas: its states, and the flux between two of them.

use std::array;
use std::ops::{Add, Mul, Sub};

use granum::prelude::*;

/// The ratio of the specific heats.
pub(super) const GAMMA: f64 = 1.4;

/// An axis of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Value, clap::ValueEnum)]
pub enum Axis {
    /// That of a cell's first index.
    X,
    /// That of its second, along which cells are next to each other in memory.
    Y,
}

#[kernel]
impl Axis {
    /// The next cell.
    pub(super) fn after(self, [i, j]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::X => [i + 1, j],
            Self::Y => [i, j + 1],
        }
    }

    /// The cell before.
    pub(super) fn before(self, [i, j]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::X => [i - 1, j],
            Self::Y => [i, j - 1],
        }
    }
}

/// A *conserved* state is the density, the momentum along x and y, and the energy. A *primitive*
/// one is the density, the velocity along x and y, and the pressure.
#[derive(Clone, Copy, Debug, Value)]
pub struct State(pub [f64; 4]);

#[kernel]
impl Add for State {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(array::from_fn(|k| self.0[k] + other.0[k]))
    }
}

#[kernel]
impl Sub for State {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(array::from_fn(|k| self.0[k] - other.0[k]))
    }
}

#[kernel]
impl Mul<f64> for State {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|value| value * factor))
    }
}

#[kernel]
impl State {
    /// The same state as seen with `axis` as x. Turning it twice changes nothing.
    pub fn turned(self, axis: Axis) -> Self {
        let [first, x, y, last] = self.0;
        match axis {
            Axis::X => self,
            Axis::Y => Self([first, y, x, last]),
        }
    }

    pub(super) fn to_primitive(self) -> Self {
        let [density, x, y, energy] = self.0;
        let (u, v) = (x / density, y / density);
        Self([
            density,
            u,
            v,
            (GAMMA - 1.0) * (energy - 0.5 * (x * u + y * v)),
        ])
    }

    pub(super) fn to_conserved(self) -> Self {
        let [density, u, v, pressure] = self.0;
        let energy = pressure / (GAMMA - 1.0) + 0.5 * density * (u * u + v * v);
        Self([density, density * u, density * v, energy])
    }

    /// The speed of sound in a primitive state.
    pub(super) fn sound(self) -> f64 {
        let [density, .., pressure] = self.0;
        (GAMMA * pressure / density).sqrt()
    }

    /// How fast a primitive state falls, where it has this `slope` along x.
    pub(super) fn decline(self, slope: Self) -> Self {
        let ([density, u, _, pressure], [_, du, _, dp]) = (self.0, slope.0);
        slope * u + Self([density * du, dp / density, 0.0, GAMMA * pressure * du])
    }

    /// The HLLC flux along x, between two primitive states.
    pub(super) fn flux(left: Self, right: Self) -> Self {
        let ([left_density, left_u, _, left_p], [right_density, right_u, _, right_p]) =
            (left.0, right.0);
        let (left_sound, right_sound) = (left.sound(), right.sound());
        let slowest = (left_u - left_sound).min(right_u - right_sound);
        let fastest = (left_u + left_sound).max(right_u + right_sound);
        let (left_mass, right_mass) = (
            left_density * (slowest - left_u),
            right_density * (fastest - right_u),
        );
        let contact = (right_p - left_p + left_mass * left_u - right_mass * right_u)
            / (left_mass - right_mass);

        let (upwind, wave, mass) = if contact >= 0.0 {
            (left, slowest, left_mass)
        } else {
            (right, fastest, right_mass)
        };
        let ([density, u, v, pressure], conserved) = (upwind.0, upwind.to_conserved());
        let own = conserved * u + Self([0.0, pressure, 0.0, pressure * u]);
        if slowest >= 0.0 || fastest <= 0.0 {
            return own;
        }
        let energy = conserved.0[3] / density + (contact - u) * (contact + pressure / mass);
        let between = Self([1.0, contact, v, energy]) * (mass / (wave - contact));
        own + (between - conserved) * wave
    }
}
