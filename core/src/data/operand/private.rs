//! Values that the members of a team keep from one phase to the next.

use std::cell::Cell;
use std::marker::PhantomData;

use super::IntoOperand;
use crate::data::{IntoView, Value, ViewMut, ViewRef, index};

/// One value for each index of a phase, from [`Team::private`](crate::Team::private).
///
/// A phase zips `&private` or `&mut private`, and no index can reach another's value. That lets a
/// GPU keep them in registers.
#[derive(Debug)]
pub struct Private<T, const R: usize = 1> {
    values: Vec<T>,
    shape: [usize; R],
    /// Keeps a phase's closure from capturing it.
    unshared: PhantomData<Cell<()>>,
}

impl<T: Value, const R: usize> Private<T, R> {
    #[inline(always)]
    pub(crate) fn new(shape: [usize; R], value: T) -> Self {
        Self {
            values: vec![value; index::count(&shape).unwrap_or(usize::MAX)],
            shape,
            unshared: PhantomData,
        }
    }
}

impl<'a, T, const R: usize> IntoOperand for &'a Private<T, R> {
    seal!();

    type Operand = ViewRef<'a, T, R>;

    #[inline(always)]
    fn into_operand(self) -> Self::Operand {
        self.values.into_view().reshape(self.shape)
    }
}

impl<'a, T, const R: usize> IntoOperand for &'a mut Private<T, R> {
    seal!();

    type Operand = ViewMut<'a, T, R>;

    #[inline(always)]
    fn into_operand(self) -> Self::Operand {
        (&mut self.values).into_view().reshape(self.shape)
    }
}
