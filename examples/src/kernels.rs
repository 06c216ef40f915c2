//! Small, well-known kernels.

use granum::Number;
use granum::prelude::*;

/// `a = b + scale * c`.
#[kernel]
pub fn triad<T: Number>(_i: usize, a: &mut T, b: &T, c: &T, scale: T) {
    *a = *b + scale * *c;
}

/// One term of a dot product.
#[kernel]
pub fn dot<T: Number>(_i: usize, x: &T, y: &T) -> T {
    *x * *y
}

/// One element of a transposed matrix.
#[kernel]
pub fn transpose<T: Value>([i, j]: [usize; 2], to: &mut T, from: ViewRef<T, 2>) {
    *to = from[[j, i]];
}

/// A 7-point average, for the inside of a cube.
#[kernel]
pub fn smooth([i, j, k]: [usize; 3], next: &mut f64, u: ViewRef<f64, 3>) {
    let around = u[[i - 1, j, k]]
        + u[[i + 1, j, k]]
        + u[[i, j - 1, k]]
        + u[[i, j + 1, k]]
        + u[[i, j, k - 1]]
        + u[[i, j, k + 1]];
    *next = 0.4 * u[[i, j, k]] + 0.1 * around;
}
