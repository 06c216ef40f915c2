//! A tuner that never starts, so that Kokkos's requests find no tool to answer them.

use granum::tool::{Choice, Init, Offer, Tool, ToolError, export_tool};

#[derive(Default)]
struct Chooser;

export_tool! {
    impl Tool for Chooser {
        fn init(&mut self, _init: &Init) -> Result<(), ToolError> {
            Err("it is not meant to".into())
        }

        fn choose(&self, _offer: &Offer<'_>) -> Option<Choice> {
            None
        }
    }
}
