//! The contract between Granum and its tools.
//!
//! A tool implements [`Tool`], and only the hooks that it needs. A program takes it in
//! `granum::init`, and [`export_tool!`] makes it a library that Granum and Kokkos programs load.
//!
//! ```
//! use granum_tools_api::{Kernel, Span, Tool};
//!
//! struct Slow;
//!
//! impl Tool for Slow {
//!     fn end_kernel(&self, kernel: &Kernel, _id: u64, span: Span) {
//!         if span.nanos() > 1_000_000 {
//!             eprintln!("{:?} took {} ns", kernel.label, span.nanos());
//!         }
//!     }
//! }
//! ```
//!
//! Every event has a constructor, so a tool can be tested with no runtime:
//!
//! ```
//! use granum_tools_api::record::Recorder;
//! use granum_tools_api::{Extents, Kernel, KernelKind, Span, Time, Tool};
//!
//! let mut kernel = Kernel::new("axpy", KernelKind::For);
//! kernel.extents = Extents::new(&[1000]);
//! let tool = Recorder::new();
//! let id = tool.begin_kernel(&kernel);
//! tool.end_kernel(&kernel, id, Span { start: Time::from_nanos(0), end: Time::from_nanos(50) });
//! assert_eq!(tool.take()[1].to_string(), "end for axpy");
//! ```

// An exported tool carries a host, and the host is built on the contract. So the contract is a
// crate of its own, and this one joins the two.
pub use granum_contract::*;
/// Makes a `cdylib` crate into a tool that Granum and Kokkos can both load.
///
/// Put it around the implementation of [`Tool`](crate::Tool), for a type that has a `Default`:
///
/// ```standalone_crate
/// use granum_tools_api::{Kernel, Span, Tool, export_tool};
///
/// #[derive(Default)]
/// struct Echo;
///
/// export_tool! {
///     impl Tool for Echo {
///         fn end_kernel(&self, kernel: &Kernel, _id: u64, span: Span) {
///             eprintln!("{:?} took {} ns", kernel.label, span.nanos());
///         }
///     }
/// }
/// # fn main() {}
/// ```
///
/// The library exports the callbacks for the hooks that are written there, both halves of each
/// pair, and those that start it, describe the runtime and finish it. A region hook brings the
/// kernel callbacks too, since a region inside a kernel must not fence. It exports no others,
/// because Kokkos picks tiles by what a tool exports. So a kernel's path has regions in it only for
/// a tool with a region hook. Shares and device times do not cross the boundary, and nor does a
/// panic.
///
/// For tools that are implemented elsewhere or chosen at run time, give a function that makes them
/// and name the hooks:
///
/// ```standalone_crate
/// use granum_tools_api::{Runtime, Tool, export_tool};
///
/// fn tools(_runtime: Runtime) -> Vec<Box<dyn Tool>> {
///     Vec::new()
/// }
///
/// export_tool!(tools, [end_kernel, end_region]);
/// # fn main() {}
/// ```
pub use granum_host::export_tool;
