//! A kernel's body as data.
//!
//! The macro sees syntax but no types, so a [`Function`] has two parts. Its tree is a constant that
//! mirrors the syntax. Wherever the tree needs something that only rustc knows (the type and value
//! of a literal, the target of a cast, which helper a path names), it holds an index into a list of
//! [`Fact`]s, which `kernel::witness` gets from rustc. Every other type follows from those.

use crate::data::Type;

/// An expression or a statement. Operators and methods go by their names in Rust, and a `usize`
/// is an index into [`Function::facts`].
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Expr {
    /// A literal, a constant or a reducer.
    Fact(usize),
    Local(&'static str),
    /// A variable, and how many others of its name have been bound since.
    Shadowed(&'static str, usize),

    /// An operator or a method, and its operands, the receiver first.
    Apply(&'static str, &'static [Expr]),
    Cast(&'static Expr, usize),
    /// A helper, and its arguments.
    Call(usize, &'static [Expr]),
    Closure(&'static [Pattern], &'static Expr),

    Array(&'static [Expr]),
    /// `[item; len]`, and its type.
    Repeat(&'static Expr, usize),
    Tuple(&'static [Expr]),
    /// A type, the fields given, and where the others come from.
    Struct(
        usize,
        &'static [(&'static str, Expr)],
        Option<&'static Expr>,
    ),
    Range {
        start: &'static Expr,
        end: &'static Expr,
        inclusive: bool,
    },

    Field(&'static Expr, &'static str),
    Index(&'static Expr, &'static Expr),
    Borrow {
        of: &'static Expr,
        mutable: bool,
    },
    Deref(&'static Expr),
    Let(Pattern, &'static Expr),
    /// `place = value`, or with an operator, `place += value`.
    Assign(&'static Expr, Option<&'static str>, &'static Expr),

    /// Statements, and the block's value.
    Block(&'static [Expr], &'static Expr),
    And(&'static Expr, &'static Expr),
    Or(&'static Expr, &'static Expr),
    If(&'static Expr, &'static Expr, &'static Expr),
    For(Pattern, &'static Expr, &'static Expr),
    /// `while`, or with no condition, `loop`.
    While(Option<&'static Expr>, &'static Expr),
    Break,
    Continue,
    Return(&'static Expr),
    Assert(&'static Expr),
    /// What a built-in kernel cannot do on a GPU for these types, and what to write.
    Refuse(&'static str),
}

/// What a parameter, a `let` or a `for` binds.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Pattern {
    Ignore,
    Name {
        name: &'static str,
        mutable: bool,
    },
    /// The parts of a struct, a tuple or an array, by name or number.
    Parts(&'static [(&'static str, Pattern)]),
    Deref(&'static Pattern),
}

/// Something that rustc worked out about a body.
#[derive(Debug)]
pub enum Fact {
    /// The type of an expression.
    Type(Type),
    /// A constant's type and its words, or the index in it that is too wide for a GPU.
    Constant(Type, Result<Vec<u32>, i128>),
    /// The helper that a call reaches, with its generic arguments.
    Helper(fn() -> Function),
    /// The reducer of a team's phase.
    Reducer(PhaseReducer),
}

/// A kernel, a helper or one of a reducer's methods, for one choice of generic arguments.
#[derive(Debug)]
pub struct Function {
    /// What it binds its arguments to.
    pub parameters: &'static [Pattern],
    /// What it does.
    pub body: &'static Expr,
    /// What the body's indices refer to.
    pub facts: Vec<Fact>,
    /// Whether a driver may reorder the body's float operations.
    pub fast_math: bool,
}

/// A `#[kernel]` function.
#[derive(Debug)]
pub struct Shader {
    /// Its code.
    pub function: Function,
    /// Where each parameter comes from.
    pub roles: Vec<Role>,
}

/// Where a kernel's parameter comes from.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// The iteration's index: `usize`, or an array of them.
    Index(Type),
    /// The iteration's team.
    Team,
    /// The next operand: a value of this type, or memory that holds such values.
    Argument(Type),
    /// A reduction's accumulator.
    Fold(Type),
    /// A reduction's total, or a scan's prefix.
    Result(Type),
}

/// The code of a reducer.
#[derive(Debug)]
pub enum Reduction {
    /// A `#[kernel] impl`. Each method takes `self` first.
    Methods {
        /// What it reduces.
        value: Type,
        /// The reducer's own type, if the methods read it.
        fields: Option<Type>,
        /// `Reducer::identity`.
        identity: Function,
        /// `Reducer::join`.
        join: Function,
        /// `Reducer::finish`, unless it is left as it is.
        finish: Option<Function>,
    },
    /// A reducer for each part of a tuple or an array.
    Parts {
        /// The tuple or array that it reduces.
        value: Type,
        /// The reducer of each part.
        parts: Vec<Reduction>,
    },
}

/// The reducer of a team's phase.
#[derive(Clone, Debug)]
pub struct PhaseReducer {
    /// Its code, unless it runs only on the CPU.
    pub shader: Option<fn() -> Reduction>,
    /// The words of its fields, or the index in them that is too wide for a GPU.
    pub fields: Result<Vec<u32>, i128>,
    /// Whether `join` commutes.
    pub commutes: bool,
}

/// The reducer of a dispatch, without its types.
#[derive(Debug)]
pub(crate) struct PackedReducer {
    pub(crate) shader: fn() -> Reduction,
    pub(crate) value: Type,
    pub(crate) commutes: bool,
    /// Whether a scan starts at a value of its own.
    pub(crate) has_initial: bool,
    /// Its fields, and then that value.
    pub(crate) words: Vec<u32>,
}
