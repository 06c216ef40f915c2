//! The compressible Euler equations in two dimensions, by finite volumes.
//!
//! The scheme is MUSCL-Hancock with the HLLC flux, as in Toro's *Riemann Solvers and Numerical
//! Methods for Fluid Dynamics*. It is of second order where the flow is smooth.

mod fields;
mod gas;
mod scheme;
mod tube;

use granum::prelude::*;

use self::fields::{Cell, Grid};
pub use self::gas::{Axis, State};
use self::scheme::{Boundary, GHOSTS};
pub use self::tube::Tube;

/// A gas in the unit square, which has walls at the ends of a [`Tube`] and repeats across it.
#[derive(Debug)]
pub struct Solver {
    tube: Tube,
    /// The cells along each side, without the ghosts around them.
    size: usize,
    /// The time so far, and the step over the spacing. They stay with the grids, so nothing waits.
    time: View<f64, 0>,
    ratio: View<f64, 0>,
    conserved: Grid,
    primitive: Grid,
    /// The primitive state half a step on.
    predicted: Grid,
    /// Along each axis, the change across a cell, and the flux through the face before it.
    slopes: [Grid; 2],
    fluxes: [Grid; 2],
}

impl Solver {
    /// The tube at time 0, on `size` × `size` cells. There must be at least 2 × 2.
    pub fn new(tube: Tube, size: usize) -> granum::Result<Self> {
        let grid = |label| Grid::new(label, size + 2 * GHOSTS);
        let mut solver = Self {
            tube,
            size,
            time: View::new("time", [])?,
            ratio: View::new("ratio", [])?,
            conserved: grid("conserved")?,
            primitive: grid("primitive")?,
            predicted: grid("predicted")?,
            slopes: [grid("slope_x")?, grid("slope_y")?],
            fluxes: [grid("flux_x")?, grid("flux_y")?],
        };
        solver.restart()?;
        Ok(solver)
    }

    /// Goes back to time 0.
    pub fn restart(&mut self) -> granum::Result<()> {
        let (inside, spacing) = (self.inside(0), self.spacing());
        let kernel = scheme::start(self.conserved.cells(), self.tube, spacing);
        parallel_for("hydro::start", inside, kernel)?;
        fill("hydro::time", &mut self.time, 0.0)
    }

    /// The time that the steps so far add up to. This waits for them.
    pub fn time(&self) -> granum::Result<f64> {
        self.time.get()
    }

    /// The momentum along the tube, in the cells of the square and the ghosts around it.
    pub fn momentum(&self) -> &View<f64, 2> {
        self.conserved.value(1 + self.tube.axis as usize)
    }

    fn spacing(&self) -> f64 {
        1.0 / self.size as f64
    }

    /// The cells of the square, and this many layers of ghosts.
    fn inside(&self, layers: usize) -> MdRange<2> {
        MdRange::new([GHOSTS - layers; 2], [GHOSTS + self.size + layers; 2])
    }

    /// Advances by one time step.
    pub fn step(&mut self) -> granum::Result<()> {
        self.fill_ghosts()?;
        self.time_step()?;
        self.reconstruct()?;
        self.advance()
    }

    fn fill_ghosts(&mut self) -> granum::Result<()> {
        let _region = region("boundaries");
        let labels = [
            ["hydro::left", "hydro::right"],
            ["hydro::bottom", "hydro::top"],
        ];
        for (axis, labels) in [Axis::X, Axis::Y].into_iter().zip(labels) {
            let boundary = if axis == self.tube.axis {
                Boundary::Wall
            } else {
                Boundary::Periodic
            };
            let mut layer = [self.size + 2 * GHOSTS; 2];
            layer[axis as usize] = GHOSTS;
            for (is_after, label) in [false, true].into_iter().zip(labels) {
                let ([mass, x, y, energy], inside) = self.conserved.split(axis, GHOSTS, is_after);
                let ghosts = Cell::zip(mass, x, y, energy);
                parallel_for(
                    label,
                    layer,
                    scheme::ghost(ghosts, inside, axis, is_after, boundary),
                )?;
            }
        }
        Ok(())
    }

    /// Finds the primitive state, and from that the next time step.
    fn time_step(&mut self) -> granum::Result<()> {
        let _region = region("time step");
        let (all, inside) = (self.inside(GHOSTS), self.inside(0));
        let kernel = scheme::primitives(self.primitive.cells(), self.conserved.fields());
        parallel_for("hydro::primitives", all, kernel)?;
        let spacing = self.spacing();
        let tick = scheme::tick(&mut self.time, &mut self.ratio, spacing);
        let kernel = scheme::signal_speed(self.primitive.fields()).then(tick);
        parallel_reduce("hydro::signal_speed", inside, Max, kernel)
    }

    fn reconstruct(&mut self) -> granum::Result<()> {
        let _region = region("reconstruct");
        let (cells, state, [x, y]) = (self.inside(1), self.primitive.fields(), &mut self.slopes);
        parallel_for(
            "hydro::slope_x",
            cells,
            scheme::slope(x.cells(), state, Axis::X),
        )?;
        parallel_for(
            "hydro::slope_y",
            cells,
            scheme::slope(y.cells(), state, Axis::Y),
        )?;
        let kernel = scheme::predict(
            self.predicted.cells(),
            state,
            x.fields(),
            y.fields(),
            &self.ratio,
        );
        parallel_for("hydro::predict", cells, kernel)
    }

    fn advance(&mut self) -> granum::Result<()> {
        let _region = region("advance");
        for (axis, label) in [(Axis::X, "hydro::flux_x"), (Axis::Y, "hydro::flux_y")] {
            let faces = MdRange::new([GHOSTS; 2], axis.after([GHOSTS + self.size; 2]));
            let (flux, slope) = (&mut self.fluxes[axis as usize], &self.slopes[axis as usize]);
            let kernel = scheme::flux(flux.cells(), self.predicted.fields(), slope.fields(), axis);
            parallel_for(label, faces, kernel)?;
        }
        let (inside, [x, y]) = (self.inside(0), &self.fluxes);
        let kernel = scheme::update(self.conserved.cells(), x.fields(), y.fields(), &self.ratio);
        parallel_for("hydro::update", inside, kernel)
    }

    /// The mass, the two momenta and the energy in the whole square.
    pub fn totals(&self) -> granum::Result<State> {
        let kernel = scheme::contents(self.conserved.fields());
        let totals = parallel_reduce("hydro::totals", self.inside(0), [Sum; 4], kernel)?;
        Ok(State(totals) * self.spacing().powi(2))
    }

    /// The mean distance of each primitive value from the exact one. That holds until
    /// [`Tube::UNDISTURBED`], and needs a step to have been taken.
    pub fn errors(&self) -> granum::Result<State> {
        let kernel = scheme::error(
            self.conserved.fields(),
            self.tube,
            self.spacing(),
            self.time()?,
        );
        let totals = parallel_reduce("hydro::error", self.inside(0), [Sum; 4], kernel)?;
        Ok(State(totals) * self.spacing().powi(2))
    }
}
