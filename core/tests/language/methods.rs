//! `#[kernel]` on an `impl` and on a trait.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Sub};

use granum::Number;
use granum::prelude::*;

use crate::both_sides::gpu;

#[derive(Clone, Copy, Debug, Default, PartialEq, Value)]
struct Pair<T> {
    x: T,
    y: T,
}

#[kernel]
impl<T: Number> Pair<T> {
    const UNIT: Self = Self {
        x: T::ONE,
        y: T::ZERO,
    };

    fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    fn dot(self, other: Self) -> T {
        self.x * other.x + self.y * other.y
    }

    /// It has the name of a number's method.
    fn abs(&self) -> T {
        self.dot(*self)
    }

    fn sum(&self) -> T {
        self.x + self.y
    }

    fn flip(&mut self) -> &mut Self {
        std::mem::swap(&mut self.x, &mut self.y);
        self
    }

    fn map<U>(self, change: impl Fn(T) -> U) -> Pair<U>
    where
        U: Value,
    {
        Pair {
            x: change(self.x),
            y: change(self.y),
        }
    }
}

#[kernel]
impl<T: Number> Add for Pair<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

#[kernel]
impl<T: Number> Mul<T> for Pair<T> {
    type Output = Self;

    fn mul(mut self, factor: T) -> Self {
        self.x = self.x * factor;
        Self {
            y: self.y * factor,
            ..self
        }
    }
}

#[kernel]
impl Mul<Pair<i32>> for i32 {
    type Output = Pair<i32>;

    fn mul(self, pair: Pair<i32>) -> Pair<i32> {
        pair * (self + 1)
    }
}

#[kernel]
impl Sub<&Pair<i32>> for &Pair<i32> {
    type Output = i32;

    fn sub(self, other: &Pair<i32>) -> i32 {
        self.x - other.y
    }
}

#[kernel]
impl Neg for Pair<i32> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(|part| -part)
    }
}

#[kernel]
impl<T: Number> AddAssign for Pair<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[kernel]
impl From<[i16; 2]> for Pair<i32> {
    fn from([x, y]: [i16; 2]) -> Self {
        Self::new(i32::from(x) / 8, i32::from(y) / 8)
    }
}

#[kernel]
impl From<Pair<i32>> for i32 {
    fn from(pair: Pair<i32>) -> Self {
        pair.x ^ pair.y
    }
}

#[kernel]
impl std::iter::Sum for Pair<i32> {
    fn sum<I: Iterator<Item = Self>>(pairs: I) -> Self {
        pairs.fold(Self::default(), |total, pair| total + pair)
    }
}

agree! {
    fn methods_take_self_in_every_way(a: [i16; 2], b: [i16; 2]) -> (Pair<i32>, [i32; 5]) {
        let (mut a, b): (_, Pair<i32>) = (Pair::from(a), b.into());
        let (borrowed, before) = (&&b, a.flip().flip().flip().x);
        let halves = b.map(|part| part as f32 * 0.5);
        (a, [before, borrowed.abs(), Pair::dot(a, Pair::UNIT), b.sum(), halves.sum() as i32])
    }
}

agree! {
    fn operators_are_chosen_by_both_types(a: [i16; 2], b: [i16; 2]) -> ([Pair<i32>; 4], [i32; 2], [bool; 2]) {
        let (a, b) = (Pair::from(a), Pair::from(b));
        let mut all = [a + b * 2, 3 * a, -b, [a, b, a].into_iter().sum()];
        all[1] += b;
        let (left, right) = (&a, &b);
        (all, [left - right, i32::from(a)], [a == b, left != &Pair { y: b.y, ..a }])
    }
}

/// Compares by its last digit.
#[derive(Clone, Copy, Debug, Value)]
struct Digits([u32; 2]);

#[kernel]
impl PartialEq for Digits {
    fn eq(&self, other: &Self) -> bool {
        self[1] % 10 == other[1] % 10
    }
}

#[kernel]
impl PartialOrd for Digits {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self[0] != 0).then(|| (self[1] % 10).cmp(&(other[1] % 10)))
    }
}

#[kernel]
impl Index<usize> for Digits {
    type Output = u32;

    fn index(&self, place: usize) -> &u32 {
        match place {
            0 => &self.0[1],
            _ => &self.0[0],
        }
    }
}

#[kernel]
impl IndexMut<usize> for Digits {
    fn index_mut(&mut self, place: usize) -> &mut u32 {
        &mut self.0[1 - place]
    }
}

agree! {
    fn comparisons_and_indices_can_be_written(a: [u32; 2], b: [u32; 2], k: usize) -> (Digits, [bool; 6]) {
        let (mut a, b) = (Digits(a), Digits(b));
        a[k % 2] ^= b[k / 2 % 2];
        (a, [a == b, a != b, a < b, a <= b, a > b, a >= b])
    }
}

/// This trait has no attribute.
trait Shape {
    const SIDES: u32;

    fn unit() -> Self;
    fn area(&self) -> u32;
    fn grow(&mut self, by: u32);
}

#[kernel]
trait Solid: Shape {
    fn height(&self) -> u32 {
        2
    }

    fn volume(&self) -> u32 {
        self.area() * self.height() + Self::SIDES
    }
}

#[derive(Clone, Copy, Value)]
struct Square(u32);

#[kernel]
impl Shape for Square {
    const SIDES: u32 = 4;

    fn unit() -> Self {
        Self(1)
    }

    fn area(&self) -> u32 {
        self.0 * self.0
    }

    fn grow(&mut self, by: u32) {
        self.0 += by;
    }
}

#[kernel]
impl<T: Number + From<u32> + Into<u32>> Shape for Pair<T> {
    const SIDES: u32 = 2;

    fn unit() -> Self {
        Self::UNIT
    }

    fn area(&self) -> u32 {
        self.abs().into()
    }

    fn grow(&mut self, by: u32) {
        self.y = self.y + T::from(by);
    }
}

#[kernel]
impl Solid for Square {}

#[kernel]
impl Solid for Pair<u32> {
    fn height(&self) -> u32 {
        self.x + 4
    }
}

#[kernel(helper)]
fn grown<S: Solid>(by: u32) -> u32 {
    let mut shape = S::unit();
    shape.grow(by);
    shape.volume() + measure(&shape)
}

#[kernel(helper)]
fn measure(shape: &impl Shape) -> u32 {
    shape.area()
}

#[kernel(helper)]
fn doubled<V: Copy + Add<Output = V> + Mul<i32, Output = V>>(value: V) -> V {
    value + value * 1
}

agree! {
    fn generic_code_reaches_each_impl(by: u8) -> ([u32; 3], Pair<i32>, i32) {
        let (by, signed) = (u32::from(by), i32::from(by));
        let volumes = [grown::<Square>(by), grown::<Pair<u32>>(by), Square(by).volume()];
        (volumes, doubled(Pair::new(signed, 1)), doubled(signed))
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn an_impl_without_the_attribute_is_refused_by_name() {
    #[derive(Clone, Copy, Value)]
    struct Close(f32);

    impl PartialEq for Close {
        fn eq(&self, other: &Self) -> bool {
            (self.0 - other.0).abs() < 1e-6
        }
    }

    trait Norm {
        fn abs(self) -> u32;
    }

    impl Norm for i32 {
        fn abs(self) -> u32 {
            (self * self) as u32
        }
    }

    #[kernel]
    fn same(_: usize, a: Close) -> u32 {
        u32::from(a == Close(1.0))
    }

    #[kernel]
    fn norm<T: Value + Norm>(_: usize, a: T) -> u32 {
        a.abs()
    }

    let error = parallel_reduce("", 1.on(gpu()), Sum, same(Close(1.0))).unwrap_err();
    assert!(error.to_string().contains("field by field"), "{error}");
    let error = parallel_reduce("", 1.on(gpu()), Sum, norm(3_i32)).unwrap_err();
    assert!(error.to_string().contains("`abs` of `i32`"), "{error}");
}

trait Measure {
    fn len(&self) -> u32;
}

#[kernel]
impl Digits {
    fn len(&self) -> u32 {
        2
    }
}

#[kernel]
impl Measure for Digits {
    fn len(&self) -> u32 {
        self.0[0]
    }
}

#[kernel]
impl Measure for [u32; 11] {
    fn len(&self) -> u32 {
        self[0]
    }
}

agree! {
    fn a_call_reaches_the_method_that_rust_means(a: [u32; 2], b: [u32; 2]) -> ([u32; 3], [bool; 2]) {
        let (long, a, b) = ([a[1]; 11], Digits(a), Digits(b));
        let lens = [a.len(), <Digits as Measure>::len(&a), <[u32; 11] as Measure>::len(&long)];
        (lens, [[a, Digits([1, 0])].contains(&b), [(0, true), (1, false)].contains(&(a[0], true))])
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_method_that_a_standard_one_would_stand_in_for_is_refused() {
    #[derive(Clone, Copy, Value)]
    struct Angle(u32);

    impl PartialEq for Angle {
        fn eq(&self, other: &Self) -> bool {
            self.0 % 360 == other.0 % 360
        }
    }

    #[kernel]
    fn same<T: Value + PartialEq>(_: usize, a: T) -> u32 {
        u32::from(a == a)
    }

    #[kernel]
    fn hidden(_: usize, a: [u32; 11]) -> u32 {
        a.len()
    }

    let errors = [
        parallel_reduce("", 1.on(gpu()), Sum, same(Some(Digits([0; 2])))),
        parallel_reduce("", 1.on(gpu()), Sum, same((1_u8, [Angle(0); 2]))),
    ];
    for error in errors.map(Result::unwrap_err) {
        assert!(error.to_string().contains("field by field"), "{error}");
    }
    let error = parallel_reduce("", 1.on(gpu()), Sum, hidden([0; 11])).unwrap_err();
    assert!(error.to_string().contains("slices both have"), "{error}");
}
