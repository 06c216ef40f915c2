//! The GPU back end, on the default adapter and on poorer devices made from it.

mod patterns;
mod support;
