//! Soft spheres in a periodic box. Each step sorts them into cells by counting, copies the halo of
//! the cell grid, and sums short-range forces, which are checked against a sum over all pairs.

use std::{array, mem};

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use granum::Distinct;
use granum::prelude::*;
use granum_examples::data::Generator;

/// Moves soft spheres in a periodic box.
#[derive(Parser)]
struct Args {
    /// The cells along each side of the box. A cell is as wide as the reach of the force.
    #[arg(long, default_value_t = 24, value_parser = value_parser!(u16).range(3..=500))]
    size: u16,
    /// The time steps.
    #[arg(long, default_value_t = 50)]
    steps: u32,
}

const PARTICLES_IN_CELL: usize = 4;
const TIME_STEP: f32 = 0.01;

/// The sorted particles of one cell.
#[derive(Clone, Copy, Value)]
struct Span {
    start: u32,
    len: u32,
}

/// The cell along one axis. Rounding can put a position on the far wall.
#[kernel(helper)]
fn cell_along(position: f32, side: usize) -> usize {
    (position as usize).min(side - 1)
}

#[kernel]
fn clear(_cell: usize, count: &mut u32) {
    *count = 0;
}

/// Finds a particle's cell, and takes the next slot in it.
#[kernel]
fn count(
    _i: usize,
    cell: &mut u32,
    slot: &mut u32,
    position: Row<f32>,
    counts: ViewRef<Atomic<u32>, 1>,
    side: usize,
) {
    let mut found = 0;
    for axis in 0..3 {
        found = found * side + cell_along(position[axis], side);
    }
    *cell = found as u32;
    *slot = counts[found].fetch_add(1);
}

#[kernel]
fn place(_i: usize, slot: &mut u32, cell: &u32, starts: ViewRef<u32, 1>) {
    *slot += starts[*cell as usize];
}

#[kernel]
fn invert(i: usize, origin: &mut u32) {
    *origin = i as u32;
}

#[kernel]
fn gather(_i: usize, mut sorted: RowMut<f32>, origin: &u32, unsorted: ViewRef<f32, 2>) {
    for axis in 0..3 {
        sorted[axis] = unsorted[[*origin as usize, axis]];
    }
}

#[kernel]
fn span(_cell: [usize; 3], span: &mut Span, start: &u32, len: &u32) {
    *span = Span {
        start: *start,
        len: *len,
    };
}

#[kernel]
fn copy(_cell: [usize; 3], halo: &mut Span, inside: &Span) {
    *halo = *inside;
}

/// Sums the repulsion of the particles in a cell and its 26 neighbours.
#[kernel]
fn repel(
    _i: usize,
    mut force: RowMut<f32>,
    mine: Row<f32>,
    positions: ViewRef<f32, 2>,
    spans: ViewRef<Span, 3>,
    side: usize,
) {
    let width = side as f32;
    let (x, y, z) = (
        cell_along(mine[0], side),
        cell_along(mine[1], side),
        cell_along(mine[2], side),
    );
    let mut sum = [0.0_f32; 3];
    for neighbour in 0..27 {
        let span = spans[[x + neighbour / 9, y + neighbour / 3 % 3, z + neighbour % 3]];
        for other in span.start..span.start + span.len {
            let mut gap = [0.0_f32; 3];
            for axis in 0..3 {
                let straight = mine[axis] - positions[[other as usize, axis]];
                gap[axis] = straight - width * (straight / width).round_ties_even();
            }
            let overlap = (1.0 - gap[0] * gap[0] - gap[1] * gap[1] - gap[2] * gap[2]).max(0.0);
            for axis in 0..3 {
                sum[axis] += overlap * gap[axis];
            }
        }
    }
    for axis in 0..3 {
        force[axis] = sum[axis];
    }
}

#[kernel]
fn advance(_index: [usize; 2], position: &mut f32, velocity: &mut f32, force: &f32, width: f32) {
    *velocity += TIME_STEP * *force;
    *position = (*position + TIME_STEP * *velocity).rem_euclid(width);
}

#[kernel]
fn momentum(_i: usize, velocity: Row<f32>) -> [f32; 3] {
    [velocity[0], velocity[1], velocity[2]]
}

struct System {
    side: usize,
    positions: View<f32, 2>,
    velocities: View<f32, 2>,
    /// Also the spare array of the sort.
    forces: View<f32, 2>,
    cells: View<u32, 1>,
    slots: View<u32, 1>,
    origins: View<u32, 1>,
    counts: View<u32, 1>,
    starts: View<u32, 1>,
    counted: View<u32, 0>,
    /// The cells, inside a halo that repeats the opposite faces.
    spans: View<Span, 3>,
}

impl System {
    fn new(side: usize) -> Result<Self> {
        let (cells, n) = (side.pow(3), PARTICLES_IN_CELL * side.pow(3));
        let mut generator = Generator::new(1);
        let scattered: [_; 3] = array::from_fn(|_| generator.floats(n, 0.0..side as f32));
        Ok(Self {
            side,
            positions: View::from_fn("positions", [n, 3], |[i, axis]| scattered[axis][i])?,
            velocities: View::new("velocities", [n, 3])?,
            forces: View::new("forces", [n, 3])?,
            cells: View::new("cells", [n])?,
            slots: View::new("slots", [n])?,
            origins: View::new("origins", [n])?,
            counts: View::new("counts", [cells])?,
            starts: View::new("starts", [cells])?,
            counted: View::new("counted", [])?,
            spans: View::new("spans", [side + 2; 3])?,
        })
    }

    fn sort(&mut self) -> Result<()> {
        let _region = region("sort");
        let (n, cells) = (self.cells.len(), self.counts.len());
        parallel_for("particles::clear", cells, clear(&mut self.counts))?;
        let (rows, counts) = (
            self.positions.view().rows(1),
            self.counts.view_mut().atomic(),
        );
        let kernel = count(&mut self.cells, &mut self.slots, rows, counts, self.side);
        parallel_for("particles::count", n, kernel)?;
        let scan = Scan::exclusive(&mut self.starts, &self.counts).then(store(&mut self.counted));
        parallel_scan("particles::starts", cells, Sum, scan)?;
        parallel_for(
            "particles::place",
            n,
            place(&mut self.slots, &self.cells, &self.starts),
        )?;
        let origins = self.origins.view_mut().scatter(Distinct::new(&self.slots)?);
        parallel_for("particles::invert", n, invert(origins))?;
        for unsorted in [&mut self.positions, &mut self.velocities] {
            let kernel = gather(self.forces.view_mut().rows(1), &self.origins, &*unsorted);
            parallel_for("particles::gather", n, kernel)?;
            mem::swap(unsorted, &mut self.forces);
        }
        Ok(())
    }

    fn fill_grid(&mut self) -> Result<()> {
        let _region = region("grid");
        let (side, cube) = (self.side, [self.side; 3]);
        let inside = (0..3).fold(self.spans.view_mut(), |grid, axis| {
            grid.slice(axis, 1..=side)
        });
        let (starts, counts) = (
            self.starts.view().reshape(cube),
            self.counts.view().reshape(cube),
        );
        parallel_for("particles::spans", cube, span(inside, starts, counts))?;
        // One axis after another, so that edges and corners are copied with the later faces.
        for axis in 0..3 {
            let (low, rest) = self.spans.view_mut().split_at(axis, 1);
            let (inside, high) = rest.split_at(axis, side);
            for (halo, opposite) in [(low, side - 1), (high, 0)] {
                let face = inside.view().slice(axis, opposite..=opposite);
                parallel_for("particles::halo", halo.extents(), copy(halo, face))?;
            }
        }
        Ok(())
    }

    fn find_forces(&mut self) -> Result<()> {
        self.sort()?;
        self.fill_grid()?;
        let (forces, rows) = (
            self.forces.view_mut().rows(1),
            self.positions.view().rows(1),
        );
        let kernel = repel(forces, rows, &self.positions, &self.spans, self.side);
        Ok(parallel_for(
            "particles::forces",
            self.cells.len().dynamic(),
            kernel,
        )?)
    }

    fn step(&mut self) -> Result<()> {
        let _region = region("step");
        self.find_forces()?;
        let (shape, width) = (self.forces.extents(), self.side as f32);
        let kernel = advance(
            &mut self.positions,
            &mut self.velocities,
            &self.forces,
            width,
        );
        Ok(parallel_for("particles::advance", shape, kernel)?)
    }

    /// Compares some of the forces with sums over all pairs, and the momentum with zero.
    fn check(&mut self) -> Result<()> {
        let _region = region("check");
        self.find_forces()?;
        let (n, width) = (self.cells.len(), self.side as f64);
        ensure!(self.counted.get()? as usize == n, "the sort lost particles");
        let (positions, forces) = (self.positions.mirror()?, self.forces.mirror()?);
        for i in (0..n).step_by(n.div_ceil(200)) {
            let mut expected = [0.0; 3];
            for other in 0..n {
                let gap = [0, 1, 2].map(|axis| {
                    let straight = f64::from(positions[[i, axis]] - positions[[other, axis]]);
                    (straight + 1.5 * width) % width - 0.5 * width
                });
                let overlap = (1.0 - gap.iter().map(|gap| gap * gap).sum::<f64>()).max(0.0);
                expected = array::from_fn(|axis| expected[axis] + overlap * gap[axis]);
            }
            let found = [0, 1, 2].map(|axis| f64::from(forces[[i, axis]]));
            let is_right = (0..3).all(|axis| (found[axis] - expected[axis]).abs() < 1e-3);
            ensure!(is_right, "particle {i} feels {found:?}, not {expected:?}");
        }
        let rows = self.velocities.view().rows(1);
        let total = parallel_reduce("particles::momentum", n, [Sum; 3], momentum(rows))?;
        let is_kept = total.iter().all(|total| total.abs() < 1e-5 * n as f32);
        ensure!(is_kept, "the momentum has drifted to {total:?}");
        Ok(())
    }
}

fn main() -> Result<()> {
    let Args { size, steps } = Args::parse();
    let mut system = System::new(size.into())?;
    (0..steps).try_for_each(|_| system.step())?;
    system.check()?;
    let n = system.cells.len();
    println!("particles: {n} in {size}³ cells, {steps} steps, forces and momentum right");
    Ok(())
}
