//! Conjugate gradients on a sparse matrix. The solver's scalars stay with its vectors, so on a
//! GPU nothing waits until the residual is read.

use granum::Result;
use granum::prelude::*;

/// The rows that one team multiplies.
const ROWS: usize = 256;

/// A square matrix in compressed sparse rows.
#[derive(Debug)]
pub struct Matrix {
    /// Where each row starts in the other two, and where the last one ends.
    starts: View<u32, 1>,
    columns: View<u32, 1>,
    values: View<f64, 1>,
}

/// The columns and values of one row of the 7-point Laplacian of a cube with fixed walls. A row
/// has 4 to 7 of them.
pub fn laplacian_row(side: usize, row: usize) -> impl Iterator<Item = (usize, f64)> {
    let strides = [side * side, side, 1];
    let position = move |stride: usize| row / stride % side;
    let below = strides
        .into_iter()
        .filter(move |&stride| position(stride) > 0);
    let above = strides
        .into_iter()
        .rev()
        .filter(move |&stride| position(stride) + 1 < side);
    below
        .map(move |stride| (row - stride, -1.0))
        .chain([(row, 6.0)])
        .chain(above.map(move |stride| (row + stride, -1.0)))
}

impl Matrix {
    /// The matrix whose row `i` is `row(i)`, as columns and values.
    ///
    /// # Panics
    ///
    /// If it has 2^32 entries or more.
    pub fn from_rows<I: Iterator<Item = (usize, f64)>>(
        rows: usize,
        row: impl Fn(usize) -> I,
    ) -> Result<Self> {
        let narrow = |n: usize| u32::try_from(n).expect("the matrix has under 2^32 entries");
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for i in 0..rows {
            entries.extend(row(i));
            starts.push(narrow(entries.len()));
        }
        Ok(Self {
            starts: View::from_fn("cg::starts", [rows + 1], |[i]| starts[i])?,
            columns: View::from_fn("cg::columns", [entries.len()], |[at]| narrow(entries[at].0))?,
            values: View::from_fn("cg::values", [entries.len()], |[at]| entries[at].1)?,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The teams that [`product`](Self::product) needs.
    pub fn teams(&self) -> Teams {
        Teams::new(self.rows().div_ceil(ROWS))
    }

    /// A kernel that sets `q` to this matrix times `p`, and whose sum is `p · q`.
    pub fn product<'a>(
        &'a self,
        q: &'a mut View<f64, 1>,
        p: &'a View<f64, 1>,
    ) -> impl granum::generic::Returns<Index = Team, Value = f64, Reach = granum::generic::Anywhere>
    {
        product(
            q.view_mut().chunks(ROWS),
            &self.starts,
            &self.columns,
            &self.values,
            p,
        )
    }
}

/// Members share a team's rows, and lanes share a row's entries.
#[kernel]
fn product(
    team: Team,
    mut q: RowMut<f64>,
    starts: ViewRef<u32, 1>,
    columns: ViewRef<u32, 1>,
    values: ViewRef<f64, 1>,
    p: ViewRef<f64, 1>,
) -> f64 {
    let (first, rows) = (team.league_rank() * ROWS, q.len());
    let last = first + rows;
    let (begins, ends) = (
        starts.slice(0, first..last),
        starts.slice(0, first + 1..last + 1),
    );
    team.threads(rows)
        .for_each((&mut q, begins, ends), |_, (q, begin, end)| {
            let entries = team.vector(*begin as usize..*end as usize);
            *q = entries.reduce(Sum, (values, columns), |_, (value, column)| {
                *value * p[*column as usize]
            });
        });
    team.threads(rows)
        .reduce(Sum, (q, p.slice(0, first..last)), |_, (q, p)| *p * *q)
}

#[kernel]
fn start(_i: usize, x: &mut f64, r: &mut f64, p: &mut f64, b: &f64) -> f64 {
    (*x, *r, *p) = (0.0, *b, *b);
    *b * *b
}

/// `a / b`, or 0 once the residual has vanished, so that further steps change nothing.
#[kernel(helper)]
fn ratio(a: f64, b: f64) -> f64 {
    if b == 0.0 { 0.0 } else { a / b }
}

#[kernel]
fn step_length(_i: usize, alpha: &mut f64, rr: &f64, #[result] pq: f64) {
    *alpha = ratio(*rr, pq);
}

#[kernel]
fn update(_i: usize, x: &mut f64, r: &mut f64, p: &f64, q: &f64, alpha: ViewRef<f64, 0>) -> f64 {
    let alpha = alpha[[]];
    *x += alpha * *p;
    let residual = *r - alpha * *q;
    *r = residual;
    residual * residual
}

#[kernel]
fn momentum(_i: usize, beta: &mut f64, rr: &mut f64, #[result] next_rr: f64) {
    *beta = ratio(next_rr, *rr);
    *rr = next_rr;
}

#[kernel]
fn direction(_i: usize, p: &mut f64, r: &f64, beta: ViewRef<f64, 0>) {
    *p = *r + beta[[]] * *p;
}

/// The vectors and scalars of a solve.
#[derive(Debug)]
pub struct Solver {
    /// The solution.
    pub x: View<f64, 1>,
    r: View<f64, 1>,
    p: View<f64, 1>,
    q: View<f64, 1>,
    alpha: View<f64, 0>,
    beta: View<f64, 0>,
    rr: View<f64, 0>,
}

impl Solver {
    /// Room for `n` unknowns.
    pub fn new(n: usize) -> Result<Self> {
        Ok(Self {
            x: View::new("cg::x", [n])?,
            r: View::new("cg::r", [n])?,
            p: View::new("cg::p", [n])?,
            q: View::new("cg::q", [n])?,
            alpha: View::new("cg::alpha", [])?,
            beta: View::new("cg::beta", [])?,
            rr: View::new("cg::rr", [])?,
        })
    }

    /// Solves `a x = b` from zero, until `|r| <= 1e-8 |b|` or `a.rows()` steps have passed, and
    /// returns the steps taken. It reads the residual after every `batch` steps.
    pub fn solve(&mut self, a: &Matrix, b: &View<f64, 1>, batch: usize) -> Result<usize> {
        let _region = region("cg::solve");
        let start = start(&mut self.x, &mut self.r, &mut self.p, b);
        parallel_reduce("cg::start", b.len(), Sum, start.then(store(&mut self.rr)))?;
        let mut rr = self.rr.get()?;
        let (enough, mut steps) = (1e-16 * rr, 0);
        while rr > enough && steps < a.rows() {
            (0..batch).try_for_each(|_| self.step(a))?;
            steps += batch;
            rr = self.rr.get()?;
        }
        Ok(steps)
    }

    fn step(&mut self, a: &Matrix) -> Result<()> {
        let Self {
            x,
            r,
            p,
            q,
            alpha,
            beta,
            rr,
        } = self;
        let (n, entries) = (a.rows(), a.values.len());

        let label = "cg::product"
            .with_bytes(12 * entries + 20 * n)
            .with_operations(2 * entries + 2 * n);
        let kernel = a.product(q, p).then(step_length(&mut *alpha, &*rr));
        parallel_reduce(label, a.teams(), Sum, kernel)?;

        let label = "cg::update".with_bytes(48 * n).with_operations(6 * n);
        let kernel = update(x, &mut *r, &*p, &*q, &*alpha).then(momentum(&mut *beta, rr));
        parallel_reduce(label, n, Sum, kernel)?;

        let label = "cg::direction".with_bytes(24 * n).with_operations(2 * n);
        parallel_for(label, n, direction(p, &*r, &*beta))
    }
}

/// Unknown `i` of the solution of [`poisson`].
pub fn exact(i: usize) -> f64 {
    1.0 + (i % 7) as f64 / 8.0
}

/// The Laplacian of a cube, and the right-hand side whose solution is [`exact`].
pub fn poisson(side: usize) -> Result<(Matrix, View<f64, 1>)> {
    let (n, row) = (side.pow(3), |i| laplacian_row(side, i));
    let b = View::from_fn("cg::b", [n], |[i]| {
        row(i).map(|(column, value)| value * exact(column)).sum()
    })?;
    Ok((Matrix::from_rows(n, row)?, b))
}
