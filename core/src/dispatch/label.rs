//! What a kernel is called, and the work that it declares.

use std::panic::Location;

use granum_tools_api::{KernelKind, Work};

use crate::backend::Header;

/// A kernel's label: any string, which may also declare the kernel's work.
///
/// The profile gives GB/s and GFLOP/s from a kernel's bytes and operations. Granum derives those
/// where it can, and what a label declares takes their place.
///
/// ```
/// use granum::{KernelLabel, LabelledExt};
/// use rayon::prelude::*;
///
/// let mut xs = vec![1.0_f64; 1000];
/// let label = "scale".with_bytes(16 * xs.len()).with_operations(xs.len());
/// xs.par_iter_mut().labelled(label).for_each(|x| *x *= 2.0);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a label",
    note = "the first argument is a string that names the kernel for the tools"
)]
pub trait KernelLabel: Sized {
    /// The label's text.
    fn text(&self) -> &str;

    /// The declared work of one whole dispatch.
    fn work(&self) -> Work {
        Work::NONE
    }

    /// Declares the bytes that one whole dispatch reads and writes.
    fn with_bytes(self, bytes: usize) -> Declared<Self> {
        Declared {
            work: Work {
                bytes: bytes as u64,
                ..self.work()
            },
            label: self,
        }
    }

    /// Declares the arithmetic operations of one whole dispatch.
    fn with_operations(self, operations: usize) -> Declared<Self> {
        Declared {
            work: Work {
                operations: operations as u64,
                ..self.work()
            },
            label: self,
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: AsRef<str>> KernelLabel for T {
    fn text(&self) -> &str {
        self.as_ref()
    }
}

/// A [`KernelLabel`] that declares its kernel's work.
#[derive(Clone, Copy, Debug)]
pub struct Declared<L> {
    label: L,
    work: Work,
}

impl<L: KernelLabel> KernelLabel for Declared<L> {
    fn text(&self) -> &str {
        self.label.text()
    }

    fn work(&self) -> Work {
        self.work
    }
}

/// The header of a dispatch at the caller's location. `name` replaces an empty label.
#[inline]
#[track_caller]
pub(crate) fn header<'a>(
    label: &'a impl KernelLabel,
    name: &'a str,
    kind: KernelKind,
) -> Header<'a> {
    let text = label.text();
    Header {
        label: if text.is_empty() { name } else { text },
        site: Location::caller(),
        kind,
        work: label.work(),
    }
}
