//! Matrix products: those of the `matmul` example, and the blocked one in hand-written WGSL.

use anyhow::Result;
use granum::gpu::Wgsl;
use granum::prelude::*;
use granum_examples::matmul::{Method, factors, is_product, multiply};

/// The side of the matrices: a quarter of the other works', in whole tiles of 64.
fn side(side: usize) -> usize {
    (side / 4).max(1).next_multiple_of(64)
}

/// Two factors and their product.
pub(super) struct Matrices {
    factors: [View<f32, 2>; 2],
    product: View<f32, 2>,
}

impl Matrices {
    pub(super) fn new(whole: usize) -> Result<Self> {
        Ok(Self {
            factors: factors(side(whole))?,
            product: View::new("product", [side(whole); 2])?,
        })
    }

    /// With no `method`, it runs the WGSL.
    pub(super) fn multiply(&mut self, method: Option<Method>) -> granum::Result<()> {
        static BY_HAND: Wgsl = Wgsl::new(include_str!("matmul.wgsl"));
        let Self {
            factors: [a, b],
            product,
        } = self;
        if let Some(method) = method {
            return multiply(method, product, a, b);
        }
        let [side, _] = product.extents();
        let shader = BY_HAND
            .bind()
            .write(0, product)
            .read(1, a)
            .read(2, b)
            .values(side as u32);
        shader.dispatch("bench::matmul_wgsl", [side / 4; 2])
    }

    pub(super) fn is_right(&self) -> Result<bool> {
        Ok(is_product(&self.product)?)
    }

    /// The last element. It then spoils the product, so that the next method must make all of it.
    pub(super) fn result(&mut self) -> Result<f64> {
        let last = self.product.len() - 1;
        let result = self
            .product
            .view()
            .reshape([last + 1])
            .slice(0, last..)
            .to_vec()?[0];
        fill("bench::clear", &mut self.product, f32::NAN)?;
        Ok(result.into())
    }
}
