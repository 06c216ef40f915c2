//! Whether a dispatch is that of a [`Stencil`] whose views hold its window at every index.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Dispatch;
use crate::compiler::stencil::{Operands, Stencil};
use crate::data::index::MAX_RANK;
use crate::data::{Argument, Select};

thread_local! {
    /// By the address of a kernel's tree, and by its operands.
    static STENCILS: RefCell<FxHashMap<(usize, Operands), Option<Stencil>>> = RefCell::default();
}

/// A stencil that is bound to views which it cannot leave.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fitted {
    pub(crate) stencil: Stencil,
    /// The size of the smallest element that an iteration owns, if it writes to no other operand.
    pub(crate) output_bytes: Option<usize>,
}

impl Fitted {
    pub(crate) fn of(dispatch: &Dispatch<'_>) -> Option<Self> {
        let (shader, geometry) = (dispatch.kernel.origin().shader?, &dispatch.geometry);
        let (mut operands, mut position) = (Operands::default(), 0);
        let (mut least, mut output_bytes, mut writes_more) = ([usize::MAX; MAX_RANK], None, false);
        dispatch.kernel.describe(&mut |argument| {
            let bit = 1_u64.unbounded_shl(position);
            position += 1;
            let Argument::View {
                layout,
                writes,
                select,
            } = argument
            else {
                return;
            };
            match select {
                Select::Whole if layout.extents.len() == geometry.end().len() => {
                    operands.views |= bit;
                    (least.iter_mut().zip(layout.extents)).for_each(|(a, &b)| *a = b.min(*a));
                }
                Select::Element if writes => {
                    operands.outputs |= bit;
                    let bytes = layout.element_bytes;
                    output_bytes = Some(output_bytes.map_or(bytes, |least| bytes.min(least)));
                }
                _ => writes_more |= writes,
            }
        });
        let stencil = STENCILS.try_with(|known| {
            let mut known = known.try_borrow_mut().ok()?;
            let entry = known.entry((shader as usize, operands));
            *entry.or_insert_with(|| Stencil::of(shader(), operands))
        });
        let stencil = stencil.ok()??;
        (stencil
            .window
            .fits(geometry.extents(), geometry.end(), &least))
        .then_some(Self {
            stencil,
            output_bytes: output_bytes.filter(|_| !writes_more),
        })
    }
}
