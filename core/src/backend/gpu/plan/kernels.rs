//! The kernels of a dispatch, in the form that the compiler takes.

use crate::backend::Dispatch;
use crate::backend::stencil::Fitted;
use crate::compiler::Shader;
use crate::compiler::wgsl::Part;
use crate::data::Argument;
use crate::error::{Result, error};
use crate::kernel::Erased;

/// A `#[kernel]` function, with its arguments.
pub(super) struct Described<'a> {
    shader: fn() -> Shader,
    arguments: Vec<Argument<'a>>,
}

impl<'a> Described<'a> {
    pub(super) fn new(kernel: &'a dyn Erased) -> Result<Self> {
        let shader = kernel.origin().shader.ok_or_else(|| {
            error!(
                Unsupported,
                "a closure cannot run on a GPU; write it as a `#[kernel]` function"
            )
        })?;
        Ok(Self {
            shader,
            arguments: kernel.arguments(),
        })
    }

    /// Checks that its zipped data contains the dispatch's range, since the shader does not.
    pub(super) fn over_range(dispatch: &Dispatch<'_>, kernel: &'a dyn Erased) -> Result<Self> {
        let described = Self::new(kernel)?;
        if dispatch.items()? > 0 {
            described.check(dispatch.geometry.end())?;
        }
        Ok(described)
    }

    /// The kernel that receives the dispatch's total, unless the host can run it.
    pub(super) fn receiver(dispatch: &Dispatch<'a>) -> Result<Option<Self>> {
        let Some(then) = dispatch.then.filter(|then| !then.covers(&[1])) else {
            return Ok(None);
        };
        let then = Self::new(then)?;
        then.check(&[1])?;
        Ok(Some(then))
    }

    fn check(&self, end: &[usize]) -> Result<()> {
        self.arguments
            .iter()
            .try_for_each(|argument| argument.check_shape(end))
    }

    /// As [`Self::part`], for the kernel of `dispatch`. A stencil is spared its bounds checks.
    pub(super) fn body(&self, dispatch: &Dispatch<'_>) -> Part<'_, 'a> {
        match Fitted::of(dispatch) {
            Some(_) => Part::Stencil(self.shader, &self.arguments, dispatch.geometry.end().len()),
            None => self.part(),
        }
    }

    /// The items that each thread of a large `parallel_for` takes. Several keep enough loads in
    /// flight where an item has few bytes, and cost registers where it has many.
    pub(super) fn items_each(&self) -> u32 {
        let bytes = self.arguments.iter().map(|argument| match argument {
            Argument::View { layout, .. } if !layout.extents.is_empty() => layout.element_bytes,
            _ => 0,
        });
        if bytes.sum::<usize>() >= 64 { 1 } else { 4 }
    }

    pub(super) fn part(&self) -> Part<'_, 'a> {
        Part::Kernel(self.shader, &self.arguments)
    }
}
