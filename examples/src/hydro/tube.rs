//! Sod's shock tube, and its exact solution.

use granum::prelude::*;

use super::gas::{Axis, GAMMA, State};

/// Two gases that meet halfway along an axis, and slide past each other across it.
///
/// A rarefaction runs into the left one and a shock into the right. Between those, the two have one
/// pressure and one speed.
#[derive(Clone, Copy, Debug, Value)]
pub struct Tube {
    pub(super) axis: Axis,
    pressure: f64,
    speed: f64,
}

impl Tube {
    /// A time before any wave reaches a wall. The shock does at 0.285.
    pub const UNDISTURBED: f64 = 0.2;
    /// The primitive states at the start, with the tube along x.
    pub const LEFT: State = State([1.0, 0.0, 0.25, 1.0]);
    /// See [`Self::LEFT`].
    pub const RIGHT: State = State([0.125, 0.0, -0.125, 0.1]);

    /// Finds the pressure at which the two waves give the gas between them the same speed.
    pub fn along(axis: Axis) -> Self {
        let ([.., high], [density, .., low]) = (Self::LEFT.0, Self::RIGHT.0);
        let behind_rarefaction = |pressure: f64| {
            let sound = (pressure / high).powf((GAMMA - 1.0) / (2.0 * GAMMA));
            2.0 * Self::LEFT.sound() / (GAMMA - 1.0) * (1.0 - sound)
        };
        let behind_shock = |pressure: f64| {
            (pressure - low)
                / (0.5 * density * ((GAMMA + 1.0) * pressure + (GAMMA - 1.0) * low)).sqrt()
        };
        let (pressure, _) = (0..f64::MANTISSA_DIGITS).fold((low, high), |(low, high), _| {
            let middle = low.midpoint(high);
            if behind_shock(middle) < behind_rarefaction(middle) {
                (middle, high)
            } else {
                (low, middle)
            }
        });
        Self {
            axis,
            pressure,
            speed: behind_shock(pressure),
        }
    }
}

#[kernel]
impl Tube {
    /// The primitive state at a point that has moved from the middle at this `speed`.
    pub(super) fn exact(self, speed: f64) -> State {
        if speed > self.speed {
            let [density, _, across, pressure] = Self::RIGHT.0;
            let shock = (self.pressure - pressure) / (density * self.speed);
            if speed > shock {
                return Self::RIGHT;
            }
            return State([
                density * shock / (shock - self.speed),
                self.speed,
                across,
                self.pressure,
            ]);
        }
        let ([density, _, across, pressure], sound) = (Self::LEFT.0, Self::LEFT.sound());
        let flow = (2.0 / (GAMMA + 1.0) * (sound + speed)).clamp(0.0, self.speed);
        let thinned = (1.0 - 0.5 * (GAMMA - 1.0) * flow / sound).powf(2.0 / (GAMMA - 1.0));
        State([
            density * thinned,
            flow,
            across,
            pressure * thinned.powf(GAMMA),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are those of test 1 in chapter 4 of Toro's book.
    #[test]
    fn the_gas_between_the_waves_is_as_published() {
        let tube = Tube::along(Axis::X);
        let ([left, ..], [right, speed, _, pressure]) = (tube.exact(0.5).0, tube.exact(1.5).0);
        for (found, published) in [
            (pressure, 0.30313),
            (speed, 0.92745),
            (left, 0.42632),
            (right, 0.26557),
        ] {
            assert!((found - published).abs() < 1e-5, "{found} for {published}");
        }
    }
}
