//! Variables, elements of views, and the patterns that take them apart.

use super::footprint::Access;
use super::item::{Element, Item, Place, Step, TAG};
use super::walker::Walker;
use super::{Lost, Result};
use crate::compiler::{Expr, Pattern};
use crate::data::{Type, Value};

impl Walker {
    /// A place that holds `item`, unless that is a place or a view already.
    pub(super) fn variable(&mut self, item: Item) -> Item {
        if matches!(item, Item::Place(_) | Item::View(_) | Item::Reference(_)) {
            return item;
        }
        self.state.variables.push(item);
        Item::Place(Place::Variable(self.state.variables.len() - 1, Vec::new()))
    }

    /// A field or an item. That of a place is a place, and that of a reference a reference.
    pub(super) fn part(&mut self, of: Item, step: Step) -> Result<Item> {
        Ok(match of {
            Item::Reference(_) => self.part(of.referent(), step)?.borrowed(),
            Item::Place(Place::Variable(slot, mut steps)) => {
                steps.push(step);
                let part = Item::Place(Place::Variable(slot, steps));
                match self.read(part.clone())? {
                    held @ (Item::View(_) | Item::Reference(_)) => held,
                    _ => part,
                }
            }
            Item::Place(Place::Element { of, part }) => {
                let part = match (part.or(type_of(&of.element)), step) {
                    (Some(Type::Array(&item, _)), _) => item,
                    (Some(Type::Struct { fields, .. }), Step::Field(name)) => {
                        fields.iter().find(|field| field.0 == name).ok_or(Lost)?.1
                    }
                    _ => {
                        return self
                            .read(Item::Place(Place::Element { of, part }))?
                            .get(step);
                    }
                };
                let part = Some(part);
                Item::Place(Place::Element { of, part })
            }
            value => value.get(step)?,
        })
    }

    /// Reads a place now, and leaves anything else as it is.
    pub(super) fn read(&mut self, item: Item) -> Result<Item> {
        let Item::Place(place) = item else {
            return Ok(item);
        };
        self.touch(&place, false);
        match place {
            Place::Variable(slot, steps) => {
                let whole = self.state.variables.get(slot).ok_or(Lost)?.clone();
                steps.into_iter().try_fold(whole, |of, step| of.get(step))
            }
            Place::Element { of, part } => Ok(match (part, &*of.element) {
                (Some(ty), _) | (None, &Element::Of(ty)) => Item::unknown(ty),
                (None, Element::Like(item)) => item.clone(),
            }),
        }
    }

    /// A part of a private value is not followed as a place, and writing it changes nothing.
    pub(super) fn write(&mut self, place: Item, value: Item) -> Result<()> {
        match place {
            Item::Place(Place::Variable(slot, steps)) => {
                let variable = self.state.variables.get_mut(slot).ok_or(Lost)?;
                *variable = variable.with(&steps, value)?;
            }
            Item::Place(element) => self.touch(&element, true),
            _ => {}
        }
        Ok(())
    }

    /// Notes an access, if `place` is in an argument's view.
    pub(super) fn touch(&mut self, place: &Place, writes: bool) {
        let Place::Element { of, part } = place else {
            return;
        };
        let Some(argument) = of.argument else { return };
        let is_first = self.accesses.iter().all(|it| it.argument != argument);
        if is_first && writes && part.is_none() {
            self.overwritten.push(argument);
        }
        if self.is_in_unbounded_loop && of.start.contains(&None) {
            self.unbounded.push(argument);
        }
        self.used |= of.start.iter().flatten().fold(0, |all, it| all | it.uses);
        let access = Access {
            argument,
            index: of.start.clone(),
            writes,
            lane: self.lane,
        };
        if (writes || !self.overwritten.contains(&argument)) && !self.accesses.contains(&access) {
            self.accesses.push(access);
        }
    }

    pub(super) fn assign(&mut self, target: &'static Expr, value: Item) -> Result<()> {
        if let Expr::Tuple(targets) = target {
            let mut targets = targets.iter().enumerate();
            return targets
                .try_for_each(|(k, it)| self.assign(it, value.get(Step::Position(Some(k)))?));
        }
        let place = self.expr(target)?;
        self.write(place, value)
    }

    /// Whether `item` matches, if that is known. Unless it cannot, the pattern's names are bound.
    pub(super) fn test(&mut self, pattern: &'static Pattern, item: Item) -> Result<Option<bool>> {
        match *pattern {
            Pattern::Ignore => {}
            Pattern::Name { name, mutable } => {
                let item = self.read(item)?;
                let item = if mutable { self.variable(item) } else { item };
                self.locals.push((name, item));
            }
            Pattern::Borrowed { name, mutable } => {
                let item = if mutable { self.variable(item) } else { item };
                self.locals.push((name, item.borrowed()));
            }
            Pattern::Deref(inner) => return self.test(inner, item.dereferenced()),
            Pattern::Both(name, inner) => {
                self.test(name, item.clone())?;
                return self.test(inner, item);
            }
            Pattern::Parts(name, parts) => return self.test_parts(name, parts, item),
            Pattern::Equals(value) => return self.test_bound(&item, "==", Some(value)),
            Pattern::Range {
                start,
                end,
                inclusive,
            } => {
                let below = self.test_bound(&item, if inclusive { "<=" } else { "<" }, end)?;
                return Ok(both(self.test_bound(&item, ">=", start)?, below));
            }
            Pattern::Either(cases) => {
                let scope = self.locals.len();
                for case in cases {
                    match self.test(case, item.clone())? {
                        Some(false) => self.locals.truncate(scope),
                        matches => return Ok(matches),
                    }
                }
                return Ok(Some(false));
            }
        }
        Ok(Some(true))
    }

    fn test_parts(
        &mut self,
        name: &'static str,
        parts: &'static [(&'static str, Pattern)],
        mut item: Item,
    ) -> Result<Option<bool>> {
        let mut matches = Some(true);
        if let Some(is_variant) = self.is_variant(&item, name)? {
            matches = is_variant;
            if !parts.is_empty() {
                item = self.part(item, Step::Field(name))?;
            }
        }
        for (field, pattern) in parts {
            let part = self.part(item.clone(), Step::Field(field))?;
            matches = both(matches, self.test(pattern, part)?);
        }
        Ok(matches)
    }

    /// Whether `item` is the variant called `name`, or `None` if it is no enum.
    pub(super) fn is_variant(&mut self, item: &Item, name: &str) -> Result<Option<Option<bool>>> {
        let whole = match item.clone().referent() {
            Item::Place(Place::Element { of, part }) if of.argument.is_some() => {
                Item::unknown(part.or(type_of(&of.element)).unwrap_or(u8::TYPE))
            }
            other => self.read(other)?,
        };
        let (Item::Fields(_), Ok(Item::Tag(variants, number))) =
            (&whole, whole.get(Step::Field(TAG)))
        else {
            return Ok(None);
        };
        self.value(item.clone())?;
        let variant = self
            .constant(&number)
            .and_then(|it| variants.get(it as usize));
        Ok(Some(variant.map(|variant| variant.0 == name)))
    }

    fn test_bound(
        &mut self,
        item: &Item,
        operator: &'static str,
        bound: Option<&'static Expr>,
    ) -> Result<Option<bool>> {
        let Some(bound) = bound else {
            return Ok(Some(true));
        };
        let operands = [self.value(item.clone())?, self.number(bound)?];
        Ok(self.compare(operator, operands))
    }
}

fn type_of(element: &Element) -> Option<Type> {
    match *element {
        Element::Of(ty) => Some(ty),
        Element::Like(_) => None,
    }
}

/// `a && b`, where either may be unknown.
pub(super) fn both(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    match (a, b) {
        (Some(false), _) | (_, Some(false)) => Some(false),
        _ => a.and(b),
    }
}
