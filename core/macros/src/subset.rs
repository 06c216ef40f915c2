//! The subset of Rust that kernels may use, and the errors for code outside it.

use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Error, Expr, Lit, Path, Result};

use crate::tokens::text;

pub(crate) const ASYNC: &str = "a kernel runs to its end; remove `async`";
pub(crate) const EMPTY_ARRAY: &str = "a GPU has no empty arrays; write `()`, or give it an item";
pub(crate) const ITEM: &str = "move this out of the kernel; only `const` and `use` items may be \
    inside, in its outermost block";
pub(crate) const MACRO: &str = "a kernel has only `matches!`, `cfg!` and the macros that assert \
    and panic; write the code out, or store what you would print";
pub(crate) const PATTERN: &str = "a kernel cannot bind this; name each part that you need";
pub(crate) const REDUCER: &str =
    "a phase's reducer cannot use the kernel's variables; write it in place, from constants";
pub(crate) const STANDARD: &str = "of the standard library's functions, a kernel has \
    `array::from_fn`, `cmp::min`, `cmp::max`, `mem::replace`, `mem::swap` and `size_of`; \
    write a function with `#[kernel(helper)]`";
pub(crate) const TARGET: &str = "a kernel cannot assign to this; take it apart with `let`";

/// The kinds of type that operators apply to. `Fixed` is an integer but `usize` and `isize`.
pub(crate) const NUMBERS: &[&str] = &["Float", "Fixed", "Index", "Flag"];
const SIZES: &[&str] = &["Float", "Fixed", "Index"];
const INTEGERS: &[&str] = &["Fixed", "Index"];
const ITERATORS: &[&str] = &["Stream", "Range"];

/// The methods that a GPU has: the kinds of receiver, the number of arguments, and the names.
#[rustfmt::skip]
const METHODS: &[(&[&str], usize, &str)] = &[
    (&["Float"], 0,
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh exp exp2 exp_m1 floor fract is_finite \
         is_infinite is_normal is_sign_negative is_sign_positive is_subnormal ln ln_1p log10 log2 \
         next_down next_up recip round round_ties_even sin sin_cos sinh sqrt tan tanh to_bits \
         to_degrees to_radians trunc"),
    (&["Float"], 1, "atan2 copysign hypot log powf powi total_cmp"),
    (&["Float"], 2, "mul_add"),
    (SIZES, 0, "abs is_nan signum"),
    (SIZES, 1, "div_euclid midpoint rem_euclid wrapping_add wrapping_mul"),
    (SIZES, 2, "clamp"),
    (NUMBERS, 1, "cmp eq max min partial_cmp"),
    (&["Float", "Fixed"], 0, "to_be_bytes to_le_bytes"),
    (INTEGERS, 0,
        "checked_abs checked_neg ilog2 is_negative is_positive is_power_of_two next_power_of_two \
         overflowing_neg unsigned_abs wrapping_abs wrapping_neg"),
    (INTEGERS, 1,
        "abs_diff checked_add checked_add_signed checked_div checked_mul checked_rem checked_sub \
         div_ceil is_multiple_of next_multiple_of overflowing_add overflowing_mul overflowing_sub \
         pow saturating_add saturating_add_signed saturating_mul saturating_sub \
         wrapping_add_signed wrapping_sub"),
    (INTEGERS, 0, "count_ones count_zeros leading_zeros trailing_zeros"),
    (&["Fixed"], 0, "reverse_bits swap_bytes"),
    (&["Fixed"], 1,
        "checked_pow checked_shl checked_shr overflowing_pow overflowing_shl overflowing_shr \
         rotate_left rotate_right wrapping_pow wrapping_shl wrapping_shr"),
    (&["Fixed"], 2, "carrying_mul"),
    (&["Flag"], 1, "then then_some"),

    (&["Optional"], 0, "as_ref cloned copied flatten is_none is_some take unwrap"),
    (&["Optional"], 1,
        "and and_then filter is_none_or is_some_and map or or_else replace unwrap_or \
         unwrap_or_else xor zip"),
    (&["Optional"], 2, "map_or map_or_else"),

    (&["Array", "View"], 0, "into_iter is_empty iter iter_mut len"),
    (&["Array", "View"], 1, "index index_mut"),
    (&["Array"], 0, "first last"),
    (&["Array"], 1, "contains fill get map windows"),
    (&["Array"], 2, "swap"),
    (&["Range"], 0, "is_empty"),
    (&["Range"], 1, "contains"),
    (ITERATORS, 0,
        "cloned copied count enumerate into_iter last len max min next product rev sum"),
    (ITERATORS, 1,
        "all any chain filter filter_map find find_map flat_map for_each map max_by max_by_key \
         min_by min_by_key nth position reduce skip skip_while step_by take take_while zip"),
    (ITERATORS, 2, "fold"),

    (&["View"], 0, "atomic extents into_view read_only transposed view view_mut"),
    (&["View"], 1, "chunks rows tiles"),
    (&["View"], 2, "slice"),
    (&["Atomic"], 0, "load"),
    (&["Atomic"], 1,
        "fetch_add fetch_and fetch_max fetch_min fetch_or fetch_sub fetch_xor store swap"),
    (&["Atomic"], 2, "compare_exchange"),
    (&["Team"], 0, "league_rank league_size members size vector_length"),
    (&["Team"], 1, "once threads vector"),
    (&["Team"], 2, "for_each private"),
    (&["Team"], 3, "reduce"),
    (&["Team"], 4, "scan"),
    (&["Float", "Fixed", "Index", "Flag", "Optional", "Array", "View", "Range", "Stream", "Plain"],
        0, "clone"),
];

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The kinds of receiver for which a GPU has this method.
pub(crate) fn kinds_with(name: &str, arguments: usize) -> Vec<&'static str> {
    let rows = METHODS.iter();
    let rows = rows.filter(|&&(_, count, names)| count == arguments && is_among(name, names));
    rows.flat_map(|row| row.0).copied().collect()
}

/// As [`kinds_with`], for a call by a path, whose arguments include any receiver.
pub(crate) fn kinds_with_function(name: &str, arguments: usize) -> Vec<&'static str> {
    if is_constructor(name) {
        return vec!["Float", "Fixed"];
    }
    (arguments.checked_sub(1)).map_or_else(Vec::new, |rest| kinds_with(name, rest))
}

/// Whether a trait of this name has some of the [methods that a GPU has](METHODS).
pub(crate) fn is_standard_trait(name: &str) -> bool {
    is_among(
        name,
        "Clone Index IndexMut IntoIterator Iterator Number Ord PartialEq PartialOrd",
    )
}

/// Whether a function makes a number of the type that it belongs to.
pub(crate) fn is_constructor(name: &str) -> bool {
    is_among(name, "from_be_bytes from_bits from_le_bytes")
}

/// The number of parameters of the closure that a method takes last.
pub(crate) fn closure_parameters(method: &str) -> Option<usize> {
    let by_count = [
        "or_else then unwrap_or_else",
        "all and_then any filter filter_map find find_map flat_map is_none_or is_some_and map \
         map_or map_or_else max_by_key min_by_key position skip_while take_while",
        "fold max_by min_by reduce",
    ];
    by_count.iter().position(|names| is_among(method, names))
}

/// Whether a method's result may be one of several values, picked at run time.
pub(crate) fn chooses(method: &str) -> bool {
    is_among(
        method,
        "and_then find find_map fold last map_or map_or_else max max_by max_by_key min min_by \
         min_by_key next nth reduce then then_some",
    )
}

/// Whether a method leaves the rest of an iterator for later, which a GPU does not keep.
pub(crate) fn stops_early(method: &str) -> bool {
    is_among(method, "all any find find_map next nth position")
}

/// The method of the trait that overloads a binary operator. `&&` and `||` have none.
pub(crate) fn operator_method(operator: &str) -> Option<String> {
    let name = match operator {
        "&&" | "||" => return None,
        "==" | "!=" => "eq",
        "<" | "<=" | ">" | ">=" => "partial_cmp",
        "+" => "add",
        "-" => "sub",
        "*" => "mul",
        "/" => "div",
        "%" => "rem",
        "&" => "bitand",
        "|" => "bitor",
        "^" => "bitxor",
        "<<" => "shl",
        ">>" => "shr",
        update => return Some(operator_method(update.strip_suffix('=')?)? + "_assign"),
    };
    Some(name.to_owned())
}

/// The name that a path ends in.
pub(crate) fn last_name(path: &Path) -> String {
    let last = path.segments.last().expect("a path has a segment");
    last.ident.unraw().to_string()
}

/// Whether a path's segment names a type, and not a module.
pub(crate) fn is_type(name: &str) -> bool {
    let primitives = "bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";
    name.starts_with(char::is_uppercase) || is_among(name, primitives) || is_host_only(name)
}

fn is_host_only(ty: &str) -> bool {
    is_among(ty, "char i128 u128")
}

/// Refuses the literals and the casts whose types no GPU has.
pub(crate) fn check(expr: &Expr) -> Result<()> {
    const TYPE: &str =
        "a GPU has no such type; write `bool`, a float, or an integer of up to 64 bits";
    match expr {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_)
                if !is_host_only(literal.lit.suffix()) =>
            {
                Ok(())
            }
            other => Err(Error::new_spanned(other, TYPE)),
        },
        Expr::Cast(cast) if is_host_only(&text(&cast.ty)) => {
            Err(Error::new_spanned(&cast.ty, TYPE))
        }
        _ => Ok(()),
    }
}

/// What to write for a kind of expression that is outside the subset.
pub(crate) fn advice(expr: &Expr) -> &'static str {
    match expr {
        Expr::Unsafe(_) | Expr::RawAddr(_) => {
            "a kernel has no unsafe code; write through a zipped item or an atomic view"
        }
        _ => "a kernel cannot do this; do it on the host, and pass the result as an argument",
    }
}

/// Refuses `cfg`. A macro sees the code that it removes, so a GPU would run what the CPU does not.
pub(crate) fn check_attributes(block: &Block) -> Result<()> {
    struct Search(Result<()>);

    impl VisitMut for Search {
        fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
            if attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr") {
                let advice = "a kernel cannot hold `cfg`; write `if cfg!(..)`";
                self.0 = Err(Error::new_spanned(attribute, advice));
            }
        }
    }

    let mut search = Search(Ok(()));
    search.visit_block_mut(&mut block.clone());
    search.0
}
