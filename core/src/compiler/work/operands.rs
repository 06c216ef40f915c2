//! The start and the end of a walk: what a kernel's parameters stand for, and the totals.

use std::rc::Rc;

use super::affine::{Affine, Integer, Origin};
use super::footprint::{Footprint, Traffic};
use super::item::{Element, Item, View};
use super::walker::Walker;
use super::{Estimate, Lost, Result, bit_of};
use crate::compiler::{Role, Shader};
use crate::data::{Argument, Packer, Packing, Select, Type, Value};

/// Whether a kernel may index the argument as it likes.
pub(super) fn is_free(argument: &Argument<'_>) -> bool {
    matches!(
        argument,
        Argument::View {
            select: Select::Whole,
            ..
        }
    )
}

/// A kernel's arguments, each with its position.
type Arguments<'a, 'b> = std::iter::Enumerate<std::slice::Iter<'a, Argument<'b>>>;

impl Walker {
    pub(super) fn kernel(mut self, shader: Shader, arguments: &[Argument<'_>]) -> Result<Estimate> {
        let mut rest = arguments.iter().enumerate();
        let roles = shader.roles.into_iter();
        let items = roles.map(|role| self.parameter(role, &mut rest));
        let items = items.collect::<Result<_>>()?;
        let contribution = self.inline(shader.function, items)?;
        self.join_values(&contribution);

        let has_segments = arguments.iter().any(|argument| {
            matches!(
                argument,
                Argument::View {
                    select: Select::Segments { .. },
                    ..
                }
            )
        });
        // The operands say how long a loop over a segment is in all.
        let is_bounded = has_segments || !self.unbounded.iter().any(|&it| is_free(&arguments[it]));
        let operations = self.state.operations.map(|count| count * self.items);
        Ok(Estimate {
            traffic: is_bounded.then(|| self.traffic(arguments)),
            operations: (!self.has_unbounded_loop).then_some(operations),
            is_complete: true,
            function: self.function,
            used: self.used,
        })
    }

    /// Takes each iteration to write all of a mutable item, to read all of any other, and to read
    /// an element of its own from a whole view.
    pub(super) fn operands_alone(mut self, arguments: &[Argument<'_>]) -> Estimate {
        for (position, argument) in arguments.iter().enumerate() {
            let &Argument::View { writes, .. } = argument else {
                continue;
            };
            let item = self.argument(position, argument, u8::TYPE);
            let item = item.and_then(|item| match item.referent() {
                Item::View(view) => {
                    let index = self.anywhere_in(&view);
                    view.element(&index)
                }
                element => Ok(element),
            });
            if let Ok(Item::Place(place)) = item {
                self.touch(&place, writes);
            }
        }
        let mut traffic = self.traffic(arguments);
        for (traffic, _) in traffic.iter_mut().zip(arguments).filter(|it| is_free(it.1)) {
            *traffic = Traffic {
                read: traffic.read.min(self.items),
                written: traffic.written.min(self.items),
                ..*traffic
            };
        }
        Estimate {
            traffic: Some(traffic),
            ..Estimate::default()
        }
    }

    fn anywhere_in(&mut self, view: &View) -> Vec<Integer> {
        let extents = view.axes.iter().map(|(_, extent)| extent.as_ref());
        let counter = |extent: Option<&Affine>| Some(self.symbols.counter(extent?, Origin::Loop));
        extents.map(counter).collect()
    }

    fn parameter(&mut self, role: Role, rest: &mut Arguments<'_, '_>) -> Result<Item> {
        let index = |ty| match (ty, &*self.index) {
            (Type::Scalar(_), [only]) => Item::Integer(only.clone()),
            (_, index) => Item::list(index.iter().cloned().map(Item::Integer)),
        };
        Ok(match role {
            Role::Index(ty) => index(ty),
            Role::Team(ty) => Item::Team(Rc::new(index(ty))),
            Role::Fold(ty) => self.variable(Item::unknown(ty)).borrowed(),
            Role::Result(ty) => Item::unknown(ty),
            Role::Argument(ty) => {
                let (position, argument) = rest.next().ok_or(Lost)?;
                self.argument(position, argument, ty)?
            }
            Role::Fields(fields) => {
                let field = |(name, role)| Ok((name, self.parameter(role, rest)?));
                Item::Fields(fields.into_iter().map(field).collect::<Result<_>>()?)
            }
        })
    }

    /// What a typical iteration gets of an argument that holds values of type `ty`.
    fn argument(&self, position: usize, argument: &Argument<'_>, ty: Type) -> Result<Item> {
        let lengths = |lens: &[usize]| Vec::from_iter(lens.iter().map(|&it| Some(Affine::of(it))));
        let view = |argument, extents: Vec<Integer>| View {
            argument,
            element: Rc::new(Element::Of(ty)),
            start: vec![Some(0.into()); extents.len()],
            axes: extents.into_iter().enumerate().collect(),
        };
        let (whole, select) = match *argument {
            Argument::Uniform(value) => {
                let mut words = Vec::new();
                let packed = Packer::fill(&mut words, Packing::Words, |to| value.pack_into(to));
                let known = packed.map(|()| Item::unpack(ty, &words, bit_of(position)));
                return Ok(known.unwrap_or_else(|_| Item::unknown(ty)));
            }
            Argument::Scratch { extents, .. } => {
                return Ok(Item::View(view(None, lengths(extents))));
            }
            Argument::View { layout, select, .. } => {
                (view(Some(position), lengths(layout.extents)), select)
            }
        };
        Ok(match select {
            Select::Whole => Item::View(whole),
            Select::Element => whole.element(&self.index)?.borrowed(),
            Select::Rows(axis) => Item::View(whole.at(&self.index, Some(axis))?),
            Select::Chunks(len) => Item::View(whole.tile(&lengths(&[len]), &self.index)?),
            Select::Tiles(sides) => Item::View(whole.tile(&lengths(sides), &self.index)?),
            Select::Segments { .. } => Item::View(whole.slice(0, None, None)?),
            Select::Scatter { .. } => whole.element(&[None])?.borrowed(),
        })
    }

    fn traffic(&self, arguments: &[Argument<'_>]) -> Vec<Traffic> {
        let of_argument = |(position, argument): (usize, &Argument<'_>)| {
            let &Argument::View { layout, select, .. } = argument else {
                return Traffic::default();
            };
            let accesses = self.accesses.iter().filter(|it| it.argument == position);
            let footprint = Footprint {
                symbols: &self.symbols,
                layout,
                accesses: accesses.collect(),
            };
            let traffic = footprint.traffic(self.is_on_device);
            let elements = match select {
                Select::Scatter { .. } => self.items,
                Select::Segments { offsets, end } => {
                    let segments = offsets.extents[0].saturating_sub(1).max(1);
                    end as f64 * self.items / segments as f64
                }
                _ => return traffic,
            };
            let all_if_any = |count: f64| if count > 0.0 { elements } else { 0.0 };
            Traffic {
                read: all_if_any(traffic.read),
                written: all_if_any(traffic.written),
                stride: None,
                is_gathered: matches!(select, Select::Scatter { .. }),
                listed: self.items,
            }
        };
        arguments.iter().enumerate().map(of_argument).collect()
    }
}
