//! Enums: their tags, and the methods of `Option`.

use super::fault::Fault;
use super::item::{Data, Item, Place};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
use crate::data::{Scalar, Value};

/// An `Option` in the making, whose type is known only once a value has been printed for it.
#[derive(Debug)]
pub(super) struct Found {
    /// 1 once it has a value.
    pub(super) flag: Place,
    pub(super) value: Option<Place>,
}

impl Printer<'_> {
    /// The number of an enum's variant.
    pub(super) fn tag(&mut self, of: &Item) -> Result<String> {
        let tag = of.clone().part("enum")?;
        Ok(self.data(tag)?.code)
    }

    /// The variant called `name` of the enum `ty`, with the struct of its fields if it has any.
    pub(super) fn variant(&mut self, ty: Ty, name: &str, payload: Option<Data>) -> Result<Data> {
        let number = ty.variant(name)?.expect("it is an enum");
        let own = ty.part(name).map(|(select, _)| select);
        let mut parts = vec![format!("{number}u")];
        for (select, other) in &ty.parts()[1..] {
            parts.push(match &payload {
                Some(payload) if Some(select) == own.as_ref() => payload.code.clone(),
                _ => format!("{}()", self.module.name(other)?),
            });
        }
        let code = self.module.construct(&ty, parts)?;
        Ok(self.value(code, ty))
    }

    /// The discriminant of an enum with no fields, as the integer `to`.
    pub(super) fn discriminant(
        &mut self,
        value: &Item,
        variants: &[(&str, i64)],
        to: Scalar,
    ) -> Result<Item> {
        let from = if to.bits() == 64 {
            Scalar::I64
        } else {
            Scalar::I32
        };
        let (tag, mut result) = (self.tag(value)?, from.literal(0));
        for (number, &(_, discriminant)) in variants.iter().enumerate() {
            if to.is_index() && i32::try_from(discriminant).is_err() {
                return Err(Refusal::TooWide(discriminant.into()));
            }
            let own = self.module.literal(from, discriminant as u64)?;
            result = self.define(format!("select({result}, {own}, {tag} == {number}u)"));
        }
        self.convert(Item::data(result, Ty::Scalar(from)), &Ty::Scalar(to))
    }

    pub(super) fn none_yet(&mut self) -> Result<Found> {
        Ok(Found {
            flag: self.flag()?,
            value: None,
        })
    }

    pub(super) fn keep(&mut self, found: &mut Found, value: Item) -> Result<()> {
        self.line(format!("{} = 1u;", found.flag.code));
        let value = Item::Data(self.data(value)?);
        self.merge(&mut found.value, value)
    }

    pub(super) fn option(&mut self, found: Found) -> Result<Item> {
        let value = self.merged(found.value);
        let value = self.data(value)?;
        let ty = Ty::option(value.ty.clone());
        let payload = self.data(Item::Tuple(vec![Item::Data(value)]))?;
        let some = self.variant(ty.clone(), "Some", Some(payload))?;
        let none = self.variant(ty, "None", None)?;
        let arms: [&mut dyn FnMut(&mut Self) -> _; 2] =
            [&mut |_| Ok(Item::Data(some.clone())), &mut |_| {
                Ok(Item::Data(none.clone()))
            }];
        self.either(&format!("{} != 0u", found.flag.code), arms)
    }

    /// `Some(value)` where `condition` holds, and else `None`.
    pub(super) fn some_if(
        &mut self,
        condition: &str,
        value: impl FnOnce(&mut Self) -> Result<Item>,
    ) -> Result<Item> {
        let mut found = self.none_yet()?;
        self.when(condition, |printer| {
            let value = value(printer)?;
            printer.keep(&mut found, value)
        })?;
        self.option(found)
    }

    /// An option's test for `Some`, and its value, which holds zeros for `None`.
    pub(super) fn unwrapped(&mut self, option: Item) -> Result<(String, Item)> {
        let option = Item::Data(self.data(option)?);
        let is_some = format!("({} != 0u)", self.tag(&option)?);
        Ok((is_some, option.part("Some")?.part("0")?))
    }

    pub(super) fn option_method(
        &mut self,
        receiver: Item,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        let own = self.data(receiver.clone())?;
        let (is_some, value) = self.unwrapped(Item::Data(own.clone()))?;
        let (arguments, none) = (
            self.operands(arguments)?,
            self.variant(own.ty.clone(), "None", None)?,
        );
        let (own, none) = (Item::Data(own), Item::Data(none));
        let given = |item: &Item| {
            let item = item.clone();
            move |_: &mut Self| Ok(item.clone())
        };
        let mapped = |printer: &mut Self| {
            printer.invoke(
                arguments.last().expect("it takes a closure"),
                vec![value.clone()],
            )
        };
        let made = |printer: &mut Self| printer.invoke(&arguments[0], Vec::new());
        let flag = |bit: &str| given(&Item::data(bit, Ty::BOOL));
        let mut either = |mut some: &dyn Fn(&mut Self) -> Result<Item>,
                          mut none: &dyn Fn(&mut Self) -> Result<Item>| {
            self.either(&is_some, [&mut some, &mut none])
        };
        match name {
            "as_ref" | "cloned" | "copied" => Ok(own),
            "flatten" => Ok(value),
            "is_some" => either(&flag("1u"), &flag("0u")),
            "is_none" => either(&flag("0u"), &flag("1u")),
            "is_some_and" => either(&mapped, &flag("0u")),
            "is_none_or" => either(&mapped, &flag("1u")),
            "unwrap_or" => either(&given(&value), &given(&arguments[0])),
            "unwrap_or_else" => either(&given(&value), &made),
            "map_or" => either(&mapped, &given(&arguments[0])),
            "map_or_else" => either(&mapped, &made),
            "or" => either(&given(&own), &given(&arguments[0])),
            "or_else" => either(&given(&own), &made),
            "map" => self.some_if(&is_some, mapped),
            "and_then" => self.some_if(&is_some, mapped)?.part("Some")?.part("0"),
            "and" => self
                .some_if(&is_some, given(&arguments[0]))?
                .part("Some")?
                .part("0"),
            "filter" => {
                let keeps = either(&mapped, &flag("0u"))?;
                let keeps = format!("{} != 0u", self.data(keeps)?.code);
                self.some_if(&keeps, given(&value))
            }
            "xor" | "zip" => {
                let (is_other, other) = self.unwrapped(arguments[0].clone())?;
                if name == "zip" {
                    let both = Item::Tuple(vec![value, other]);
                    return self.some_if(&format!("{is_some} & {is_other}"), given(&both));
                }
                self.some_if(&format!("{is_some} != {is_other}"), |printer| {
                    printer.either(&is_some, [&mut given(&value), &mut given(&other)])
                })
            }
            "take" => self
                .borrow(receiver, true)
                .and_then(|place| self.exchange(place, none)),
            "replace" => {
                let some = self.some_if("true", given(&arguments[0]))?;
                self.borrow(receiver, true)
                    .and_then(|place| self.exchange(place, some))
            }
            "unwrap" => {
                self.raise_if(Fault::Assertion, &format!("!{is_some}"));
                Ok(value)
            }
            _ => Err(Refusal::Method(name, "an `Option`")),
        }
    }

    /// The `Ordering` of two values, from the tests that the first is less and that it is greater.
    pub(super) fn ordering(&mut self, [less, greater]: [&str; 2]) -> Result<Item> {
        let ty = std::cmp::Ordering::TYPE.into();
        let code = self
            .module
            .construct(&ty, [format!("1u + u32({greater}) - u32({less})")])?;
        Ok(Item::Data(self.value(code, ty)))
    }

    /// Whether the result of `partial_cmp` means that the comparison `operator` holds.
    pub(super) fn is_ordered(&mut self, operator: &str, result: Item) -> Result<Item> {
        let (is_some, order) = self.unwrapped(result)?;
        let holds = format!("u32({is_some} & (({}) {operator} (1u)))", self.tag(&order)?);
        Ok(Item::Data(self.value(holds, Ty::BOOL)))
    }
}
