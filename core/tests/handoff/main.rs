//! Checks the pool's own source under every interleaving and memory ordering that loom can find.

#[allow(dead_code)]
#[path = "../../src/backend/pool/board.rs"]
mod board;
mod boards;
#[allow(dead_code)]
#[path = "../../src/backend/pool/crew.rs"]
mod crew;
mod crews;

mod sync {
    pub(super) use loom::hint::spin_loop;
    pub(super) use loom::sync::atomic::{
        AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, fence,
    };
    pub(super) use loom::sync::{Condvar, Mutex};
}
