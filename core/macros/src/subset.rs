//! The subset of Rust that kernels may use, and the errors for code outside it.

use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Block, Error, Expr, ExprBlock, ExprBreak, ExprForLoop, ExprLoop, ExprWhile, Lit,
    Result,
};

use crate::tokens::text;

pub(crate) const ASSOCIATED: &str = "a kernel cannot call this; write a free function with \
    `#[kernel(helper)]`; for a number's method, write `x.sqrt()`";
pub(crate) const CLOSURE: &str = "in a kernel, a closure can only be the body of a team's phase; \
    write a function with `#[kernel(helper)]`";
pub(crate) const ITEM: &str = "move this out of the kernel; only `const` and `use` items may be \
    inside, in its outermost block";
pub(crate) const LATE_LET: &str =
    "a kernel's variable needs its value at once; write `let x = if .. { a } else { b };`";
pub(crate) const MACRO: &str = "the only macro in a kernel is `assert!(condition)`; \
    write the code out, or store what you would print";
pub(crate) const OPEN_RANGE: &str = "a kernel's range needs both ends; write `a..b` or `a..=b`";
pub(crate) const PATTERN: &str = "a kernel cannot bind this; write a name, `_`, `&name`, or \
    every part of a tuple, an array or a struct";
pub(crate) const PATTERN_TEST: &str =
    "a kernel cannot test a pattern; write `if` and `else if` with comparisons";
pub(crate) const REDUCER: &str =
    "a phase's reducer cannot use the kernel's variables; write it in place, from constants";

/// The kinds of method in the subset, by how the macro treats their receiver and arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    /// Its receiver must be a number.
    Number,
    /// It takes a closure.
    Phase,
    /// It takes a reducer, then data and closures.
    Reduction,
    /// Granum's own types have it, or ranges do.
    Other,
}

/// Names by kind and by the number of arguments, which tells a phase from an iterator.
const METHODS: &[(Method, usize, &str)] = &[
    (
        Method::Number,
        0,
        "abs acos acosh asin asinh atan atanh cbrt ceil cos cosh count_ones exp exp2 exp_m1 floor \
         fract from_bits is_finite is_infinite is_nan is_normal is_sign_negative is_sign_positive \
         is_subnormal leading_zeros ln ln_1p log10 log2 next_down next_up recip round \
         round_ties_even signum sin sin_cos sinh sqrt tan tanh to_bits to_degrees to_radians \
         trailing_zeros trunc unsigned_abs wrapping_neg",
    ),
    (
        Method::Number,
        1,
        "abs_diff atan2 copysign div_ceil div_euclid hypot is_multiple_of log max midpoint min \
         pow powf powi rem_euclid rotate_left rotate_right saturating_add saturating_sub \
         wrapping_add wrapping_mul wrapping_sub",
    ),
    (Method::Number, 2, "clamp mul_add"),
    (Method::Phase, 1, "once"),
    (Method::Phase, 2, "for_each"),
    (Method::Reduction, 3, "reduce"),
    (Method::Reduction, 4, "scan"),
    (
        Method::Other,
        0,
        "atomic clone extents into_view is_empty league_rank league_size len load members \
         read_only rev size vector_length view view_mut",
    ),
    (
        Method::Other,
        1,
        "chunks fetch_add fetch_and fetch_max fetch_min fetch_or fetch_sub fetch_xor rows \
         step_by store swap threads vector",
    ),
    (Method::Other, 2, "compare_exchange slice"),
];

impl Method {
    pub(crate) fn find(name: &str, arguments: usize) -> Option<Self> {
        let has = |names: &str| names.split(' ').any(|known| known == name);
        METHODS
            .iter()
            .find(|&&(_, count, names)| count == arguments && has(names))
            .map(|row| row.0)
    }
}

pub(crate) fn no_method(name: &str) -> String {
    let cure = match name {
        "iter" | "iter_mut" | "into_iter" | "map" | "filter" | "fold" | "for_each" | "sum"
        | "zip" | "enumerate" => "write a loop, `for x in row` or `for k in 0..row.len()`",
        "contains" => "write `a <= x && x < b`",
        "get" | "get_unchecked" => "compare the index with `len()`, and write `x[i]`",
        _ => "write a free function with `#[kernel(helper)]`",
    };
    format!("a kernel cannot call this `{name}`; {cure}")
}

/// Whether a path's segment is a number's type or a module of the standard library.
pub(crate) fn is_standard(name: &str) -> bool {
    let names = "bool cmp f32 f64 i32 i64 isize mem u32 u64 usize";
    names.split(' ').any(|known| known == name) || is_host_only(name)
}

/// Whether a path's segment names something that cannot hold a helper.
pub(crate) fn has_no_helpers(name: &str) -> bool {
    name.starts_with(char::is_uppercase) || is_standard(name)
}

fn is_host_only(ty: &str) -> bool {
    ["i8", "i16", "i128", "u8", "u16", "u128", "char"].contains(&ty)
}

/// Refuses the forms that are outside the subset, of expressions that are otherwise inside it.
pub(crate) fn check(expr: &Expr) -> Result<()> {
    const TYPE: &str =
        "a GPU has no such type; write `i32`, `u32`, `i64`, `u64`, `usize`, `f32`, `f64` or `bool`";
    match expr {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) if !is_host_only(literal.lit.suffix()) => {
                Ok(())
            }
            other => Err(Error::new_spanned(other, TYPE)),
        },
        Expr::Cast(cast) if is_host_only(&text(&cast.ty)) => {
            Err(Error::new_spanned(&cast.ty, TYPE))
        }
        Expr::Block(ExprBlock {
            label: Some(label), ..
        })
        | Expr::ForLoop(ExprForLoop {
            label: Some(label), ..
        })
        | Expr::While(ExprWhile {
            label: Some(label), ..
        })
        | Expr::Loop(ExprLoop {
            label: Some(label), ..
        }) => Err(Error::new_spanned(
            label,
            "a kernel has no labels; move the loops into a helper, and write `return`",
        )),
        Expr::Break(ExprBreak {
            expr: Some(value), ..
        }) => Err(Error::new_spanned(
            value,
            "a kernel's loop has no value; assign to a variable, then write `break`",
        )),
        _ => Ok(()),
    }
}

/// What to write for a kind of expression that is outside the subset.
pub(crate) fn advice(expr: &Expr) -> &'static str {
    match expr {
        Expr::Match(_) | Expr::Let(_) => PATTERN_TEST,
        Expr::Closure(_) => CLOSURE,
        Expr::Try(_) => "a kernel has no `?`; write `if` and `return`, or `assert!`",
        Expr::Unsafe(_) | Expr::RawAddr(_) => {
            "a kernel has no unsafe code; write through a zipped item or an atomic view"
        }
        Expr::Infer(_) => "a kernel cannot assign a part to `_`; write `let`",
        _ => "a kernel cannot do this; do it on the host, and pass the result as an argument",
    }
}

/// Refuses `cfg`. A macro sees the code that it removes, so a GPU would run what the CPU does not.
pub(crate) fn check_attributes(block: &Block) -> Result<()> {
    struct Search(Result<()>);

    impl VisitMut for Search {
        fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
            if attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr") {
                let advice = "a kernel cannot hold `cfg`; write `if const { cfg!(..) }`";
                self.0 = Err(Error::new_spanned(attribute, advice));
            }
        }
    }

    let mut search = Search(Ok(()));
    search.visit_block_mut(&mut block.clone());
    search.0
}
