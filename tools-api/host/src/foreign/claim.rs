//! Lets only one copy of Granum in a process initialise a library.
//!
//! Copies share no memory, so they compete for a lock on an empty file that is named after the
//! process and the library's address. That the library was loaded already proves nothing: profilers
//! are often preloaded.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::{env, process};

use crate::privilege::is_privileged;

struct Claim {
    process: u32,
    path: PathBuf,
    _lock: File,
}

static CLAIMS: Mutex<Vec<Claim>> = Mutex::new(Vec::new());

/// Claims the built-in tools, for a program that runs them beside a tool that chains, or for a
/// library of them behind that tool. Returns false if the other has claimed them.
pub fn claim_built_ins() -> bool {
    claim(0)
}

/// Claims the library at `address` until the process exits. Returns false if it is claimed already.
/// The claim succeeds if no file can be locked, and in a privileged process, which makes no file in
/// a folder that others control.
pub(super) fn claim(address: usize) -> bool {
    if is_privileged() {
        return true;
    }
    let process = process::id();
    let path = env::temp_dir().join(format!("granum-{process}-{address:x}.lock"));
    let Ok(file) = File::create_new(&path).or_else(|_| File::open(&path)) else {
        return true;
    };
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return false;
    }
    let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
    if claims.is_empty() {
        // SAFETY: `remove_files` does not unwind, and this library is never unloaded.
        unsafe { libc::atexit(remove_files) };
    }
    claims.push(Claim {
        process,
        path,
        _lock: file,
    });
    true
}

extern "C" fn remove_files() {
    // In a forked child, the lock may belong to a thread that is not there.
    if let Ok(claims) = CLAIMS.try_lock() {
        for claim in claims.iter().filter(|claim| claim.process == process::id()) {
            let _ = fs::remove_file(&claim.path);
        }
    }
}
