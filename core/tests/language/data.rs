//! Arrays, tuples, structs, references and patterns.

use granum::{Value, kernel};

#[derive(Clone, Copy, Debug, Value)]
struct Mixed {
    flag: bool,
    wide: f64,
    count: usize,
    inner: [Pair<i32>; 2],
    nothing: Nothing,
}

#[derive(Clone, Copy, Debug, Value)]
struct Pair<T>(T, T);

#[derive(Clone, Copy, Debug, Value)]
struct Nothing;

impl Mixed {
    const START: Self = Self {
        flag: true,
        wide: 0.1,
        count: 7,
        inner: [Pair(1, -2), Pair(3, -4)],
        nothing: Nothing,
    };
}

agree! {
    fn structs(flag: bool, wide: f64, a: i32, k: usize) -> [Mixed; 3] {
        let mut first = Mixed { wide, flag, ..Mixed::START };
        let second = Mixed { count: k, inner: [Pair(a, 0); 2], ..first };
        first.inner[k % 2].1 = a;
        first.count += second.count;
        [first, second, Mixed::ZERO]
    }
}

agree! {
    fn arrays(a: [usize; 4], k: usize) -> ([[usize; 3]; 2], usize, [usize; 4]) {
        let mut grid = [[0; 3]; 2];
        for i in 0..a.len() {
            grid[i % 2][a[i] % 3] += a[(i + k) % 4];
        }
        let (mut sum, mut copy) = (0, a);
        for x in a { sum += x; }
        for x in &grid[1] { sum += x; }
        for x in &mut copy { *x += sum; }
        (grid, sum, copy)
    }
}

agree! {
    fn patterns(a: [i32; 3], b: u32) -> (i32, i32, u32, i32, Pair<i32>) {
        let ([mut x, _, mut z], (Pair(y, _), &c)) = (a, (Pair(a[1], 0), &b));
        (x, z) = (z, x);
        let mut mixed = Mixed::START;
        let Mixed { inner: [first, _], .. } = &mut mixed;
        first.0 = y;
        (x, z, c, y, mixed.inner[0])
    }
}

agree! {
    fn references_see_the_place_and_copies_do_not(a: [usize; 3], k: usize) -> ([usize; 3], usize, usize) {
        let (mut a, mut k) = (a, k % 3);
        let copy = a[k];
        let chosen = &mut a[k];
        k = (k + 1) % 3;
        *chosen += 10;
        let [low, _, high] = &mut a;
        order(low, high);
        (a, copy, total(&a) + k)
    }
}

#[kernel(helper)]
fn order(low: &mut usize, high: &mut usize) {
    if *low > *high {
        (*low, *high) = (*high, *low);
    }
}

#[kernel(helper)]
fn total(a: &[usize; 3]) -> usize {
    let first = &a[0];
    first + a[1].max(a[2])
}
