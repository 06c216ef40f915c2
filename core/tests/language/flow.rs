//! Branches, loops, early returns and helpers.

use granum::{Number, kernel};

agree! {
    fn branches(a: i32, b: i32) -> (i32, (u32, bool)) {
        let sign = if a < b { -1 } else if a > b { 1 } else { 0 };
        let mut pair = (0, false);
        if sign != 0 {
            pair = if a % 2 == 0 { (1, true) } else { (2, false) };
        }
        (sign, pair)
    }
}

agree! {
    fn short_circuits_skip_their_right_side(a: u32, k: usize) -> (bool, bool) {
        let table = [1, 2, 3];
        (a != 0 && 100 / a > 3, k >= 3 || table[k] == 2)
    }
}

agree! {
    fn operands_are_evaluated_from_left_to_right(a: usize) -> (usize, [usize; 2], usize) {
        let mut x = a;
        let sum = x + { x += 5; x } * 2;
        let pair = [x, bump(&mut x)];
        let x = { let x = x + 1; x * 2 } + x;
        (sum, pair, x)
    }
}

agree! {
    fn ranges(a: i32, b: i32, k: usize) -> [i32; 8] {
        let (a, b, k) = (a % 12, b % 12, k % 5 + 1);
        let mut hashes = [0; 8];
        for i in a..b { mix(&mut hashes[0], i); }
        for i in a..=b { mix(&mut hashes[1], i); }
        for i in (a..b).rev() { mix(&mut hashes[2], i); }
        for i in (a..b).step_by(k) { mix(&mut hashes[3], i); }
        for i in (a..=b).rev().step_by(k) { mix(&mut hashes[4], i); }
        for i in (a..b).step_by(k).step_by(2).rev() { mix(&mut hashes[5], i); }
        for i in i32::MAX - 3..=i32::MAX { mix(&mut hashes[6], i); }
        let range = a..b;
        hashes[7] = range.start + range.end * range.len() as i32 + range.is_empty() as i32;
        hashes
    }
}

agree! {
    fn loops_break_and_continue(n: usize) -> (usize, usize, usize) {
        let (mut x, mut steps) = (n % 200 + 1, 0);
        while x != 1 {
            x = if x.is_multiple_of(2) { x / 2 } else { 3 * x + 1 };
            steps += 1;
        }
        let mut sum = 0;
        for i in 0..20 {
            if i % 3 == n % 3 { continue; }
            for j in (0..=i).rev() {
                if j % 4 == 1 { continue; }
                if j + n % 7 < 9 { break; }
                sum += j;
            }
        }
        let mut root = 0;
        loop {
            if root * root >= n { break; }
            root += 1;
        }
        (steps, sum, root)
    }
}

agree! {
    fn returns_leave_every_loop_of_their_own_function(n: usize) -> (usize, usize) {
        let mut total = 0;
        for k in 0..4 {
            let (i, j) = factors(n % 60 + k);
            if i == 3 { continue; }
            let step = if j == 5 { return (total, 0) } else { i * 10 + j };
            total += step;
        }
        (total, first_square_above(n))
    }
}

agree! {
    fn helpers_are_generic_and_nest(a: usize, b: i32) -> (usize, i32, f32, [usize; 3]) {
        (square(a), maths::fourth(b % 100), square::<f32>(1.5), powers(a % 20))
    }
}

macro_rules! long_sum {
    ($($term:tt)*) => {
        agree! {
            fn an_expression_may_be_long(a: usize) -> usize {
                a $(+ $term + a + a + a + a + a + a + a + a + a)*
            }
        }
    };
}

long_sum!(1 2 3 4 5 6 7 8 9 10 11 12);

#[kernel(helper)]
fn bump(x: &mut usize) -> usize {
    *x += 1;
    *x
}

#[kernel(helper)]
fn mix(hash: &mut i32, value: i32) {
    *hash = hash.wrapping_mul(31).wrapping_add(value) ^ 1;
}

#[kernel(helper)]
fn factors(n: usize) -> (usize, usize) {
    for i in 2..8 {
        let mut j = i;
        while j < 9 {
            if i * j == n {
                return (i, j);
            }
            j += 1;
        }
    }
    (1, n)
}

#[kernel(helper)]
fn first_square_above(n: usize) -> usize {
    let mut root = 0;
    loop {
        if square(root) > n {
            return square(root);
        }
        root += 1;
    }
}

#[kernel(helper)]
fn square<T: Number>(x: T) -> T {
    x * x
}

#[kernel(helper)]
fn powers<const N: usize>(x: usize) -> [usize; N] {
    let mut all = [1; N];
    for k in 1..N {
        all[k] = all[k - 1] * x;
    }
    all
}

mod maths {
    use super::square as second;

    #[granum::kernel(helper)]
    pub(super) fn fourth(x: i32) -> i32 {
        second(super::square(x))
    }
}
