//! The solver's kernels. `ratio` is the time step over the spacing of the cells.

use std::array;

use granum::prelude::*;

use super::fields::{Cell, Fields};
use super::gas::{Axis, State};
use super::tube::Tube;

/// The layers of cells around the square, which hold what the boundaries put there.
pub(super) const GHOSTS: usize = 2;

/// The share of the longest stable time step that is taken.
const COURANT: f64 = 0.8;

#[derive(Clone, Copy, Value)]
pub(super) enum Boundary {
    Wall,
    Periodic,
}

/// How far along the tube the middle of a cell is.
#[kernel(helper)]
fn position(cell: [usize; 2], tube: Tube, spacing: f64) -> f64 {
    ((cell[tube.axis as usize] - GHOSTS) as f64 + 0.5) * spacing
}

#[kernel]
pub(super) fn start(cell: [usize; 2], mut conserved: Cell<'_>, tube: Tube, spacing: f64) {
    // The middle of an odd number of cells holds half of each gas.
    let right = ((position(cell, tube, spacing) - 0.5) / spacing + 0.5).clamp(0.0, 1.0);
    let mixed = Tube::LEFT.to_conserved() * (1.0 - right) + Tube::RIGHT.to_conserved() * right;
    conserved.set(mixed.turned(tube.axis));
}

#[kernel]
pub(super) fn ghost(
    mut cell: [usize; 2],
    mut ghost: Cell<'_>,
    inside: Fields,
    axis: Axis,
    is_after: bool,
    boundary: Boundary,
) {
    let (layer, cells) = (cell[axis as usize], inside.extents()[axis as usize]);
    cell[axis as usize] = match (boundary, is_after) {
        (Boundary::Wall, false) => GHOSTS - 1 - layer,
        (Boundary::Wall, true) => cells - 1 - layer,
        (Boundary::Periodic, false) => cells - GHOSTS + layer,
        (Boundary::Periodic, true) => layer,
    };
    let mut state = inside.at(cell).turned(axis);
    if let Boundary::Wall = boundary {
        state.0[1] = -state.0[1];
    }
    ghost.set(state.turned(axis));
}

#[kernel]
pub(super) fn primitives(cell: [usize; 2], mut primitive: Cell<'_>, conserved: Fields) {
    primitive.set(conserved.at(cell).to_primitive());
}

/// The speeds of the fastest waves along the two axes, added up.
#[kernel]
pub(super) fn signal_speed(cell: [usize; 2], primitive: Fields) -> f64 {
    let state = primitive.at(cell);
    let [_, u, v, _] = state.0;
    u.abs() + v.abs() + 2.0 * state.sound()
}

/// Takes the time step that the `fastest` signal allows.
#[kernel]
pub(super) fn tick(
    _i: usize,
    time: &mut f64,
    ratio: &mut f64,
    spacing: f64,
    #[result] fastest: f64,
) {
    *ratio = COURANT / fastest;
    *time += *ratio * spacing;
}

/// Van Leer's limiter: the harmonic mean of two differences, or zero at a peak.
#[kernel(helper)]
fn limited(before: f64, after: f64) -> f64 {
    let product = before * after;
    if product > 0.0 {
        2.0 * product / (before + after)
    } else {
        0.0
    }
}

#[kernel]
pub(super) fn slope(cell: [usize; 2], mut slope: Cell<'_>, primitive: Fields, axis: Axis) {
    let here = primitive.at(cell);
    let (before, after) = (
        here - primitive.at(axis.before(cell)),
        primitive.at(axis.after(cell)) - here,
    );
    slope.set(State(array::from_fn(|k| limited(before.0[k], after.0[k]))));
}

#[kernel]
pub(super) fn predict(
    cell: [usize; 2],
    mut predicted: Cell<'_>,
    primitive: Fields,
    slope_x: Fields,
    slope_y: Fields,
    ratio: ViewRef<f64, 0>,
) {
    let state = primitive.at(cell);
    let along = |axis, slope: State| state.turned(axis).decline(slope.turned(axis)).turned(axis);
    let decline = along(Axis::X, slope_x.at(cell)) + along(Axis::Y, slope_y.at(cell));
    predicted.set(state - decline * (0.5 * ratio[[]]));
}

#[kernel]
pub(super) fn flux(
    cell: [usize; 2],
    mut flux: Cell<'_>,
    predicted: Fields,
    slope: Fields,
    axis: Axis,
) {
    let at_face = |cell, side: f64| (predicted.at(cell) + slope.at(cell) * side).turned(axis);
    flux.set(State::flux(at_face(axis.before(cell), 0.5), at_face(cell, -0.5)).turned(axis));
}

#[kernel]
pub(super) fn update(
    cell: [usize; 2],
    mut conserved: Cell<'_>,
    flux_x: Fields,
    flux_y: Fields,
    ratio: ViewRef<f64, 0>,
) {
    let along_x = flux_x.at(Axis::X.after(cell)) - flux_x.at(cell);
    let along_y = flux_y.at(Axis::Y.after(cell)) - flux_y.at(cell);
    conserved.set(conserved.get() - (along_x + along_y) * ratio[[]]);
}

#[kernel]
pub(super) fn contents(cell: [usize; 2], conserved: Fields) -> [f64; 4] {
    conserved.at(cell).0
}

#[kernel]
pub(super) fn error(
    cell: [usize; 2],
    conserved: Fields,
    tube: Tube,
    spacing: f64,
    time: f64,
) -> [f64; 4] {
    let exact = tube.exact((position(cell, tube, spacing) - 0.5) / time);
    (conserved.at(cell).to_primitive().turned(tube.axis) - exact)
        .0
        .map(f64::abs)
}
