//! A kernel's shapes as a tuning problem.

use granum_tools_api::{Offer, Shape};

use super::problem::{self, Point, Problem, Round};

#[derive(Debug)]
pub(super) struct Shapes<'a>(pub(super) &'a Offer<'a>);

impl Shapes<'_> {
    /// The shape at `point`, legal or not, if its values fit one.
    pub(super) fn shape(&self, point: &[f64]) -> Option<Shape> {
        let mut values = [0; Shape::MAX_LEN];
        for (value, &coordinate) in values.iter_mut().zip(point) {
            *value = u32::try_from(coordinate as i64).ok()?;
        }
        Some(Shape::new(
            self.0.default.kind(),
            values.get(..point.len())?,
        ))
    }
}

impl Problem for Shapes<'_> {
    fn is_legal(&self, point: &[f64]) -> bool {
        self.shape(point)
            .is_some_and(|shape| self.0.is_legal(&shape))
    }

    fn candidates(&self, round: Round<'_>) -> Vec<Point> {
        let legal = self.0.legal().into_iter().filter(|s| self.0.is_legal(s));
        problem::from_list(legal.map(point).collect(), round)
    }
}

pub(super) fn point(shape: Shape) -> Point {
    shape.values().iter().copied().map(f64::from).collect()
}
