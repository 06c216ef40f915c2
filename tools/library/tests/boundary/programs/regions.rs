//! A tool that times regions, and has no other hook.

use granum::tool::{Region, Span, Tool, export_tool};

#[derive(Default)]
struct Regions;

export_tool! {
    impl Tool for Regions {
        fn end_region(&self, region: &Region, _id: u64, span: Span) {
            eprintln!("regions: {} took {} ns", region.label, span.nanos());
        }
    }
}
