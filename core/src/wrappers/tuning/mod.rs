//! Lets a tuner choose the application's own variables.
//!
//! Declare each [`Variable`] once, and run the code that depends on them in a [`Context`]. With
//! `GRANUM_TOOLS=tune` each run of that code may be a trial; with no tuner the variables have
//! their defaults.
//!
//! ```
//! use granum::tuning::{Context, Variable};
//!
//! let sorts: [(_, fn(&mut [u32])); 2] =
//!     [("stable", <[u32]>::sort), ("unstable", <[u32]>::sort_unstable)];
//! let sort = Variable::alternatives("sort", sorts);
//!
//! let mut keys = vec![3, 1, 2];
//! Context::new("order").size(keys.len()).fastest(&sort, |sort| sort(&mut keys));
//! assert_eq!(keys, [1, 2, 3]);
//! ```

mod context;
mod variable;

pub use context::Context;
pub use variable::{Variable, Variables};
