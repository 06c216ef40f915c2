//! Times stay right in a run of weeks, and when the processor's counter leaps.

use granum::tool::{Region, Span, Time, Tool};
use granum_tools::{Run, Timer};

use crate::support::*;

const DAY: u64 = 86_400_000_000_000;

#[test]
fn self_time_is_exact_however_long_the_children_take() {
    let events = granum::record(|| {
        let _outer = granum::region("outer");
        let _middle = granum::region("middle");
        let _inner = granum::region("inner");
    });
    let [outer, middle, inner] = [0, 1, 2].map(|index| match events[index] {
        granum::tool::record::Event::BeginRegion(region) => region,
        ref other => panic!("{other}"),
    });
    let results = Results::new();
    let mut timer = Timer::new(Run::new(results.path()));
    let init = granum::tool::Init::new(granum::tool::Runtime::Granum, || ());
    timer.init(&init).unwrap();

    let today = std::cell::Cell::new(0);
    let now = || Time::from_nanos(today.get() * DAY);
    let call = |mut region: Region, own_days: u64, children: &dyn Fn()| {
        region.start = now();
        let id = timer.begin_region(&region);
        children();
        today.update(|day| day + own_days);
        let (start, end) = (region.start, now());
        timer.end_region(&region, id, Span { start, end });
    };
    call(outer, 1, &|| {
        for days in [1, 4, 2, 30, 3] {
            call(middle, 1, &|| call(inner, days, &|| ()));
        }
    });
    timer.finish();

    let profile = results.profile();
    let self_ns = ["outer", "outer/middle", "outer/middle/inner"];
    let self_ns = self_ns.map(|path| node(&profile, path).self_ns);
    assert_eq!(self_ns, [DAY, 5 * DAY, 40 * DAY]);
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod counter {
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
    use std::time::{Duration, Instant};

    use super::*;

    /// What this program's own readings of the counter are off by.
    static OFFSET: AtomicI64 = AtomicI64::new(0);

    fn set_counter(mode: libc::c_int) {
        // SAFETY: this only sets whether `rdtsc` traps on the calling thread.
        assert_eq!(unsafe { libc::prctl(libc::PR_SET_TSC, mode) }, 0);
    }

    /// Does the work of a trapped `rdtsc` or `rdtscp`. The system's clock gets the true count.
    extern "C" fn emulate(_: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
        const RIP: usize = libc::REG_RIP as usize;
        set_counter(libc::PR_TSC_ENABLE);
        // SAFETY: the kernel passes the context of the trap, whose instruction is mapped and two
        // bytes long or more. The other two calls take no pointer.
        let (registers, opcode, ticks, vdso) = unsafe {
            let registers = &mut (*context).uc_mcontext.gregs;
            let opcode = (registers[RIP] as *const [u8; 2]).read();
            let vdso = libc::getauxval(libc::AT_SYSINFO_EHDR) as i64;
            (registers, opcode, std::arch::x86_64::_rdtsc(), vdso)
        };
        set_counter(libc::PR_TSC_SIGSEGV);
        let is_system = (vdso..vdso + (1 << 16)).contains(&registers[RIP]);
        let ticks = ticks.wrapping_add_signed(if is_system { 0 } else { OFFSET.load(Relaxed) });
        registers[libc::REG_RAX as usize] = i64::from(ticks as u32);
        registers[libc::REG_RDX as usize] = (ticks >> 32) as i64;
        registers[RIP] += match opcode {
            [0x0f, 0x31] => 2,
            [0x0f, 0x01] => 3,
            _ => std::process::abort(),
        };
    }

    #[test]
    fn time_follows_the_system_clock_when_the_counter_leaps() {
        stderr_of(&mut Results::new().command("", || {
            Time::now();
            // SAFETY: all zeros is a valid `sigaction`, and `emulate` has the signature that
            // `SA_SIGINFO` asks for.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = emulate as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO;
                libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
            }
            set_counter(libc::PR_TSC_SIGSEGV);
            for leap in [-1 << 34, 1 << 45, -1 << 28, 1 << 30] {
                let (before, start) = (Instant::now(), Time::now());
                OFFSET.fetch_add(leap, Relaxed);
                sleep_ms(20);
                let measured = Duration::from_nanos(Span::since(start).nanos());
                // Both bounds hold however slow the machine is.
                let slack = Duration::from_millis(1);
                let bounds = Duration::from_millis(20) - slack..before.elapsed() + slack;
                assert!(bounds.contains(&measured), "{measured:?} after {leap}");
            }
        }));
    }
}
