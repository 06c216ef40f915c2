//! The workgroup sizes that a hand-written shader can be given.

use granum_tools_api::Shape;

use super::interface::Size;
use crate::backend::gpu::limit::Limit;
use crate::backend::gpu::tiling::halves;
use crate::error::Result;

/// A shader's workgroup sizes, and the invocations that one dispatch needs.
#[derive(Debug)]
pub(super) struct Workgroups<'a> {
    pub(super) sizes: &'a [Size; 3],
    pub(super) extents: [u64; 3],
    pub(super) limits: &'a wgpu::Limits,
}

impl Workgroups<'_> {
    pub(super) fn is_automatic(&self) -> bool {
        self.sizes
            .iter()
            .any(|size| matches!(size, Size::Open { .. }))
    }

    /// The shader's own sizes, or if those cannot cover the extents, the first that can.
    pub(super) fn default_sizes(&self) -> Result<[u32; 3]> {
        let open = self
            .sizes
            .iter()
            .filter(|size| matches!(size, Size::Open { .. }))
            .count();
        let own = self.sizes.each_ref().map(|size| match *size {
            Size::Fixed(size)
            | Size::Open {
                default: Some(size),
                ..
            } => size,
            Size::Open { default: None, .. } => 1 << (8 / open),
        });
        if self.is_legal(own) {
            return Ok(own);
        }
        let too_many = |axis: usize| {
            let (needed, limit) = (
                self.extents[axis].div_ceil(own[axis].max(1).into()),
                self.limits.max_compute_workgroups_per_dimension,
            );
            Limit::GRID.check(needed, limit.into())
        };
        match self.candidates().first() {
            Some(&sizes) => Ok(sizes),
            // If there are not too many workgroups, wgpu says what is wrong with their size.
            None => (0..3).try_for_each(too_many).map(|()| own),
        }
    }

    pub(super) fn is_legal(&self, sizes: [u32; 3]) -> bool {
        let limits = self.limits;
        let longest = [
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_workgroup_size_z,
        ];
        let agrees = |axis: usize| match &self.sizes[axis] {
            &Size::Fixed(size) => sizes[axis] == size,
            Size::Open { key, .. } => self
                .constants(sizes)
                .all(|(other, size)| other != key || size == f64::from(sizes[axis])),
        };
        (0..3).all(|axis| (1..=longest[axis]).contains(&sizes[axis]) && agrees(axis))
            && sizes.iter().product::<u32>() <= limits.max_compute_invocations_per_workgroup
            && self
                .grid(sizes)
                .iter()
                .all(|&length| length <= limits.max_compute_workgroups_per_dimension)
    }

    /// The sizes worth a tuner's trial, which are powers of two.
    fn candidates(&self) -> Vec<[u32; 3]> {
        let [xs, ys, zs] = self.sizes.each_ref().map(|size| match *size {
            Size::Fixed(size) => vec![size],
            Size::Open { .. } => halves(1024).collect(),
        });
        let planes = zs
            .iter()
            .rev()
            .flat_map(|&z| ys.iter().rev().map(move |&y| (y, z)));
        let all = planes.flat_map(|(y, z)| xs.iter().rev().map(move |&x| [x, y, z]));
        all.filter(|&sizes| self.is_legal(sizes) && sizes.iter().product::<u32>() >= 32)
            .collect()
    }

    /// The candidates and `default`, as shapes.
    pub(super) fn offered(&self, default: [u32; 3]) -> Vec<Shape> {
        let others = self
            .candidates()
            .into_iter()
            .filter(|&sizes| sizes != default);
        others
            .chain([default])
            .map(|sizes| self.shape(sizes))
            .collect()
    }

    pub(super) fn grid(&self, sizes: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| {
            self.extents[axis]
                .div_ceil(sizes[axis].max(1).into())
                .try_into()
                .unwrap_or(u32::MAX)
        })
    }

    /// The values of the overrides that give `sizes`.
    pub(super) fn constants(&self, sizes: [u32; 3]) -> impl Iterator<Item = (&str, f64)> {
        self.sizes
            .iter()
            .zip(sizes)
            .filter_map(|(size, value)| match size {
                Size::Fixed(_) => None,
                Size::Open { key, .. } => Some((key.as_str(), value.into())),
            })
    }

    /// `sizes` as tools see them, without the trailing axes that are fixed at 1.
    pub(super) fn shape(&self, sizes: [u32; 3]) -> Shape {
        let last = self
            .sizes
            .iter()
            .rposition(|size| !matches!(size, Size::Fixed(1)));
        Shape::workgroup(&sizes[..=last.unwrap_or(0)], 1)
    }

    /// The inverse of [`Self::shape`].
    pub(super) fn sizes(shape: &Shape) -> Option<[u32; 3]> {
        let [sizes @ .., 1] = shape.values() else {
            return None;
        };
        Some([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
    }
}
