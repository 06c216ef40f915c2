//! What Linux says of this process's threads, and of the machine's load.

use std::{fs, ptr};

use granum_tools_api::process;

pub(super) type ThreadId = libc::pid_t;

pub(super) fn this_thread() -> ThreadId {
    // SAFETY: The call has no arguments, and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as ThreadId }
}

pub(super) fn threads() -> impl Iterator<Item = ThreadId> {
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// The clock that `pthread_getcpuclockid` would give.
pub(super) fn clock_of(thread: ThreadId) -> libc::clockid_t {
    !thread << 3 | 6
}

/// The CPU time of a thread, unless it has ended.
pub(super) fn cpu_ns(thread: ThreadId) -> Option<u64> {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is live.
    let is_alive = unsafe { libc::clock_gettime(clock_of(thread), &mut time) } == 0;
    is_alive.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

fn read(thread: ThreadId, file: &str) -> Option<String> {
    fs::read_to_string(format!("/proc/self/task/{thread}/{file}")).ok()
}

/// The instruction pointer and the stack pointer of a thread that is blocked in a system call.
pub(super) fn blocked_at(thread: ThreadId) -> Option<[u64; 2]> {
    let line = read(thread, "syscall").filter(|line| !line.starts_with('-'))?;
    let mut words = line.split_whitespace().rev();
    let mut next = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    Some([next()?, next()?])
}

/// The time for which a thread could have run, and had no core.
pub(super) fn delay_ns(thread: ThreadId) -> Option<u64> {
    read(thread, "schedstat")?.split(' ').nth(1)?.parse().ok()
}

/// Copies a stack from `sp` up as far as it is mapped, and returns the number of words. It cannot
/// fault, and is async-signal-safe.
pub(super) fn copy_stack(sp: u64, to: &mut [u64]) -> usize {
    let piece = |base: *mut u64| libc::iovec {
        iov_base: base.cast(),
        iov_len: size_of_val(to),
    };
    let from = piece(ptr::without_provenance_mut(sp as usize));
    let to = libc::iovec {
        iov_base: to.as_mut_ptr().cast(),
        ..from
    };
    // SAFETY: The system writes at most the bytes of `to`, and checks every page that it reads.
    let bytes = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    usize::try_from(bytes).unwrap_or(0) / 8
}

/// The CPU time that has been used so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    own_ns: u64,
    all_ns: u64,
    /// What the host of a virtual machine has given to others.
    stolen_ns: u64,
}

impl Load {
    pub(super) fn now() -> Self {
        /// The unit of `/proc/stat`.
        const TICK_NS: u64 = 10_000_000;
        let text = fs::read_to_string("/proc/stat").unwrap_or_default();
        let words = text.split_whitespace().skip(1).map_while(|it| it.parse().ok());
        let ticks: Vec<u64> = words.collect();
        let ns = |columns: &[usize]| columns.iter().filter_map(|&it| ticks.get(it)).sum::<u64>() * TICK_NS;
        Self {
            own_ns: process::cpu_time().as_nanos() as u64,
            all_ns: ns(&[0, 1, 2]),
            stolen_ns: ns(&[7]),
        }
    }

    /// How much of the threads' `delay_ns` since `start` others can have caused, with our part of
    /// what was stolen. Threads that outnumber the cores also delay each other.
    pub(super) fn kept_off_ns(self, start: Self, delay_ns: u64) -> u64 {
        let own_ns = self.own_ns.saturating_sub(start.own_ns);
        let all_ns = self.all_ns.saturating_sub(start.all_ns).max(own_ns).max(1);
        let stolen_ns = self.stolen_ns.saturating_sub(start.stolen_ns) as f64;
        delay_ns.min(all_ns - own_ns) + (stolen_ns * own_ns as f64 / all_ns as f64) as u64
    }
}
