//! Whether the process has privileges that whoever started it lacks.
//!
//! The environment and the working folder of such a process are its caller's to choose. Neither
//! may decide what it loads or where it writes.

/// The kinds of program that are privileged, for messages.
pub const PRIVILEGED: &str = "this program is set-uid, set-gid or has file capabilities";

/// Whether this process gained privileges when it was executed.
pub fn is_privileged() -> bool {
    cfg_select! {
        any(target_os = "linux", target_os = "android") => {
            // SAFETY: `getauxval` takes any number, and only reads what the kernel passed.
            unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
        }
        unix => {
            unsafe extern "C" {
                safe fn issetugid() -> std::ffi::c_int;
            }
            issetugid() != 0
        }
        _ => false,
    }
}
