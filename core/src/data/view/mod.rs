//! Arrays of any rank: owned and labelled, or borrowed and split.

mod allocation;
mod atomic;
mod borrow;
mod convert;
mod iter;
mod layout;
mod owned;
mod part;
mod split;

pub(crate) use allocation::Home;
pub(crate) use allocation::{Allocation, DeviceMemory, HostBlock, Storage};
pub use atomic::{Atomic, AtomicInteger, AtomicValue};
pub use borrow::Borrow;
pub use convert::IntoView;
pub use iter::Iter;
pub(crate) use layout::Layout;
pub use owned::View;
pub use part::{Part, Row, RowMut, Tile, TileMut, ViewMut, ViewRef};
