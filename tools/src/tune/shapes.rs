//! A kernel's shapes as a tuning problem. A point has a shape's values, and then every knob.

use granum_tools_api::{Knob, Offer, Shape};

use super::parameter::{Parameter, UNSET};
use super::problem::{self, Point, Problem, Round};

#[derive(Debug)]
pub(super) struct Shapes<'a>(pub(super) &'a Offer<'a>);

impl Shapes<'_> {
    pub(super) fn parameters(&self) -> Vec<Parameter> {
        let values = self.0.default.names().map(Parameter::integer);
        (values.chain(Knob::ALL.iter().copied().map(Parameter::knob))).collect()
    }

    /// The shape at `point`, legal or not, if its values fit one.
    pub(super) fn shape(&self, point: &[f64]) -> Option<Shape> {
        let (sizes, knobs) = point.split_at_checked(self.0.default.values().len())?;
        let mut values = [0; Shape::MAX_LEN];
        for (value, &coordinate) in values.iter_mut().zip(sizes) {
            *value = u32::try_from(coordinate as i64).ok()?;
        }
        let shape = Shape::new(self.0.default.kind(), &values[..sizes.len()]);
        let mut set = Knob::ALL.iter().zip(knobs).filter(|it| *it.1 != UNSET);
        set.try_fold(shape, |shape, (&knob, &value)| {
            Some(shape.with_knob(knob, u16::try_from(value as i64).ok()?))
        })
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
    let knobs = Knob::ALL
        .iter()
        .map(|&knob| shape.knob(knob).map_or(UNSET, f64::from));
    (shape.values().iter().copied().map(f64::from).chain(knobs)).collect()
}
