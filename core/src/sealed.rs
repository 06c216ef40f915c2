//! Keeps other crates from implementing a public trait.
//!
//! A sealed trait has a constant of a type that only this crate can name.

/// The type of that constant.
#[derive(Debug)]
pub struct Seal;

/// Seals the trait that it is written in.
macro_rules! sealed {
    () => {
        /// Only Granum can implement this trait.
        #[doc(hidden)]
        const SEAL: $crate::sealed::Seal;
    };
}

/// Goes in each implementation of a sealed trait.
macro_rules! seal {
    () => {
        const SEAL: $crate::sealed::Seal = $crate::sealed::Seal;
    };
}
