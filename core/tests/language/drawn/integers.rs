//! Every operation on every integer type gives Rust's result. Only a `usize` or an `isize` that
//! leaves 32 bits may give an error instead.

use fastrand::Rng;
use granum::__private::{Expr, Fact, Type};
use granum::Value;

use super::{Body, Draw, leak, on_gpu};
use crate::both_sides::gpu;

const STATEMENTS: usize = 40;
const INPUTS: usize = 24;

/// Two of each type. A result is the first of its type.
type Numbers = (
    [i32; 2],
    [u32; 2],
    [i64; 2],
    [u64; 2],
    [isize; 2],
    [usize; 2],
    [bool; 2],
);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    I32,
    U32,
    I64,
    U64,
    Isize,
    Usize,
    Bool,
}

use Kind::{Bool, I32, I64, Isize, U32, U64, Usize};

const INTEGERS: [Kind; 8] = [I32, U32, I64, U64, Isize, Usize, Isize, Usize];

/// Evaluates `$body` with `$T` as the integer type of `$kind`.
macro_rules! as_type {
    ($kind:expr, $T:ident => $body:expr) => {
        as_type!($kind, $T, $body, I32 i32, U32 u32, I64 i64, U64 u64, Isize isize, Usize usize)
    };
    ($kind:expr, $T:ident, $body:expr, $($name:ident $ty:ty),*) => {
        match $kind {
            $($name => { type $T = $ty; $body })*
            Bool => unreachable!("it is no integer"),
        }
    };
}

impl Kind {
    fn is_signed(self) -> bool {
        matches!(self, I32 | I64 | Isize)
    }

    fn is_index(self) -> bool {
        matches!(self, Isize | Usize)
    }

    fn unsigned(self) -> Self {
        [U32, U32, U64, U64, Usize, Usize][self as usize]
    }

    fn field(self) -> &'static str {
        ["0", "1", "2", "3", "4", "5", "6"][self as usize]
    }

    fn get(self, numbers: &Numbers, at: usize) -> i128 {
        let (a, b, c, d, e, f, g) = numbers;
        [
            a[at].into(),
            b[at].into(),
            c[at].into(),
            d[at].into(),
            e[at] as i128,
            f[at] as i128,
            g[at].into(),
        ][self as usize]
    }

    /// Whether the manual promises that a GPU computes with this value.
    fn holds(self, value: i128) -> bool {
        match self {
            Usize => value < u32::MAX.into(),
            Isize => i128::from(i32::MIN) < value && value < i32::MAX.into(),
            _ => true,
        }
    }

    /// A value at an edge of 16, 32 or 64 bits, or a small one, or any that a view can hold.
    fn draw(self, rng: &mut Rng) -> i128 {
        loop {
            let edge =
                [0, 0, 0, 1 << 5, 1 << 6, 1 << 16, 1 << 31, 1 << 32, 1 << 63][rng.usize(..9)];
            let size = match rng.u8(..4) {
                0 => (rng.u64(..) >> rng.u32(..64)).into(),
                _ => edge + rng.i128(-2..=2),
            };
            let value =
                as_type!(self, T => (if rng.u8(..4) == 0 { -size } else { size }) as T as i128);
            if self.holds(value) || as_type!(self, T => [T::MIN, T::MAX].contains(&(value as T))) {
                return value;
            }
        }
    }
}

#[derive(Debug)]
enum Node {
    Input(Kind, usize),
    Constant(Kind, i128),
    /// An operation on its first operand's type, with the type of its result.
    Apply(Kind, &'static str, Vec<Node>),
    Cast(Kind, Box<Node>),
    /// A cast to `f64`, or to `f32`, and from that to an integer.
    Rounded(Kind, bool, Box<Node>),
}

const ANY_UNARY: &str = "! wrapping_neg";
const ANY_BINARY: &str = "+ - * / % & | ^ min max div_euclid rem_euclid saturating_add \
    saturating_sub wrapping_add wrapping_sub wrapping_mul";

fn one_of(rng: &mut Rng, names: &'static str) -> &'static str {
    rng.choice(Vec::from_iter(names.split_whitespace()))
        .unwrap()
}

impl Node {
    fn draw(rng: &mut Rng, kind: Kind, depth: u32) -> Self {
        if depth == 0 && kind != Bool {
            return match rng.u8(..5) {
                0 => Self::Constant(kind, kind.draw(rng)),
                _ => Self::Input(kind, rng.usize(..2)),
            };
        }
        let other = rng.choice(INTEGERS).unwrap();
        let (name, operands) = match (kind, rng.u8(..20)) {
            (Bool, 0..3) if !other.is_signed() => ("is_multiple_of", vec![other; 2]),
            (Bool, _) => (one_of(rng, "== != < <= > >="), vec![other; 2]),
            (_, 0..5) => return Self::Cast(kind, Self::below(rng, other, depth).into()),
            (_, 5) => return Self::Cast(kind, Self::below(rng, Bool, depth).into()),
            (_, 6) => {
                return Self::Rounded(kind, rng.bool(), Self::below(rng, other, depth).into());
            }
            (_, 7) => (one_of(rng, ANY_UNARY), vec![kind]),
            (_, 8 | 9) => (one_of(rng, "<< >>"), vec![kind, other]),
            (_, 10) if rng.bool() => ("pow", vec![kind, U32]),
            (_, 10) => ("clamp", vec![kind; 3]),
            (_, 11) if kind.is_signed() => (one_of(rng, "- abs signum"), vec![kind]),
            (_, 11) => ("div_ceil", vec![kind; 2]),
            (_, 12) if other.unsigned() == kind => ("abs_diff", vec![other; 2]),
            (_, 13) if other.is_signed() && other.unsigned() == kind => {
                ("unsigned_abs", vec![other])
            }
            (_, 14) if !kind.is_index() => {
                (one_of(rng, "rotate_left rotate_right"), vec![kind, U32])
            }
            (U32, 15 | 16) if !other.is_index() => (
                one_of(rng, "count_ones leading_zeros trailing_zeros"),
                vec![other],
            ),
            _ => (one_of(rng, ANY_BINARY), vec![kind; 2]),
        };
        let operands = operands
            .into_iter()
            .map(|kind| Self::below(rng, kind, depth));
        Self::Apply(kind, name, operands.collect())
    }

    fn below(rng: &mut Rng, kind: Kind, depth: u32) -> Self {
        let depth = rng.u32(..depth.max(1));
        Self::draw(rng, kind, depth)
    }

    fn kind(&self) -> Kind {
        let (Self::Input(kind, _)
        | Self::Constant(kind, _)
        | Self::Apply(kind, ..)
        | Self::Cast(kind, _)
        | Self::Rounded(kind, ..)) = self;
        *kind
    }

    /// What a release build computes, or `None` where it panics. Clears `held` if the GPU need not.
    fn value(&self, input: &Numbers, held: &mut bool) -> Option<i128> {
        let kind = self.kind();
        let value = match self {
            Self::Input(_, at) => kind.get(input, *at),
            Self::Constant(_, value) => *value,
            Self::Cast(_, from) => as_type!(kind, T => from.value(input, held)? as T as i128),
            Self::Rounded(_, true, from) => {
                as_type!(kind, T => from.value(input, held)? as f64 as T as i128)
            }
            Self::Rounded(_, false, from) => {
                as_type!(kind, T => from.value(input, held)? as f32 as T as i128)
            }
            Self::Apply(_, name, operands) => {
                let values = operands.iter().map(|operand| operand.value(input, held));
                let values: Vec<_> = values.collect::<Option<_>>()?;
                let value = apply(operands[0].kind(), name, &values)?;
                // Bits that left 64 have left 32 as well.
                *held &= !(kind.is_index()
                    && ["<<", "pow"].contains(name)
                    && value == 0
                    && values[0] != 0);
                value
            }
        };
        *held &= kind.holds(value);
        Some(value)
    }

    fn tree(&self, body: &mut Body) -> Expr {
        let cast = |from: Expr, to: Type, body: &mut Body| {
            Expr::Cast(leak(from), body.fact(Fact::Type(to)))
        };
        match *self {
            Self::Input(kind, at) => item("input", kind, at, body),
            Self::Constant(kind, value) => as_type!(kind, T => body.constant(value as T)),
            Self::Apply(_, name, ref operands) => Expr::Apply(
                name,
                body.standard(),
                Vec::from_iter(operands.iter().map(|node| node.tree(body))).leak(),
            ),
            Self::Cast(kind, ref from) => cast(from.tree(body), as_type!(kind, T => T::TYPE), body),
            Self::Rounded(kind, double, ref from) => {
                let float = cast(
                    from.tree(body),
                    if double { f64::TYPE } else { f32::TYPE },
                    body,
                );
                cast(float, as_type!(kind, T => T::TYPE), body)
            }
        }
    }
}

fn item(numbers: &'static str, kind: Kind, at: usize, body: &mut Body) -> Expr {
    let field = Expr::Field(leak(Expr::Deref(leak(Expr::Local(numbers)))), kind.field());
    Expr::Index(leak(field), body.standard(), leak(body.constant(at)))
}

/// One operation, by the standard library.
fn apply(kind: Kind, name: &str, operands: &[i128]) -> Option<i128> {
    let [x, y, z] = [0, 1, 2].map(|k| operands.get(k).copied().unwrap_or(0));
    as_type!(kind, T => {
        let (a, b, c, n) = (x as T, y as T, z as T, y as u32);
        let same = match name {
            "!" => !a,
            "-" | "wrapping_neg" if operands.len() == 1 => a.wrapping_neg(),
            "+" | "wrapping_add" => a.wrapping_add(b),
            "-" | "wrapping_sub" => a.wrapping_sub(b),
            "*" | "wrapping_mul" => a.wrapping_mul(b),
            "/" => a.checked_div(b)?,
            "%" => a.checked_rem(b)?,
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "<<" => a.wrapping_shl(n),
            ">>" => a.wrapping_shr(n),
            "abs" => x.unsigned_abs() as T,
            "clamp" => (b <= c).then(|| a.clamp(b, c))?,
            "div_ceil" => (b != 0).then(|| (x as u128).div_ceil(y as u128) as T)?,
            "div_euclid" => a.checked_div_euclid(b)?,
            "max" => a.max(b),
            "min" => a.min(b),
            "pow" => a.wrapping_pow(n),
            "rem_euclid" => a.checked_rem_euclid(b)?,
            "rotate_left" => a.rotate_left(n),
            "rotate_right" => a.rotate_right(n),
            "saturating_add" => a.saturating_add(b),
            "saturating_sub" => a.saturating_sub(b),
            "signum" => x.signum() as T,
            _ => return Some(match name {
                "==" => (a == b).into(),
                "!=" => (a != b).into(),
                "<" => (a < b).into(),
                "<=" => (a <= b).into(),
                ">" => (a > b).into(),
                ">=" => (a >= b).into(),
                "abs_diff" => a.abs_diff(b) as i128,
                "count_ones" => a.count_ones().into(),
                "is_multiple_of" => (x as u128).is_multiple_of(y as u128).into(),
                "leading_zeros" => a.leading_zeros().into(),
                "trailing_zeros" => a.trailing_zeros().into(),
                "unsigned_abs" => x.abs(),
                _ => unreachable!("{name} has no reference"),
            }),
        };
        Some(same as i128)
    })
}

struct Integers;

fn expressions(seed: u64) -> Vec<Node> {
    let rng = &mut Rng::with_seed(seed);
    let draw = |_| {
        let kind = rng
            .choice(INTEGERS)
            .filter(|_| rng.u8(..8) > 0)
            .unwrap_or(Bool);
        Node::draw(rng, kind, 3)
    };
    (0..STATEMENTS).map(draw).collect()
}

impl Draw for Integers {
    type Input = Numbers;
    type Output = Numbers;

    fn body(seed: u64) -> Body {
        let mut body = Body::default();
        for node in expressions(seed) {
            let (place, value) = (
                item("output", node.kind(), 0, &mut body),
                node.tree(&mut body),
            );
            body.add(Expr::Assign(leak(place), leak(value)));
        }
        body
    }
}

fn numbers(rng: &mut Rng) -> Numbers {
    macro_rules! two {
        ($kind:ident) => {
            [$kind.draw(rng) as _, $kind.draw(rng) as _]
        };
    }
    (
        two!(I32),
        two!(U32),
        two!(I64),
        two!(U64),
        two!(Isize),
        two!(Usize),
        [false; 2],
    )
}

fn check<const SEED: u64>() {
    let (mut rng, mut agreed) = (Rng::with_seed(SEED), 0);
    for (statement, node) in expressions(SEED).into_iter().enumerate() {
        let inputs = [(); INPUTS].map(|()| numbers(&mut rng));
        for (input, found) in inputs
            .iter()
            .zip(on_gpu::<Integers, SEED>(gpu(), statement, &inputs))
        {
            let mut held = true;
            let expected = node.value(input, &mut held);
            let found = found.map(|output| node.kind().get(&output, 0));
            let is_right = match found {
                Ok(found) => Some(found) == expected,
                Err(_) => expected.is_none() || !held,
            };
            assert!(
                is_right,
                "{node:?}\nof {input:?}\nGPU {found:?}\nRust {expected:?}"
            );
            agreed += usize::from(found.is_ok());
        }
    }
    assert!(
        agreed > STATEMENTS * INPUTS / 3,
        "only {agreed} had a result"
    );
}

macro_rules! seeds {
    ($($name:ident: $($seed:literal)*;)*) => {$(
        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn $name() {
            $(check::<$seed>();)*
        }
    )*};
}

seeds! {
    first_seeds: 1 2 3 4 5 6 7 8 9 10 11 12;
    second_seeds: 13 14 15 16 17 18 19 20 21 22 23 24;
}
