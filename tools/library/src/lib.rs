//! `libgranum_tools`: the built-in tools, for a program that speaks the Kokkos Tools protocol.
//!
//! It leaves out the tuning calls, since merely exporting them changes the tiles that Kokkos picks.

granum_tools::export_built_ins!(always: c"", hooks: []);
