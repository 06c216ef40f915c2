//! A tool that counts kernels and names the slowest call. It loads into Granum and Kokkos alike.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use granum_tools_api::{Kernel, Span, Tool, export_tool};

#[derive(Default)]
struct Slowest {
    calls: AtomicU64,
    record: Mutex<Option<(u64, Kernel)>>,
}

export_tool! {
    impl Tool for Slowest {
        fn end_kernel(&self, kernel: &Kernel, _id: u64, span: Span) {
            self.calls.fetch_add(1, Relaxed);
            let mut record = self.record.lock().unwrap();
            if record.is_none_or(|(nanos, _)| span.nanos() > nanos) {
                *record = Some((span.nanos(), *kernel));
            }
        }

        fn finish(&self) {
            if let Some((nanos, Kernel { label, extents, .. })) = *self.record.lock().unwrap() {
                let calls = self.calls.load(Relaxed);
                eprintln!("slowest of {calls} kernels: {label:?} over {extents:?}, {nanos} ns");
            }
        }
    }
}
