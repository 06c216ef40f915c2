//! Data: values, the views that hold them, and operands, which split views among iterations.
//!
//! Nothing here knows a back end. Views are made and copied in `dispatch`.

pub(crate) mod index;
mod operand;
mod value;
mod view;

pub use self::{operand::*, value::*, view::*};
