//! Solves the heat equation on a square that MPI ranks share by rows, and checks the result.
//!
//! It needs the feature `mpi`; see `docs/mpi.md`.

use std::f64::consts::PI;
use std::mem;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use granum::prelude::*;
use mpi::collective::SystemOperation;
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

/// Solves the 2-D heat equation by explicit steps, with a band of rows on each MPI rank.
#[derive(Parser)]
struct Args {
    /// The points along each side, walls included.
    #[arg(long, default_value_t = 2048, value_parser = value_parser!(u16).range(3..))]
    size: u16,
    /// The time steps.
    #[arg(long, default_value_t = 500)]
    steps: u32,
    /// Give the last rank this many times the rows of the others, to see an imbalance.
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(1..))]
    skew: u8,
}

/// The time step over the square of the spacing. The scheme is stable up to 0.25.
const RATE: f64 = 0.2;
/// The field is one standing wave, with these half-waves along each axis.
const HALF_WAVES: [f64; 2] = [3.0, 2.0];

#[kernel]
fn relax([i, j]: [usize; 2], next: &mut f32, u: ViewRef<f32, 2>, rate: f32) {
    let neighbours = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    *next = (1.0 - 4.0 * rate) * u[[i, j]] + rate * neighbours;
}

#[kernel]
fn squared_error(_index: [usize; 2], found: &f32, exact: &f32) -> f32 {
    (*found - *exact) * (*found - *exact)
}

/// One rank's rows of the grid. Its views have one more on each side: a halo, or a wall.
struct Band {
    world: SimpleCommunicator,
    n: usize,
    /// The row of the grid that is row 0 of a view.
    top: usize,
    rows: usize,
}

impl Band {
    fn new(world: SimpleCommunicator, n: usize, skew: usize) -> Result<Self> {
        let (rank, ranks) = (world.rank() as usize, world.size() as usize);
        let parts = ranks - 1 + skew;
        ensure!(n - 2 >= parts, "--size must be at least {}", parts + 2);
        let top = |rank| (n - 2) * if rank == ranks { parts } else { rank } / parts;
        let (top, rows) = (top(rank), top(rank + 1) - top(rank));
        Ok(Self {
            world,
            n,
            top,
            rows,
        })
    }

    /// The scheme's exact solution: each step scales a standing wave by the same factor.
    fn exact(&self, label: &str, steps: u32) -> granum::Result<View<f32, 2>> {
        let [down, across] = HALF_WAVES.map(|count| count * PI / (self.n - 1) as f64);
        let factor = 1.0 - 2.0 * RATE * (2.0 - down.cos() - across.cos());
        let (top, height) = (self.top, factor.powf(steps.into()));
        View::from_fn(label, [self.rows + 2, self.n], |[i, j]| {
            (height * (down * (top + i) as f64).sin() * (across * j as f64).sin()) as f32
        })
    }

    /// Trades edge rows with both neighbours, through the host, so that it serves a GPU too.
    fn exchange_halos(&self, u: &mut View<f32, 2>) -> granum::Result<()> {
        let _region = region("halo");
        let rank = self.world.rank();
        let mut sides = [(rank - 1, 1, 0), (rank + 1, self.rows, self.rows + 1)];
        // Even ranks start below and odd ranks above, so that pairs meet at once.
        sides.rotate_left(usize::from(rank % 2 == 0));
        for (neighbour, edge, halo) in sides {
            if (0..self.world.size()).contains(&neighbour) {
                let outgoing = u.view().slice(0, edge..=edge).to_vec()?;
                let mut incoming = vec![0.0_f32; self.n];
                let neighbour = self.world.process_at_rank(neighbour);
                send_receive_into(&outgoing, &neighbour, &mut incoming, &neighbour);
                let row = incoming.as_slice().into_view().reshape([1, self.n]);
                deep_copy(u.view_mut().slice(0, halo..=halo), row)?;
            }
        }
        Ok(())
    }
}

fn solve(world: SimpleCommunicator, args: &Args) -> Result<()> {
    let (n, steps) = (usize::from(args.size), args.steps);
    let band = Band::new(world, n, args.skew.into())?;
    let inside = MdRange::new([1, 1], [band.rows + 1, n - 1]);

    let setup = region("setup");
    let mut u = band.exact("u", 0)?;
    let mut next = View::new("next", u.extents())?;
    drop(setup);

    let solve = region("solve");
    for _ in 0..steps {
        let label = "heat::step".with_bytes(8 * band.rows * (n - 2));
        parallel_for(label, inside, relax(&mut next, &u, RATE as f32))?;
        mem::swap(&mut u, &mut next);
        band.exchange_halos(&mut u)?;
    }
    drop(solve);

    let _check = region("check");
    let exact = band.exact("exact", steps)?;
    let own = parallel_reduce("heat::error", inside, Sum, squared_error(&u, &exact))?;
    let mut squares = 0.0_f32;
    (band.world).all_reduce_into(&own, &mut squares, SystemOperation::sum());
    let error = squares.sqrt() / (n - 2) as f32;
    let rounding = f32::EPSILON * (steps as f32 + 1.0);
    ensure!(
        error <= rounding,
        "the field is {error:.1e} from the exact one, above {rounding:.1e}"
    );
    if band.world.rank() == 0 {
        let ranks = band.world.size();
        println!("heat-mpi: {n} × {n} points, {steps} steps, {ranks} ranks, error {error:.1e}");
    }
    Ok(())
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)
        .context("MPI was started already")?;
    if let Err(error) = solve(universe.world(), &args) {
        // The other ranks may be waiting for this one, so the whole job must end.
        eprintln!("heat-mpi: {error:#}");
        universe.world().abort(1);
    }
    Ok(())
}
