//! Arrays of any rank: owned and labelled, or borrowed and split.

mod allocation;
mod atomic;
mod borrow;
mod convert;
mod copy;
mod iter;
mod owned;
mod part;
mod split;

pub(crate) use allocation::Allocation;
pub use atomic::{Atomic, AtomicInteger, AtomicValue};
pub use borrow::Borrow;
pub use convert::IntoView;
#[cfg(feature = "gpu")]
pub(crate) use copy::copy_on_host;
pub use copy::deep_copy;
pub use iter::Iter;
pub use owned::View;
pub(crate) use part::Layout;
pub use part::{Part, Row, RowMut, ViewMut, ViewRef};
