//! Splits each dispatch's arguments into their structure, which a shader is printed for, and their
//! numbers, which it reads at run time. No tree is built here.

// Equal function pointers build equal trees. A function at two addresses only costs a pipeline.
#![allow(unpredictable_function_pointer_comparisons)]

use std::ptr;

use crate::compiler::{PackedReducer, Reduction, Refusal, Shader};
use crate::data::index::MAX_TEAM_RANK;
use crate::data::{Argument, Layout, Packer, Packing, Select};

/// One kernel or reducer of a dispatch.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'p, 'a> {
    Kernel(fn() -> Shader, &'p [Argument<'a>]),
    /// A kernel that indexes its whole views of this rank only in range.
    Stencil(fn() -> Shader, &'p [Argument<'a>], usize),
    Reducer(&'p PackedReducer),
}

/// The parts of one dispatch, split into a shader's key and its run-time data.
#[derive(Debug)]
pub(crate) struct Inputs<'a> {
    /// All that the shader depends on.
    pub(crate) key: Vec<Form>,
    /// The parameter block.
    pub(crate) words: Vec<u32>,
    /// A view of each distinct allocation, in the order of the bindings.
    pub(crate) buffers: Vec<Layout<'a>>,
    /// Every view, and what an iteration gets of it, in the order of [`Wgsl::uses`](super::Wgsl).
    pub(crate) views: Vec<(Layout<'a>, Select<'a>)>,
}

/// The structure of a part, or of one argument of the kernel before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Kernel(fn() -> Shader),
    /// Its words start at an even offset: its fields, then any initial value.
    Reducer {
        shader: fn() -> Reduction,
        initial: bool,
    },
    Uniform,
    Scratch {
        extents: [usize; MAX_TEAM_RANK],
        rank: u8,
        per_member: bool,
    },
    View {
        view: ViewForm,
        writes: bool,
        select: SelectForm,
    },
}

/// Its words are the offset, then each axis's extent and, unless it is the unit axis, its stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ViewForm {
    pub(super) binding: u16,
    pub(super) rank: u8,
    pub(super) unit_axis: Option<u8>,
    pub(super) is_empty: bool,
}

/// A [`Select`] without its numbers, which follow those of the view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SelectForm {
    Element,
    Whole,
    /// A whole view that the kernel is known to index only in range.
    Window,
    Rows(u8),
    Chunks,
    Tiles,
    Segments(ViewForm),
    Scatter(ViewForm),
}

pub(crate) fn pack<'p, 'a: 'p>(
    parts: impl IntoIterator<Item = Part<'p, 'a>>,
) -> Result<Inputs<'a>, Refusal> {
    let mut inputs = Inputs {
        key: Vec::with_capacity(16),
        words: Vec::with_capacity(64),
        buffers: Vec::with_capacity(8),
        views: Vec::with_capacity(8),
    };
    for part in parts {
        match part {
            Part::Kernel(shader, arguments) | Part::Stencil(shader, arguments, _) => {
                inputs.key.push(Form::Kernel(shader));
                for argument in arguments {
                    let mut form = inputs.argument(argument)?;
                    if let (Part::Stencil(.., rank), Form::View { view, select, .. }) =
                        (part, &mut form)
                        && (*select, usize::from(view.rank)) == (SelectForm::Whole, rank)
                    {
                        *select = SelectForm::Window;
                    }
                    inputs.key.push(form);
                }
            }
            Part::Reducer(reducer) => {
                inputs.key.push(Form::Reducer {
                    shader: reducer.shader,
                    initial: reducer.has_initial,
                });
                inputs
                    .words
                    .resize(inputs.words.len().next_multiple_of(2), 0);
                inputs.words.extend(&reducer.words);
            }
        }
    }
    Ok(inputs)
}

impl<'a> Inputs<'a> {
    fn argument(&mut self, argument: &Argument<'a>) -> Result<Form, Refusal> {
        Ok(match *argument {
            Argument::Uniform(value) => {
                Packer::fill(&mut self.words, Packing::Words, |to| value.pack_into(to))
                    .map_err(Refusal::TooWide)?;
                Form::Uniform
            }
            Argument::Scratch {
                extents,
                per_member,
            } => Form::Scratch {
                extents: std::array::from_fn(|axis| extents.get(axis).map_or(0, |&extent| extent)),
                rank: extents.len() as u8,
                per_member,
            },
            Argument::View {
                layout,
                writes,
                select,
            } => {
                let view = self.view(layout, select)?;
                let select = match select {
                    Select::Element => SelectForm::Element,
                    Select::Whole => SelectForm::Whole,
                    Select::Rows(axis) => SelectForm::Rows(axis as u8),
                    Select::Chunks(len) => {
                        self.words.push(len.min(layout.extents[0]) as u32);
                        SelectForm::Chunks
                    }
                    Select::Tiles(sides) => {
                        let sides = sides.iter().zip(layout.extents);
                        self.words
                            .extend(sides.map(|(&side, &extent)| side.min(extent) as u32));
                        SelectForm::Tiles
                    }
                    Select::Segments { offsets, .. } => {
                        SelectForm::Segments(self.view(offsets, Select::Whole)?)
                    }
                    Select::Scatter { indices, .. } => {
                        SelectForm::Scatter(self.view(indices, Select::Whole)?)
                    }
                };
                Form::View {
                    view,
                    writes,
                    select,
                }
            }
        })
    }

    /// No device binds 2³² elements, so a view's numbers fit in a word unless it is empty. A
    /// negative stride wraps.
    fn view(&mut self, layout: Layout<'a>, select: Select<'a>) -> Result<ViewForm, Refusal> {
        if let Some(&extent) = layout
            .extents
            .iter()
            .find(|&&extent| extent >= u32::MAX as usize)
        {
            return Err(Refusal::TooWide(extent as i128));
        }
        self.views.push((layout, select));
        let owner = |layout: &Layout<'_>| layout.owner.map(ptr::from_ref);
        let known = self
            .buffers
            .iter()
            .position(|buffer| owner(buffer) == owner(&layout));
        let binding = known.unwrap_or_else(|| {
            self.buffers.push(layout);
            self.buffers.len() - 1
        });
        let unit_axis = layout.strides.iter().rposition(|&stride| stride == 1);
        self.words.push(layout.offset() as u32);
        for (axis, (&extent, &stride)) in layout.extents.iter().zip(layout.strides).enumerate() {
            self.words.push(extent as u32);
            self.words
                .extend((Some(axis) != unit_axis).then_some(stride as u32));
        }
        Ok(ViewForm {
            binding: binding as u16,
            rank: layout.extents.len() as u8,
            unit_axis: unit_axis.map(|axis| axis as u8),
            is_empty: layout.extents.contains(&0),
        })
    }
}
