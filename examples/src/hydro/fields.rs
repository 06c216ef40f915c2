//! A state for each cell, with a view for each of its four values.

use granum::ViewMut;
use granum::generic::Pass;
use granum::prelude::*;

use super::gas::{Axis, State};

#[derive(Debug)]
pub(super) struct Grid([View<f64, 2>; 4]);

/// Every cell of a grid, to read.
#[derive(Clone, Copy, Views)]
pub(super) struct Fields<'a> {
    mass: ViewRef<'a, f64, 2>,
    x: ViewRef<'a, f64, 2>,
    y: ViewRef<'a, f64, 2>,
    energy: ViewRef<'a, f64, 2>,
}

/// An iteration's own cell of a grid.
#[derive(Views)]
pub(super) struct Cell<'a> {
    mass: &'a mut f64,
    x: &'a mut f64,
    y: &'a mut f64,
    energy: &'a mut f64,
}

#[kernel]
impl Fields<'_> {
    pub(super) fn extents(&self) -> [usize; 2] {
        self.mass.extents()
    }

    pub(super) fn at(&self, cell: [usize; 2]) -> State {
        State([
            self.mass[cell],
            self.x[cell],
            self.y[cell],
            self.energy[cell],
        ])
    }
}

#[kernel]
impl Cell<'_> {
    pub(super) fn get(&self) -> State {
        State([*self.mass, *self.x, *self.y, *self.energy])
    }

    pub(super) fn set(&mut self, state: State) {
        [*self.mass, *self.x, *self.y, *self.energy] = state.0;
    }
}

impl Grid {
    pub(super) fn new(label: &str, side: usize) -> granum::Result<Self> {
        let view = |value| View::new(format!("{label}[{value}]"), [side; 2]);
        Ok(Self([view(0)?, view(1)?, view(2)?, view(3)?]))
    }

    pub(super) fn value(&self, which: usize) -> &View<f64, 2> {
        &self.0[which]
    }

    pub(super) fn fields(&self) -> Fields<'_> {
        let [mass, x, y, energy] = self.0.each_ref().map(View::view);
        Fields { mass, x, y, energy }
    }

    pub(super) fn cells(&mut self) -> impl Pass<[usize; 2], Item = Cell<'_>> {
        let [mass, x, y, energy] = &mut self.0;
        Cell::zip(mass, x, y, energy)
    }

    /// The `ghosts` layers at one end of `axis`, and the cells between those and the other end's.
    pub(super) fn split(
        &mut self,
        axis: Axis,
        ghosts: usize,
        is_after: bool,
    ) -> ([ViewMut<'_, f64, 2>; 4], Fields<'_>) {
        let axis = axis as usize;
        let [a, b, c, d] = self.0.each_mut().map(|view| {
            let cells = view.extents()[axis] - 2 * ghosts;
            let (before, rest) = view.view_mut().split_at(axis, ghosts);
            let (inside, after) = rest.split_at(axis, cells);
            (if is_after { after } else { before }, inside.read_only())
        });
        (
            [a.0, b.0, c.0, d.0],
            Fields {
                mass: a.1,
                x: b.1,
                y: c.1,
                energy: d.1,
            },
        )
    }
}
