//! A tool that keeps a thread-local with a destructor, and panics on request.

use granum::tool::{Kernel, Label, Span, Time, Tool, export_tool};

struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        eprintln!("awkward: a thread has ended");
    }
}

thread_local!(static FAREWELL: Farewell = const { Farewell });

#[derive(Default)]
struct Awkward;

export_tool! {
    impl Tool for Awkward {
        fn end_kernel(&self, kernel: &Kernel, _id: u64, _span: Span) {
            FAREWELL.with(|_| ());
            let Kernel { kind, label, extents, shape, work, device, .. } = kernel;
            let (bytes, device) = (work.bytes, device.name);
            eprintln!("awkward: {kind} {label} {extents:?} {shape}, {bytes} bytes on {device}");
        }

        fn mark(&self, label: Label, _time: Time) {
            panic!("asked to by {label}");
        }

        fn finish(&self) {
            eprintln!("awkward: finished");
        }
    }
}
