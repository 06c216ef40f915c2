//! A Gaussian process over the candidates, with an incremental Cholesky factor.
//!
//! A trial's cost is the candidate's own, plus a drift that nearby trials share, plus noise.
//! With `L` the Cholesky factor of the trials' covariance, the model keeps `L⁻¹` times the
//! covariance of the trials with every candidate. Adding a trial and predicting every candidate
//! then each take one pass over trials × candidates. The factor does not depend on the costs, so a
//! trial is added when it is proposed, and its cost may come later or be revised.

use super::landscape::{Landscape, PRIOR};

/// The variance of the drift, over that of the noise.
const DRIFT: f64 = 0.3;
/// How much of the drift is left one trial later.
const PERSISTENCE: f64 = 0.97;

/// What one trial adds to the factor.
#[derive(Debug)]
struct Row {
    /// Its row of `L`, left of the diagonal.
    factor: Vec<f64>,
    diagonal: f64,
    /// Its row of `L⁻¹ K`, where `K` is the covariance of the trials with the candidates.
    weights: Vec<f32>,
    /// Its element of `L⁻¹ 1`, for fitting the mean.
    unit: f64,
}

#[derive(Debug)]
pub(super) struct Model {
    /// The variance of the noise over that of the candidates.
    noise: f64,
    rows: Vec<Row>,
    /// `L⁻¹` times the covariance of the trials with the drift at the next trial.
    drift: Vec<f64>,
    /// The posterior variance of each candidate, where the prior is about 1.
    variances: Vec<f32>,
}

/// The model's posterior, given the costs so far.
#[derive(Debug, Default)]
pub(super) struct Fit {
    /// The expected cost of each candidate.
    pub(super) means: Vec<f32>,
    /// The standard deviation of the candidates' costs.
    pub(super) scale: f64,
}

impl Model {
    pub(super) fn new(landscape: &Landscape, noise: f64) -> Self {
        Self {
            noise,
            rows: Vec::new(),
            drift: Vec::new(),
            variances: vec![PRIOR; landscape.len()],
        }
    }

    pub(super) fn noise(&self) -> f64 {
        self.noise
    }

    /// The posterior standard deviation of `candidate`, in units of [`Fit::scale`].
    pub(super) fn doubt(&self, candidate: usize) -> f64 {
        f64::from(self.variances[candidate].max(0.0).sqrt())
    }

    pub(super) fn push(&mut self, landscape: &Landscape, candidate: usize) {
        let drift = DRIFT * self.noise;
        let factor: Vec<f64> = (self.rows.iter().zip(&self.drift))
            .map(|(row, drift)| f64::from(row.weights[candidate]) + drift)
            .collect();
        let unexplained = f64::from(PRIOR) + drift - dot(&factor, &factor);
        let diagonal = (unexplained.max(0.0) + self.noise).sqrt();

        let mut weights = landscape.covariance(candidate);
        for (row, &factor) in self.rows.iter().zip(&factor) {
            add_scaled(&mut weights, -factor as f32, &row.weights);
        }
        for (weight, variance) in weights.iter_mut().zip(&mut self.variances) {
            *weight /= diagonal as f32;
            *variance -= *weight * *weight;
        }

        let known: f64 = (self.rows.iter().zip(&factor))
            .map(|(row, factor)| row.unit * factor)
            .sum();
        self.drift
            .push((drift - dot(&factor, &self.drift)) / diagonal);
        for drift in &mut self.drift {
            *drift *= PERSISTENCE;
        }
        self.rows.push(Row {
            unit: (1.0 - known) / diagonal,
            factor,
            diagonal,
            weights,
        });
    }

    /// Fits the mean and the scale to `costs`, one for each trial. A trial with no cost is taken
    /// to have turned out as expected.
    pub(super) fn fit(&self, costs: &[Option<f64>]) -> Fit {
        // Centring first makes "as expected" mean a whitened residual of zero.
        let known = costs.iter().flatten().count().max(1) as f64;
        let centre = costs.iter().flatten().sum::<f64>() / known;
        let mut residuals = Vec::with_capacity(costs.len());
        let (mut shift, mut information) = (0.0, f64::EPSILON);
        for (row, cost) in self.rows.iter().zip(costs) {
            let whiten = |cost| (cost - centre - dot(&row.factor, &residuals)) / row.diagonal;
            let residual = cost.map_or(0.0, whiten);
            shift += residual * row.unit;
            information += row.unit * row.unit;
            residuals.push(residual);
        }
        shift /= information;

        let mut means = vec![(centre + shift) as f32; self.variances.len()];
        let mut squares = 0.0;
        for (row, residual) in self.rows.iter().zip(residuals) {
            let residual = residual - shift * row.unit;
            squares += residual * residual;
            add_scaled(&mut means, residual as f32, &row.weights);
        }
        let scale = (squares / known).sqrt();
        Fit { means, scale }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sums: &mut [f32], scale: f32, terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += scale * term;
    }
}
