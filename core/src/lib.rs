//! Labelled parallel loops on CPU threads and GPUs.
