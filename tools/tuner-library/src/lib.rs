//! `libgranum_tuner`: the built-in tools with the tuning calls, for a Kokkos built with tuning.

granum_tools::export_built_ins!(always: c"tune", hooks: [choose]);
