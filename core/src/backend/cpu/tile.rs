//! The CPU's default tile.

use granum_tools_api::Shape;

use crate::data::index::MAX_RANK;

/// The tiles that share out evenly among many threads, and the fewest items that are worth one.
const TILES: usize = 256;
const FEWEST_ITEMS: usize = 256;

/// The items in a tile's two innermost axes, of which a 3-D stencil keeps several sets.
const PLANE: usize = 8192;

/// The least power of two that is at least `len`, capped at 2^31 so that a shape can hold it.
#[inline]
pub(super) fn power_above(len: usize) -> usize {
    len.min(1 << 31).next_power_of_two()
}

/// The items in a box whose sides are rounded up to powers of two.
pub(super) fn volume(sides: impl IntoIterator<Item = usize>) -> usize {
    sides
        .into_iter()
        .map(power_above)
        .fold(1, usize::saturating_mul)
}

#[inline]
pub(super) fn narrow(len: usize) -> u32 {
    len.try_into().unwrap_or(u32::MAX)
}

/// A tile that keeps rows long, and has planes that fit in cache. If the range `is_shared`, it also
/// leaves enough tiles for every thread to get nearly the same rows in each kernel.
#[inline]
pub(super) fn default_tile(
    extents: &[usize],
    fixed: [usize; MAX_RANK],
    column_major: bool,
    is_shared: bool,
) -> Shape {
    let rank = extents.len();
    let axis_at = |depth| {
        if column_major {
            depth
        } else {
            rank - 1 - depth
        }
    };
    let all = volume(extents.iter().copied());
    let items = (all / TILES).max((all / 32).min(4096)).clamp(1, 1 << 18);
    let (mut tile, mut taken) = ([0; MAX_RANK], 1_usize);
    for depth in 0..rank {
        let axis = axis_at(depth);
        let is_plane = depth == 1 && rank > 2;
        let room = if is_plane { items.min(PLANE) } else { items };
        let side = match fixed[axis] {
            0 => power_above(extents[axis]).min((room >> power_above(taken).ilog2()).max(1)),
            fixed => fixed,
        };
        tile[axis] = narrow(side);
        taken = taken.saturating_mul(side);
    }
    if is_shared {
        let product = |sides: &mut dyn Iterator<Item = usize>| sides.fold(1, usize::saturating_mul);
        let wanted = (product(&mut extents.iter().copied()) / TILES).max(FEWEST_ITEMS);
        let mut held = product(&mut (0..rank).map(|axis| extents[axis].min(tile[axis] as usize)));
        for axis in (1..rank)
            .rev()
            .map(axis_at)
            .filter(|&axis| fixed[axis] == 0)
        {
            while tile[axis] > 1 && held / 2 >= wanted {
                (tile[axis], held) = (tile[axis] / 2, held / 2);
            }
        }
    }
    Shape::tile(&tile[..rank])
}
