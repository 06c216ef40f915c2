//! What the CPU back ends promise beyond the conformance suite.

#![deny(unsafe_code)]

mod data;
mod panics;
mod properties;
mod repeatable;
mod threads;
mod valgrind;

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}

/// Runs `work`, and fails instead of hanging if it never ends.
fn ends<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (result, receiver) = mpsc::channel();
    thread::spawn(move || result.send(work()));
    receiver
        .recv_timeout(Duration::from_secs(90))
        .expect("it hung or panicked")
}

/// The message of the panic in `work`.
fn panic_of<T>(work: impl FnOnce() -> T) -> String {
    let Err(panic) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) else {
        panic!("nothing panicked");
    };
    match panic.downcast::<String>() {
        Ok(message) => *message,
        Err(panic) => panic.downcast::<&str>().unwrap().to_string(),
    }
}
