//! Enums, patterns, `Option` and labelled jumps.

use std::cmp::Ordering;

use fastrand::Rng;
use granum::prelude::*;

use crate::both_sides::{Sample, on_both, samples, view_of};

#[derive(Clone, Copy, Debug, PartialEq, Value)]
enum Axis {
    X = -2,
    Y,
    Up = 40,
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
enum Cell<T> {
    Empty,
    Solid(T),
    Fluid { depth: u8, speed: [i32; 2] },
    Wall(Axis, T),
}

impl Sample for Axis {
    fn sample(rng: &mut Rng) -> Self {
        [Self::X, Self::Y, Self::Up][rng.usize(..3)]
    }
}

impl<T: Sample> Sample for Cell<T> {
    fn sample(rng: &mut Rng) -> Self {
        let (depth, speed, value) = (u8::sample(rng), Sample::sample(rng), T::sample(rng));
        let wall = Self::Wall(Axis::sample(rng), value);
        [
            Self::Empty,
            Self::Solid(value),
            Self::Fluid { depth, speed },
            wall,
        ][rng.usize(..4)]
    }
}

impl<T: Sample> Sample for Option<T> {
    fn sample(rng: &mut Rng) -> Self {
        rng.bool().then(|| T::sample(rng))
    }
}

const LIMIT: u64 = 1000;

agree! {
    fn a_match_takes_the_first_arm_that_fits(cell: Cell<u64>) -> (u64, Cell<u64>) {
        use Cell::*;
        match cell {
            Empty => (0, Solid(7)),
            Solid(0 | 2) => (1, Empty),
            Solid(small @ ..LIMIT) | Wall(Axis::X, small) if small % 2 == 1 => (small, Wall(Axis::Up, small)),
            Solid(LIMIT..=u64::MAX) => (2, cell),
            Fluid { depth: depth @ (1..=9 | b'a'..), speed: [-1, other] | [other, -1] } => (depth.into(), Solid(other as u64)),
            Fluid { speed: [.., last], .. } if last < 0 => (3, Fluid { depth: 1, speed: [last; 2] }),
            Wall(axis, ..) => (axis as u64, Empty),
            _ => (4, Empty),
        }
    }
}

agree! {
    fn numbers_and_tuples_are_matched(a: i32, b: bool, x: f32, k: usize) -> [i32; 3] {
        let first = match (a, b) {
            (i32::MIN..=-2, true) => 1,
            (-1 | 1, _) => 2,
            (_, false) if k > 5 => 3,
            _ => 4,
        };
        let second = match x {
            0.5 => 1,
            -3.0..1.0 => 2,
            _ => 3,
        };
        let third = match (k % 3).cmp(&1) {
            Ordering::Less => return [first; 3],
            order => order as i32,
        };
        [first, second, third]
    }
}

agree! {
    fn a_pattern_can_borrow_and_change_its_value(cell: Cell<i32>, other: Cell<i32>, axis: Axis) -> (Cell<i32>, [bool; 4], i8) {
        let mut cell = cell;
        if let Cell::Solid(value) | Cell::Wall(_, value) = &other && *value > 0 && let Cell::Solid(own) = &mut cell {
            *own ^= value;
        } else if let Cell::Fluid { ref mut depth, .. } = cell {
            *depth /= 2;
        }
        match &mut cell {
            Cell::Solid(value) | Cell::Wall(Axis::Y, value) => *value /= 3,
            _ => {}
        }
        let tests = [cell == other, axis != Axis::Up, matches!(cell, Cell::Wall(own, _) if own == axis), matches!(axis, Axis::X | Axis::Y)];
        (cell, tests, axis as i8)
    }
}

#[kernel(helper)]
fn difference(a: Option<u32>, b: Option<u32>) -> Option<u32> {
    let Some(first) = a else { return b };
    Some(first.checked_sub(b?)? / 2)
}

agree! {
    fn options_have_their_methods(a: Option<u32>, b: Option<u32>, c: u32) -> ([Option<u32>; 11], [u32; 5], [bool; 4], Option<(u32, u32)>) {
        let (mut kept, mut other) = (a, b);
        let options = [
            difference(a, b), a.map(|a| a / 2), a.and_then(|a| a.checked_add(c)), a.and(b), a.or(b),
            a.or_else(|| (c > 9).then_some(c)), a.xor(b), a.filter(|&a| a > c), Some(a).flatten(),
            kept.take().or(kept), other.replace(c).xor(other),
        ];
        let values = [a.unwrap_or(c), a.unwrap_or_default(), a.unwrap_or_else(|| c.rotate_left(3)), a.map_or(c, u32::count_ones), a.map_or_else(|| 1, |a| a ^ c)];
        (options, values, [a.is_some(), a.is_none(), a.is_some_and(|a| a > c), a.is_none_or(|a| a == 1)], a.zip(b))
    }
}

agree! {
    fn labels_leave_several_loops(grid: [[u8; 3]; 4], wanted: u8) -> (u32, usize, u32) {
        let mut total = 0;
        'rows: for row in grid {
            let mut k = 0;
            while k < 3 {
                for bit in 0..2 {
                    match row[k] >> bit & 7 {
                        0 => continue 'rows,
                        1 if total > 20 => break 'rows,
                        2 => break,
                        _ => total += u32::from(row[k]),
                    }
                }
                k += 1;
            }
            total += 1000;
        }
        let place = 'search: {
            for k in 0..12 {
                if grid[k / 3][k % 3] == wanted {
                    break 'search k;
                }
            }
            99
        };
        let mut steps = u32::from(wanted);
        let last = 'outer: loop {
            loop {
                steps += 3;
                if steps % 7 == 0 {
                    break 'outer steps;
                } else if steps % 2 == 0 {
                    continue 'outer;
                }
            }
        };
        (total, place, last)
    }
}

agree! {
    #[allow(clippy::needless_late_init)]
    fn a_variable_can_get_its_value_later(a: u32, b: u32) -> (u32, u32, u32) {
        let (low, high);
        if a < b {
            (low, high) = (a, b);
        } else {
            [high, _, low] = [a, 0, b];
        }
        let (mut rest, mut halvings) = (Some(high), 0);
        while let Some(value) = rest && value > low {
            (rest, halvings) = ((value > 4).then_some(value / 2), halvings + 1);
        }
        (low, high, halvings)
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn enums_are_arguments_elements_and_totals() {
    struct LastSolid;

    #[kernel]
    impl Reducer<Option<i16>> for LastSolid {
        fn identity(&self) -> Option<i16> {
            None
        }

        fn join(&self, left: Option<i16>, right: Option<i16>) -> Option<i16> {
            right.or(left)
        }
    }

    #[kernel]
    fn replace(_: usize, cell: &mut Cell<i16>, filler: Cell<i16>) -> Option<i16> {
        match *cell {
            Cell::Solid(value) => return Some(value),
            Cell::Empty => *cell = filler,
            _ => {}
        }
        None
    }

    let (cells, filler) = (samples::<Cell<i16>>(500), Cell::Wall(Axis::Y, -7));
    let (last, after) = on_both(|backend| {
        let mut view = view_of(backend, &cells);
        let last = parallel_reduce("", 500, LastSolid, replace(&mut view, filler));
        (last.unwrap(), view.to_vec().unwrap())
    });
    let solid = |cell: &Cell<i16>| {
        if let Cell::Solid(value) = *cell {
            Some(value)
        } else {
            None
        }
    };
    assert_eq!(last, cells.iter().rev().find_map(solid));
    let filled = cells
        .iter()
        .map(|&cell| if cell == Cell::Empty { filler } else { cell });
    assert_eq!(after, Vec::from_iter(filled));
}
