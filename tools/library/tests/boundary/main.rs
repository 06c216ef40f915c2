//! The C boundary, in both directions, with real shared libraries.
#![cfg(target_os = "linux")]

mod exported;
mod fences;
mod figures;
mod kokkos;
mod layout;
mod loaded;
mod privileged;
mod support;
mod tuning;
mod unwinding;
mod valgrind;
