//! When the program started, and the CPU time that it has used since. For Granum's own crates.
//!
//! The system dates a process from its fork, which for `cargo run` or a shell's last command is
//! long before the program replaced it. So a copy of this crate in the executable takes the moment
//! at which it was loaded. A library may be loaded much later, and has to ask the system.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// The variable in which `granum run` says when it started the program, in ns since 1970.
pub const STARTED: &str = "GRANUM_STARTED";

/// A moment, with the CPU time that the process had used by then.
#[derive(Clone, Copy, Debug)]
struct Start {
    moment: Instant,
    cpu: Duration,
}

impl Start {
    /// The start of a program that has run for `age`, and used `cpu` in that time.
    fn ago(age: Duration, cpu: Duration) -> Self {
        let now = Instant::now();
        Self {
            moment: now.checked_sub(age).unwrap_or(now),
            cpu: system::cpu_time().saturating_sub(cpu),
        }
    }
}

static START: OnceLock<Start> = OnceLock::new();

/// When this code was loaded, and into which process: a forked child inherits it.
static LOADED: OnceLock<(u32, Start)> = OnceLock::new();

#[used]
#[cfg_attr(
    all(unix, not(target_vendor = "apple")),
    unsafe(link_section = ".init_array")
)]
#[cfg_attr(
    target_vendor = "apple",
    unsafe(link_section = "__DATA,__mod_init_func")
)]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn note_load() {
        let now = Start::ago(Duration::ZERO, Duration::ZERO);
        let _ = LOADED.set((std::process::id(), now));
    }
    note_load
};

fn start() -> Start {
    *START.get_or_init(|| {
        let loaded = LOADED.get().filter(|(id, _)| *id == std::process::id());
        match (loaded, system::age()) {
            (Some(&(_, start)), age) if age.is_none() || is_in_executable() => start,
            (_, age) => Start::ago(age.unwrap_or_default(), system::cpu_time()),
        }
    })
}

/// When the program started.
pub(crate) fn started() -> Instant {
    start().moment
}

/// Takes a runtime's word that the program has run for `age`, and used `cpu` in that time. This has
/// no effect once the clock has been read.
pub fn assume(age: Duration, cpu: Duration) {
    let _ = START.set(Start::ago(age, cpu));
}

/// The CPU time that all the program's threads have used.
pub fn cpu_time() -> Duration {
    let before = start().cpu;
    system::cpu_time().saturating_sub(before)
}

/// Whether this code is known to be part of the executable, and not of a shared library.
pub fn is_in_executable() -> bool {
    #[cfg(target_os = "linux")]
    {
        let base_of = |address: usize| {
            let mut found = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
            // SAFETY: `dladdr` does not read through `address`, and zeros are a valid `Dl_info`.
            unsafe {
                libc::dladdr(std::ptr::without_provenance(address), found.as_mut_ptr());
                found.assume_init().dli_fbase
            }
        };
        // SAFETY: `getauxval` only reads the process's auxiliary vector.
        let headers = unsafe { libc::getauxval(libc::AT_PHDR) };
        base_of(headers as usize) == base_of((&raw const AT_LOAD).addr())
    }
    #[cfg(not(target_os = "linux"))]
    false
}

#[cfg(unix)]
mod system {
    use std::time::Duration;

    fn read(clock: libc::clockid_t) -> Duration {
        let mut time = std::mem::MaybeUninit::<libc::timespec>::zeroed();
        // SAFETY: `time` is writable, and its zeros are a valid `timespec` if the call fails.
        let time = unsafe {
            libc::clock_gettime(clock, time.as_mut_ptr());
            time.assume_init()
        };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    pub(super) fn cpu_time() -> Duration {
        read(libc::CLOCK_PROCESS_CPUTIME_ID)
    }

    /// The time since the fork, to a hundredth of a second, or since `granum run` if that is less.
    #[cfg(target_os = "linux")]
    pub(super) fn age() -> Option<Duration> {
        // The 22nd field, which is the 20th after the program's name, is the start in clock ticks.
        let stat = std::fs::read("/proc/self/stat").ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let ticks: u64 = fields.nth(19)?.parse().ok()?;
        // SAFETY: `sysconf` only reads a setting.
        let rate = unsafe { libc::sysconf(libc::_SC_CLK_TCK) };
        let forked = Duration::from_secs(ticks).checked_div(rate.try_into().ok()?)?;
        let age = read(libc::CLOCK_BOOTTIME).checked_sub(forked)?;

        let stated = std::env::var(super::STARTED).ok();
        let stated = stated.and_then(|nanos| nanos.parse().ok().map(Duration::from_nanos));
        let since_stated = stated.and_then(|since| read(libc::CLOCK_REALTIME).checked_sub(since));
        Some(age.min(since_stated.unwrap_or(age)))
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn age() -> Option<Duration> {
        None
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::c_void;
    use std::time::Duration;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetCurrentProcess() -> *mut c_void;
        fn GetProcessTimes(
            process: *mut c_void,
            creation: &mut u64,
            exit: &mut u64,
            kernel: &mut u64,
            user: &mut u64,
        ) -> i32;
    }

    pub(super) fn cpu_time() -> Duration {
        let [creation, exit, kernel, user] = &mut [0; 4];
        // SAFETY: The handle is this process's, and a `FILETIME` is laid out as a `u64` is.
        unsafe { GetProcessTimes(GetCurrentProcess(), creation, exit, kernel, user) };
        Duration::from_nanos((*kernel + *user) * 100)
    }

    pub(super) fn age() -> Option<Duration> {
        None
    }
}
