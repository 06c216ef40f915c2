//! Patterns: whether one matches, and the names that it binds.

use super::item::{Data, Item};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Pattern, Refusal};
use crate::data::Scalar;

impl Printer<'_> {
    /// A WGSL `bool` for whether `item` matches. Any part of it may be read, whichever its variant.
    pub(super) fn test(&mut self, pattern: &Pattern, item: &Item) -> Result<String> {
        let mut tests = Vec::new();
        match pattern {
            Pattern::Ignore | Pattern::Name { .. } | Pattern::Borrowed { .. } => {}
            Pattern::Deref(inner) | Pattern::Both(_, inner) => return self.test(inner, item),
            Pattern::Parts(name, parts) => {
                if let Some(number) = variant(item, name)? {
                    tests.push(format!("({} == {number}u)", self.tag(item)?));
                } else if parts.is_empty()
                    && matches!(item.clone().referent().ty(), Some(Ty::Scalar(_)))
                {
                    return Err(Refusal::Construct(
                        "a constant in a pattern must be named in capitals; rename it",
                    ));
                }
                for (field, pattern) in *parts {
                    tests.push(self.test(pattern, &field_of(item, name, field)?)?);
                }
            }
            Pattern::Equals(value) => tests.push(self.compare_with(item, "==", value)?),
            Pattern::Range {
                start,
                end,
                inclusive,
            } => {
                for (operator, bound) in [(">=", start), (if *inclusive { "<=" } else { "<" }, end)]
                {
                    if let Some(bound) = bound {
                        tests.push(self.compare_with(item, operator, bound)?);
                    }
                }
            }
            Pattern::Either(cases) => {
                let cases = cases.iter().map(|case| self.test(case, item));
                return Ok(format!(
                    "({})",
                    cases.collect::<Result<Vec<_>>>()?.join(" | ")
                ));
            }
        }
        tests.retain(|test| test != "true");
        Ok(if tests.is_empty() {
            "true".to_owned()
        } else {
            format!("({})", tests.join(" & "))
        })
    }

    fn compare_with(
        &mut self,
        item: &Item,
        operator: &'static str,
        bound: &Expr,
    ) -> Result<String> {
        let item = self.read(item.clone().referent());
        let bound = match bound {
            Expr::Digits(digits) => self.digits(digits, item.scalar()?)?,
            constant => self.operand(constant)?,
        };
        let outcome = match item.scalar() {
            Ok(_) => self.operate(operator, vec![item, bound])?,
            Err(_) => Item::Data(self.equal(item, bound)?),
        };
        Ok(format!("({} != 0u)", self.data(outcome)?.code))
    }

    fn digits(&mut self, digits: &str, scalar: Scalar) -> Result<Item> {
        const CHECKED: &str = "rustc took it for this type";
        let bits = match scalar {
            Scalar::F32 => digits.parse::<f32>().expect(CHECKED).to_bits().into(),
            Scalar::F64 => digits.parse::<f64>().expect(CHECKED).to_bits(),
            _ => match digits.parse::<i128>().expect(CHECKED) {
                index if scalar == Scalar::Usize && index >= u32::MAX.into() => {
                    return Err(Refusal::TooWide(index));
                }
                index if scalar == Scalar::Isize && index.abs() >= i32::MAX.into() => {
                    return Err(Refusal::TooWide(index));
                }
                integer => integer as u64,
            },
        };
        self.literal(scalar, bits).map(Item::Data)
    }

    /// Binds the names of a pattern that matches.
    pub(super) fn bind(&mut self, pattern: &Pattern, item: Item) -> Result<()> {
        match *pattern {
            Pattern::Ignore | Pattern::Equals(_) | Pattern::Range { .. } => {}
            Pattern::Name { name, mutable } => {
                let item = self.read(item);
                let item = if mutable {
                    self.changeable(item)?
                } else {
                    item
                };
                self.origins.name(&item);
                self.locals.push((name, item));
            }
            Pattern::Borrowed { name, mutable } => {
                let item = self.borrow(item, mutable)?;
                self.origins.name(&item);
                self.locals.push((name, item));
            }
            Pattern::Parts(name, parts) => {
                for (field, pattern) in parts {
                    self.bind(pattern, field_of(&item, name, field)?)?;
                }
            }
            Pattern::Deref(pattern) => self.bind(pattern, item.dereferenced())?,
            Pattern::Both(name, pattern) => {
                self.bind(name, item.clone())?;
                self.bind(pattern, item)?;
            }
            Pattern::Either(cases) => self.bind_either(cases, &item)?,
        }
        Ok(())
    }

    /// Each name gets a copy of what the first case that matches binds it to.
    fn bind_either(&mut self, cases: &[Pattern], item: &Item) -> Result<()> {
        let (scope, mut variables) = (self.locals.len(), Vec::new());
        for case in cases.iter().rev() {
            let test = self.test(case, item)?;
            self.when(&test, |printer| {
                printer.bind(case, item.clone())?;
                let mut bound = printer.locals.split_off(scope);
                bound.sort_by_key(|&(name, _)| name);
                variables.resize(bound.len(), ("", None));
                for ((name, value), variable) in bound.into_iter().zip(&mut variables) {
                    variable.0 = name;
                    printer.merge(&mut variable.1, value)?;
                }
                Ok(())
            })?;
        }
        for (name, variable) in variables {
            let value = self.merged(variable);
            self.locals.push((name, value));
        }
        Ok(())
    }

    /// Whether two values of one type are equal in every part.
    pub(super) fn equal(&mut self, a: Item, b: Item) -> Result<Data> {
        fn add_tests(a: &Data, b: &Data, tests: &mut Vec<String>) {
            if let Ty::Scalar(_) = a.ty {
                tests.push(format!("({} == {})", a.code, b.code));
            }
            let parts = a.parts().into_iter().zip(b.parts());
            parts.for_each(|(a, b)| add_tests(&a, &b, tests));
        }

        let mut tests = Vec::new();
        add_tests(&self.data(a)?, &self.data(b)?, &mut tests);
        let all = (tests.into_iter()).fold("true".to_owned(), |all, test| {
            self.define(format!("{all} & {test}"))
        });
        Ok(self.value(format!("u32({all})"), Ty::BOOL))
    }
}

/// The number of the variant called `name`, if `item` is an enum.
fn variant(item: &Item, name: &str) -> Result<Option<usize>> {
    item.clone()
        .referent()
        .ty()
        .map_or(Ok(None), |ty| ty.variant(name))
}

/// A part of `item`, or if that is an enum, of its variant called `name`.
fn field_of(item: &Item, name: &str, field: &str) -> Result<Item> {
    match variant(item, name)? {
        Some(_) => item.clone().part(name)?.part(field),
        None => item.clone().part(field),
    }
}
