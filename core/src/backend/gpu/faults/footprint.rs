//! Which elements of a buffer a step of the queue touches.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use crate::data::{Layout, Select};

/// Elements of a buffer, by their places in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Footprint {
    /// From the first to the last.
    pub(super) span: Range<u64>,
    /// If some places in the span are left out, a hash that tells which.
    gaps: Option<u64>,
}

impl Footprint {
    pub(crate) const ALL: Self = Self::dense(0..u64::MAX);

    pub(crate) const fn dense(span: Range<u64>) -> Self {
        Self { span, gaps: None }
    }

    /// The elements at some positions along each of the axes, which have these strides.
    pub(crate) fn strided(
        offset: usize,
        axes: impl Iterator<Item = (Range<usize>, isize)> + Clone,
    ) -> Self {
        let (mut first, mut last, mut count) = (offset as i64, offset as i64, 1_i64);
        for (positions, stride) in axes.clone() {
            if positions.is_empty() {
                return Self::dense(0..0);
            }
            let [a, b] = [positions.start, positions.end - 1].map(|at| at as i64 * stride as i64);
            (first, last) = (first + a.min(b), last + a.max(b));
            count = count.saturating_mul(positions.len() as i64);
        }
        // A sum, since neither the order of the axes nor their direction changes the elements.
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let steps = axes.filter(|(positions, _)| positions.len() > 1);
        let hashes =
            steps.map(|(positions, stride)| hasher.hash_one((positions.len(), stride.abs())));
        Self {
            span: first as u64..last as u64 + 1,
            gaps: (count <= last - first).then(|| hashes.fold(0, u64::wrapping_add)),
        }
    }

    /// The items that `select` takes from a view, for the indices with these `extents` below `end`.
    /// Also says whether that is exact. If not, it is the whole view.
    pub(crate) fn of_items(
        view: Layout<'_>,
        select: Select<'_>,
        end: &[usize],
        extents: &[usize],
    ) -> (Self, bool) {
        let indices = |axis: usize| end[axis] - extents[axis]..end[axis];
        let positions = |axis: usize| match select {
            Select::Element => indices(axis),
            Select::Rows(along) if axis != along => indices(axis - usize::from(axis > along)),
            Select::Chunks(len) => {
                let at = |chunk: usize| chunk.saturating_mul(len).min(view.extents[0]);
                at(indices(0).start)..at(end[0])
            }
            _ => 0..view.extents[axis],
        };
        let axes = view.strides.iter().enumerate();
        let axes = axes.map(|(axis, &stride)| (positions(axis), stride));
        let is_exact = matches!(
            select,
            Select::Element | Select::Rows(_) | Select::Chunks(_)
        );
        (Self::strided(view.offset(), axes), is_exact)
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.span.start.max(other.span.start) < self.span.end.min(other.span.end)
    }

    /// What may be left of these elements without the `other` ones.
    pub(super) fn without(self, other: &Self) -> Vec<Self> {
        if self == *other {
            return Vec::new();
        }
        if other.gaps.is_some() || !self.overlaps(other) {
            return vec![self];
        }
        let sides = [
            self.span.start..other.span.start,
            other.span.end..self.span.end,
        ];
        sides
            .into_iter()
            .filter(|side| !side.is_empty())
            .map(Self::dense)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Part of a 6 by 6 array, perhaps transposed or reversed, and the places of its elements.
    fn draw(random: &mut fastrand::Rng) -> (Footprint, BTreeSet<u64>) {
        let mut positions = || {
            let start = random.usize(..3);
            start..[start + 1, 5, 6][random.usize(..3)]
        };
        let (rows, columns) = (positions(), positions());
        let (offset, strides) = [(0, [6, 1]), (0, [1, 6]), (30, [-6, 1])][random.usize(..3)];
        let place = |i: usize, j: usize| offset + i as isize * strides[0] + j as isize * strides[1];
        let places = rows
            .clone()
            .flat_map(|i| columns.clone().map(move |j| place(i, j) as u64));
        let axes = [(rows.clone(), strides[0]), (columns.clone(), strides[1])];
        (
            Footprint::strided(offset as usize, axes.into_iter()),
            places.collect(),
        )
    }

    #[test]
    fn no_element_is_lost_and_a_write_of_the_same_or_of_a_dense_cover_leaves_none() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..20_000 {
            let ((ours, our_places), (theirs, their_places)) =
                (draw(&mut random), draw(&mut random));
            assert!(ours.overlaps(&theirs) || our_places.is_disjoint(&their_places));
            let rest = ours.without(&theirs);
            let is_kept = |place| rest.iter().any(|part| part.span.contains(place));
            assert!(our_places.difference(&their_places).all(is_kept));
            let is_dense = their_places.len() == theirs.span.clone().count();
            if our_places == their_places || is_dense && our_places.is_subset(&their_places) {
                assert_eq!(rest, []);
            }
        }
    }
}
