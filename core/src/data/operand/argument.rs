//! Operands without their types: what error messages and back ends need to know.

use crate::data::{Layout, Pack};
use crate::error::{Error, Result, error, name_view};

/// One parameter of a kernel.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A value that every iteration gets.
    Uniform(&'a dyn Pack),
    /// Zeroed memory for each team: these extents, times the team size if `per_member`.
    Scratch {
        extents: &'a [usize],
        per_member: bool,
    },
    /// A view, of which each iteration gets what `select` says.
    View {
        layout: Layout<'a>,
        writes: bool,
        select: Select<'a>,
    },
}

/// The part of a view that one iteration gets.
#[derive(Clone, Copy, Debug)]
pub enum Select<'a> {
    Element,
    Whole,
    /// The line along this axis.
    Rows(usize),
    /// This many elements, or the rest.
    Chunks(usize),
    /// A box with these sides, or what is left of one.
    Tiles(&'a [usize]),
    /// The elements between two neighbouring offsets, of which the last is `end`.
    Segments {
        offsets: Layout<'a>,
        end: usize,
    },
    /// The element that a list of distinct indices names, all below `end`.
    Scatter {
        indices: Layout<'a>,
        end: usize,
    },
}

impl<'a> Argument<'a> {
    /// Checks that there is an item for each index below `end`, wherever the view's memory is.
    pub(crate) fn check_shape(&self, end: &[usize]) -> Result<()> {
        let &Self::View { layout, select, .. } = self else {
            return Ok(());
        };
        let view = || name_view(layout.label());
        let within = |needed: usize, items: usize| match layout.extents[0] {
            len if len < needed => Err(error!(
                Mismatch,
                "{} has {len} elements, but its offsets or indices need {needed}; check them \
                 against this data",
                view()
            )),
            _ => Ok(items),
        };
        // In two pieces, so that a check that passes allocates nothing.
        let shape: [&[usize]; 2] = match select {
            Select::Whole | Select::Tiles(_) => return Ok(()),
            Select::Element if layout.extents.is_empty() => [&[1], &[]],
            Select::Element => [layout.extents, &[]],
            Select::Rows(axis) => [&layout.extents[..axis], &layout.extents[axis + 1..]],
            Select::Chunks(len) => [&[layout.extents[0].div_ceil(len)], &[]],
            Select::Segments { offsets, end } => {
                [&[within(end, offsets.extents[0].saturating_sub(1))?], &[]]
            }
            Select::Scatter { indices, end } => [&[within(end, indices.extents[0])?], &[]],
        };
        if shape[0]
            .iter()
            .chain(shape[1])
            .zip(end)
            .all(|(extent, end)| end <= extent)
        {
            return Ok(());
        }
        Err(error!(
            Mismatch,
            "{} zips as shape {:?}, but the range needs shape {end:?}; shrink the range or pass \
             larger data",
            view(),
            shape.concat()
        ))
    }

    /// The views that it reads or writes.
    pub(crate) fn layouts(&self) -> impl Iterator<Item = Layout<'a>> + use<'a> {
        let data = match *self {
            Self::View { layout, .. } => Some(layout),
            _ => None,
        };
        data.into_iter().chain(self.list())
    }

    /// The offsets or the indices that say which elements an iteration gets.
    pub(crate) fn list(&self) -> Option<Layout<'a>> {
        match *self {
            Self::View {
                select:
                    Select::Segments { offsets: list, .. } | Select::Scatter { indices: list, .. },
                ..
            } => Some(list),
            _ => None,
        }
    }

    /// Why operands with these `arguments` do not [cover](super::Operand::covers) `end`.
    #[cold]
    pub(crate) fn explain_refusal(arguments: &[Self], end: &[usize]) -> Error {
        let misfit = arguments
            .iter()
            .find_map(|each| each.check_shape(end).err());
        misfit.unwrap_or_else(|| {
            let mut layouts = arguments.iter().flat_map(Self::layouts);
            let away = layouts.find(|layout| !layout.is_on_host());
            Error::not_on_host(away.and_then(|layout| layout.label()))
        })
    }
}

impl std::fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Uniform(_) => f.write_str("Uniform"),
            Self::Scratch { extents, .. } => write!(f, "Scratch({extents:?})"),
            Self::View { layout, select, .. } => write!(f, "{select:?} of {layout:?}"),
        }
    }
}
