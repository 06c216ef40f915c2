//! Recognises a *stencil*: a kernel that indexes its whole views only near its own index.
//!
//! A back end checks such a kernel's [`Window`] against the views once, and not each access. Unlike
//! the count of `work`, this walk assumes nothing: it takes both sides of every branch, follows
//! integers only through bindings that cannot change, and gives up on anything else that reaches a
//! view. Memory safety does not rest on it, since on the CPU an access outside the window still
//! panics, and a GPU runs this very tree.

use std::mem;
use std::rc::Rc;

use super::tree::is_library_function;
use super::{Code, Expr, Fact, Function, Pattern, Role, Shader};
use crate::data::{Scalar, Type, Window};

/// The most expressions in one walk, and the most inside each other.
const FUEL: usize = 50_000;
const DEEPEST: usize = 64;

/// The furthest that a window reaches from its index.
const FURTHEST: i64 = 1 << 16;

/// How the names of the methods that change an atomic start.
const ATOMIC: [&str; 4] = ["compare_", "fetch_", "store", "swap"];

/// Which of a kernel's arguments are of interest, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Operands {
    /// The whole views that have the rank of the index.
    pub(crate) views: u64,
    /// The elements that an iteration owns.
    pub(crate) outputs: u64,
}

/// What is known of a stencil.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stencil {
    pub(crate) window: Window,
    /// Whether every iteration overwrites all its outputs before it reads them.
    pub(crate) only_writes: bool,
    /// Whether it has no loop, calls no library function, and updates no atomic.
    pub(crate) is_light: bool,
}

impl Stencil {
    /// `None` unless the kernel is a stencil. One with no whole views has an empty window.
    pub(crate) fn of(shader: Shader, operands: Operands) -> Option<Self> {
        let mut walk = Walk::default();
        let mut positions = 0..u64::BITS;
        let parameters = shader.roles.into_iter();
        let parameters = parameters.map(|role| parameter(role, operands, &mut positions));
        let result = walk.call(shader.function, parameters.collect::<Option<_>>()?)?;
        walk.escape(result)?;
        Some(Self {
            window: walk.window,
            only_writes: walk.overwritten == operands.outputs && walk.read == 0,
            is_light: !walk.is_heavy,
        })
    }
}

fn parameter(role: Role, of: Operands, positions: &mut impl Iterator<Item = u32>) -> Option<Item> {
    let along = |axis| Item::Near(Some(axis), [0, 0]);
    Some(match role {
        Role::Index(Type::Array(_, rank)) => Item::List((0..rank).map(along).collect()),
        Role::Index(_) => along(0),
        Role::Team(_) => return None,
        Role::Fold(_) | Role::Result(_) => Item::Other,
        Role::Argument(ty) => match 1 << positions.next()? {
            bit if of.views & bit != 0 => Item::View,
            bit if of.outputs & bit != 0 => Item::Output {
                bit,
                is_struct: matches!(ty, Type::Struct { .. }),
            },
            _ => Item::Other,
        },
        Role::Fields(fields) => {
            let field = |(name, role)| Some((name, parameter(role, of, positions)?));
            Item::Fields(fields.into_iter().map(field).collect::<Option<_>>()?)
        }
    })
}

/// What an expression stands for. A reference stands for what it refers to.
#[derive(Clone, Default)]
enum Item {
    /// Anything that holds no view.
    #[default]
    Other,
    /// An integer within these bounds, added to the index along an axis if there is one.
    Near(Option<usize>, [i64; 2]),
    /// A range whose items are within these bounds.
    Range([i64; 2]),
    View,
    /// The output with this bit. A struct may have `DerefMut`, by which a reference to it becomes one
    /// to a field without a word, so it is followed only under the name that the kernel gave it.
    Output {
        bit: u64,
        is_struct: bool,
    },
    List(Rc<[Item]>),
    Fields(Rc<[(&'static str, Item)]>),
    Closure(&'static [Pattern], &'static Expr, Rc<Scope>),
}

impl Item {
    fn near(axis: Option<usize>, bounds: [i64; 2]) -> Self {
        if bounds.iter().all(|bound| bound.abs() <= FURTHEST) {
            Self::Near(axis, bounds)
        } else {
            Self::Other
        }
    }

    fn parts(&self) -> Vec<Self> {
        match self {
            Self::List(items) => items.to_vec(),
            Self::Fields(fields) => fields.iter().map(|field| field.1.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// A field, or an item by its position. A negative one counts from the end.
    fn part(&self, name: &str) -> Option<Self> {
        match self {
            Self::List(items) => {
                let position = name.parse::<isize>().ok()?;
                let position = position.checked_rem_euclid(items.len() as isize)?;
                Some(items[position as usize].clone())
            }
            Self::Fields(fields) => Some(fields.iter().find(|field| field.0 == name)?.1.clone()),
            Self::View | Self::Closure(..) => None,
            _ => Some(Self::Other),
        }
    }
}

#[derive(Clone, Default)]
struct Scope {
    locals: Vec<(&'static str, Item)>,
    facts: Rc<[Fact]>,
}

/// Its methods give `None` if the kernel may be no stencil.
#[derive(Default)]
struct Walk {
    scope: Scope,
    steps: usize,
    depth: usize,
    /// Whether the function that is being walked has a `return`.
    returns: bool,
    /// The branches and loops around this point, and the jumps before it.
    conditions: usize,
    window: Window,
    /// The outputs that have been assigned on every path, and those read before that.
    overwritten: u64,
    read: u64,
    is_heavy: bool,
}

impl Walk {
    fn expr(&mut self, expr: &'static Expr) -> Option<Item> {
        (self.steps < FUEL && self.depth < DEEPEST).then_some(())?;
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        // Most ranges are looped over.
        self.is_heavy |= matches!(expr, Expr::Range { .. });
        let item = self.value(expr);
        self.depth -= 1;
        item
    }

    fn value(&mut self, expr: &'static Expr) -> Option<Item> {
        match *expr {
            Expr::Fact(fact) => Some(constant(&self.scope.facts[fact])),
            Expr::Local(name) => self.local(name, 0),
            Expr::Shadowed(name, hidden_by) => self.local(name, hidden_by),
            Expr::Array(items) | Expr::Tuple(items) => Some(Item::List(self.all(items)?.into())),
            Expr::Field(of, name) => {
                let of = self.expr(of)?;
                self.referent(of)?.part(name)
            }
            Expr::Index(of, code, index) => self.index(of, code, index),
            Expr::Borrow { of, mutable } => {
                let of = self.expr(of)?;
                if mutable { self.forget(of) } else { Some(of) }
            }
            Expr::Deref(of) => self.expr(of).and_then(|of| self.referent(of)),
            Expr::Cast(value, ty) => match (self.expr(value)?, &self.scope.facts[ty]) {
                (near, Fact::Type(Type::Scalar(Scalar::Usize | Scalar::Isize))) => Some(near),
                (other, _) => self.escape(other),
            },
            Expr::Apply(name, code, operands) => {
                let operands = self.all(operands)?;
                self.apply(name, code, operands)
            }
            Expr::Call(code, operands) | Expr::Convert(_, code, operands, _) => {
                let operands = self.all(operands)?;
                self.apply("", code, operands)
            }
            Expr::Closure {
                parameters, body, ..
            } => Some(Item::Closure(parameters, body, self.scope.clone().into())),
            Expr::Invoke(closure, arguments) => {
                let (closure, arguments) = (self.expr(closure)?, self.all(arguments)?);
                self.invoke(closure, arguments)
            }
            Expr::Range {
                start: Some(start),
                end: Some(end),
                inclusive,
            } => match [self.expr(start)?, self.expr(end)?] {
                [Item::Near(None, [low, _]), Item::Near(None, [_, high])] => {
                    Some(Item::Range([low, low.max(high - i64::from(!inclusive))]))
                }
                ends => self.escape(Item::List(ends.into())),
            },
            Expr::Block(statements, value) => self.scoped(|walk| {
                walk.all(statements)?;
                walk.expr(value)
            }),
            Expr::If(condition, then, otherwise) => {
                let then = self.when(condition, then)?;
                let otherwise = self.perhaps(|walk| walk.expr(otherwise))?;
                self.join(then, otherwise)
            }
            Expr::Match(name, value, arms) => self.scoped(|walk| {
                let value = walk.expr(value)?;
                walk.scope.locals.push((name, value));
                let ((condition, then), rest) = arms.split_first()?;
                let first = walk.when(condition, then)?;
                rest.iter().try_fold(first, |joined, (condition, then)| {
                    let next = walk.when(condition, then)?;
                    walk.join(joined, next)
                })
            }),
            _ => self.effect(expr).map(|_| Item::Other),
        }
    }

    /// Walks an expression whose value is not followed.
    fn effect(&mut self, expr: &'static Expr) -> Option<Item> {
        self.is_heavy |= match *expr {
            Expr::For(..) | Expr::While(..) | Expr::Total { .. } => true,
            Expr::Update(_, _, code, _) => {
                !matches!(self.scope.facts[code], Fact::Code(Code::Standard))
            }
            _ => false,
        };
        match *expr {
            Expr::Let(ref pattern, value) | Expr::Test(ref pattern, value) => {
                let value = self.expr(value)?;
                self.bind(pattern, value)
            }
            Expr::LetElse(ref pattern, value, otherwise) => {
                let value = self.expr(value)?;
                self.perhaps(|walk| walk.discard([otherwise]))?;
                self.bind(pattern, value)
            }
            Expr::Declare(variables) => {
                let locals = variables.iter().map(|&(name, _)| (name, Item::Other));
                self.scope.locals.extend(locals);
                Some(Item::Other)
            }
            Expr::Assign(target, value) => self.discard([value]).and_then(|_| self.assign(target)),
            Expr::For(_, ref pattern, over, body) => self.perhaps(|walk| {
                let item = match walk.expr(over)? {
                    Item::Range(bounds) => Item::Near(None, bounds),
                    other => walk.escape(other)?,
                };
                walk.bind(pattern, item)?;
                walk.discard([body])
            }),
            Expr::While(_, condition, body) => {
                self.perhaps(|walk| walk.discard(condition.into_iter().chain([body])))
            }
            Expr::Labelled(_, block) => self.perhaps(|walk| walk.discard([block])),
            Expr::Return(value) => {
                (self.returns, self.conditions) = (true, self.conditions + 1);
                self.discard([value])
            }
            Expr::And(a, b) | Expr::Or(a, b) => {
                // The names that either side binds stay in scope.
                self.conditions += 1;
                self.discard([a, b]).inspect(|_| self.conditions -= 1)
            }
            Expr::Update(place, _, _, value) => self.discard([place, value]),
            Expr::Exchange(both) => self.discard(both),
            Expr::Total { of: value, .. }
            | Expr::Repeat(value, _)
            | Expr::Tabulate(value, _)
            | Expr::Break(_, value)
            | Expr::Assert(value) => self.discard([value]),
            Expr::Struct(_, _, fields, rest) => {
                self.discard(fields.iter().map(|field| &field.1).chain(rest))
            }
            Expr::Range { start, end, .. } => self.discard(start.into_iter().chain(end)),
            Expr::Digits(_) | Expr::Continue(_) | Expr::Panic => Some(Item::Other),
            _ => None,
        }
    }

    fn all(&mut self, exprs: &'static [Expr]) -> Option<Vec<Item>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn discard(&mut self, exprs: impl IntoIterator<Item = &'static Expr>) -> Option<Item> {
        exprs.into_iter().try_fold(Item::Other, |_, expr| {
            let item = self.expr(expr)?;
            self.escape(item)
        })
    }

    /// Gives `item` to code that is not walked, which may call it with anything but a view.
    fn escape(&mut self, item: Item) -> Option<Item> {
        match item {
            Item::View => return None,
            Item::Output { bit, .. } => self.read |= bit & !self.overwritten,
            Item::Closure(parameters, ..) => {
                let arguments = vec![Item::Other; parameters.len()];
                let result = self.perhaps(|walk| walk.invoke(item, arguments))?;
                self.escape(result)?;
            }
            whole => (whole.parts().into_iter()).try_for_each(|it| self.escape(it).map(drop))?,
        }
        Some(Item::Other)
    }

    /// What is behind `item`, if that is a reference. This reads an output.
    fn referent(&mut self, item: Item) -> Option<Item> {
        match item {
            Item::Output { .. } => self.escape(item),
            other => Some(other),
        }
    }

    /// What is still known of `item` once it can change: only which outputs it holds.
    fn forget(&mut self, item: Item) -> Option<Item> {
        let is_output = |part: &Item| matches!(part, Item::Output { .. });
        match item {
            Item::Output { .. } => Some(item),
            Item::Fields(_) if item.parts().iter().all(is_output) => Some(item),
            _ => self.escape(item),
        }
    }

    /// What is known of a value that may be either of two.
    fn join(&mut self, a: Item, b: Item) -> Option<Item> {
        match (a, b) {
            (Item::Near(axis, a), Item::Near(other, b)) if axis == other => {
                Some(Item::Near(axis, [a[0].min(b[0]), a[1].max(b[1])]))
            }
            (Item::List(a), Item::List(b)) if a.len() == b.len() => {
                let pairs = a.iter().cloned().zip(b.iter().cloned());
                let items = pairs.map(|(a, b)| self.join(a, b));
                items.collect::<Option<_>>().map(Item::List)
            }
            (a, b) => self.escape(Item::List([a, b].into())),
        }
    }

    fn local(&self, name: &str, hidden_by: usize) -> Option<Item> {
        let mut named = self.scope.locals.iter().filter(|local| local.0 == name);
        Some(named.nth_back(hidden_by)?.1.clone())
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self) -> Option<Item>) -> Option<Item> {
        let outer = self.scope.locals.len();
        let item = inside(self);
        self.scope.locals.truncate(outer);
        item
    }

    /// Walks code that may not run.
    fn perhaps(&mut self, inside: impl FnOnce(&mut Self) -> Option<Item>) -> Option<Item> {
        self.conditions += 1;
        let item = self.scoped(inside);
        self.conditions -= 1;
        item
    }

    fn when(&mut self, condition: &'static Expr, then: &'static Expr) -> Option<Item> {
        self.perhaps(|walk| walk.discard([condition]).and_then(|_| walk.expr(then)))
    }

    fn bind(&mut self, pattern: &'static Pattern, mut item: Item) -> Option<Item> {
        if !matches!(
            pattern,
            Pattern::Name { .. } | Pattern::Borrowed { .. } | Pattern::Ignore
        ) {
            item = self.referent(item)?;
        }
        match *pattern {
            Pattern::Name { name, mutable } | Pattern::Borrowed { name, mutable } => {
                let item = match item {
                    Item::Output {
                        is_struct: true, ..
                    } if self.depth > 0 => self.escape(item)?,
                    _ if mutable => self.forget(item)?,
                    _ => item,
                };
                self.scope.locals.push((name, item));
            }
            Pattern::Deref(inner) => return self.bind(inner, item),
            Pattern::Both(name, inner) => {
                self.bind(name, item.clone())?;
                self.bind(inner, item)?;
            }
            Pattern::Parts(_, parts) => {
                for (name, pattern) in parts {
                    self.bind(pattern, item.part(name)?)?;
                }
            }
            // Every case binds the same names, though perhaps to other parts.
            Pattern::Either(cases) => {
                let item = self.escape(item)?;
                self.bind(cases.last()?, item)?;
            }
            Pattern::Ignore | Pattern::Equals(_) | Pattern::Range { .. } => {}
        }
        Some(Item::Other)
    }

    /// Whether `expr` is a variable, or a field of a struct of views.
    fn is_named(&mut self, expr: &'static Expr) -> bool {
        match *expr {
            Expr::Field(of, _) => matches!(self.expr(of), Some(Item::Fields(_))),
            _ => matches!(expr, Expr::Local(_) | Expr::Shadowed(..)),
        }
    }

    fn assign(&mut self, target: &'static Expr) -> Option<Item> {
        match *target {
            Expr::Tuple(parts) => parts.iter().try_fold(Item::Other, |_, it| self.assign(it)),
            Expr::Deref(reference) => match self.expr(reference)? {
                Item::Output { bit, is_struct }
                    if self.conditions == 0 && (!is_struct || self.is_named(reference)) =>
                {
                    self.overwritten |= bit;
                    Some(Item::Other)
                }
                other => self.escape(other),
            },
            _ => self.discard([target]),
        }
    }

    fn index(&mut self, of: &'static Expr, code: usize, index: &'static Expr) -> Option<Item> {
        let operands = [self.expr(of)?, self.expr(index)?];
        match (&self.scope.facts[code], &operands) {
            (Fact::Code(Code::Standard), [Item::View, index]) => {
                let coordinates = match index {
                    Item::List(all) => all,
                    only => std::slice::from_ref(only),
                };
                for (axis, coordinate) in coordinates.iter().enumerate() {
                    match *coordinate {
                        Item::Near(along, bounds) if along == Some(axis) => {
                            self.window.include(axis, bounds);
                        }
                        _ => return None,
                    }
                }
                (!coordinates.is_empty()).then_some(Item::Other)
            }
            (Fact::Code(Code::Standard), [list @ Item::List(_), Item::Near(None, [at, last])])
                if at == last =>
            {
                list.part(&at.to_string())
            }
            _ => self.apply("", code, operands.into()),
        }
    }

    /// An operator, a method or a helper.
    fn apply(&mut self, name: &str, code: usize, operands: Vec<Item>) -> Option<Item> {
        use Item::{Near, Range};
        match (&self.scope.facts[code], name, &*operands) {
            (&Fact::Code(Code::Own(function)), ..) => self.call(function(), operands),
            (Fact::Code(Code::Standard), "+" | "wrapping_add", &[Near(axis, a), Near(None, b)])
            | (Fact::Code(Code::Standard), "+", &[Near(None, b), Near(axis, a)]) => {
                Some(Item::near(axis, [a[0] + b[0], a[1] + b[1]]))
            }
            (Fact::Code(Code::Standard), "-" | "wrapping_sub", &[Near(axis, a), Near(None, b)]) => {
                Some(Item::near(axis, [a[0] - b[1], a[1] - b[0]]))
            }
            (Fact::Code(Code::Standard), "into_iter", &[Range(bounds)]) => Some(Range(bounds)),
            (code, ..) => {
                let is_atomic = ATOMIC.iter().any(|start| name.starts_with(start));
                let is_standard = matches!(code, Fact::Code(Code::Standard));
                self.is_heavy |= is_atomic || is_library_function(name) || !is_standard;
                self.escape(Item::List(operands.into()))
            }
        }
    }

    fn call(&mut self, function: Function, arguments: Vec<Item>) -> Option<Item> {
        let scope = Scope {
            locals: Vec::new(),
            facts: function.facts.into(),
        };
        let closure = Item::Closure(function.parameters, function.body, scope.into());
        self.invoke(closure, arguments)
    }

    fn invoke(&mut self, closure: Item, arguments: Vec<Item>) -> Option<Item> {
        let Item::Closure(parameters, body, scope) = closure else {
            // Any closure that this may be has escaped, and was walked then.
            return self.escape(Item::List(arguments.into()));
        };
        (parameters.len() == arguments.len()).then_some(())?;
        let caller = mem::replace(&mut self.scope, Rc::unwrap_or_clone(scope));
        let (returned, conditions) = (mem::take(&mut self.returns), self.conditions);
        for (parameter, argument) in parameters.iter().zip(arguments) {
            self.bind(parameter, argument)?;
        }
        let result = self.expr(body)?;
        (self.scope, self.conditions) = (caller, conditions);
        if mem::replace(&mut self.returns, returned) {
            return self.escape(result);
        }
        Some(result)
    }
}

/// Only integers as wide as an index are followed, since narrower ones wrap sooner.
fn constant(fact: &Fact) -> Item {
    let value = match fact {
        Fact::Constant(Type::Scalar(Scalar::Usize), Ok(words)) => words[0].into(),
        Fact::Constant(Type::Scalar(Scalar::Isize), Ok(words)) => words[0].cast_signed().into(),
        _ => return Item::Other,
    };
    Item::near(None, [value; 2])
}
