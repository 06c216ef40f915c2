//! Runs the measuring loops on several threads at once, at the size of each cache.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

use granum_tools_api::process;
use memmap2::MmapMut;
use parking_lot::Mutex;

use super::loops::Loop;
use crate::format::{Hardware, Level, Limits};

/// How long a loop is repeated for one reading, and how many readings give the best.
const READING: Duration = Duration::from_millis(3);
const READINGS: usize = 4;

/// Memory is taken in pieces, so that all threads stop together however their speeds differ.
const PIECE_BYTES: usize = 1536 << 10;

/// The bytes that stand for memory are four times those of the last cache, within these bounds.
const MEMORY_BYTES: [usize; 2] = [384 << 20, 768 << 20];

/// What tells one measurement from another.
pub(super) fn key(hardware: &Hardware, threads: usize) -> String {
    let (cpu, all) = (hardware.cpu.as_deref(), hardware.threads.max(1));
    let (threads, caches) = (threads.clamp(1, all), caches(all));
    format!(
        "{threads} of {all} threads of {}, {caches:?}",
        cpu.unwrap_or(&hardware.arch)
    )
}

/// The bytes of each level of data cache that `threads` have together.
fn caches(threads: usize) -> Vec<usize> {
    let all = thread::available_parallelism().map_or(1, usize::from);
    let cache = |index| {
        let folder = format!("/sys/devices/system/cpu/cpu0/cache/index{index}");
        let read = |name| fs::read_to_string(format!("{folder}/{name}")).ok();
        let size: usize = read("size")?.trim().strip_suffix('K')?.parse().ok()?;
        let digits = read("shared_cpu_map")?;
        let sharers = (digits.chars().filter_map(|it| it.to_digit(16))).map(u32::count_ones);
        let copies = all
            .div_ceil(sharers.sum::<u32>().max(1) as usize)
            .min(threads);
        (read("type")?.trim() != "Instruction").then_some(size * 1024 * copies)
    };
    match Vec::from_iter((0..8).filter_map(cache)) {
        // Where the system does not say, these are at or below the sizes of today's processors.
        none if none.is_empty() => vec![(32 << 10) * threads, (256 << 10) * threads, 8 << 20],
        caches => caches,
    }
}

/// The limits, and whether the threads had the cores to themselves.
pub(super) fn measure(threads: usize) -> Result<(Limits, bool), &'static str> {
    let caches = caches(threads);
    let last = caches[caches.len() - 1];
    let memory_bytes = (4 * last).clamp(MEMORY_BYTES[0], MEMORY_BYTES[1]);
    let team = Team::new(threads, memory_bytes).ok_or("there is too little memory")?;

    let (start, cpu_start) = (Instant::now(), process::cpu_time());
    let [single, double] = [Loop::Single, Loop::Double].map(|it| team.rate(it, 0));
    let used = process::cpu_time().saturating_sub(cpu_start);
    let was_alone = used.div_duration_f64(start.elapsed()) > 0.75 * threads as f64;

    let level = |name: String, bytes: usize| Level {
        name,
        bytes: None,
        triad_gb_per_s: team.rate(Loop::Triad, bytes),
        update_gb_per_s: Some(team.rate(Loop::Update, bytes)),
        read_gb_per_s: Some(team.rate(Loop::Read, bytes)),
    };
    team.rate(Loop::Touch, memory_bytes);
    let mut memory = level(Level::MEMORY.to_owned(), memory_bytes);
    let (mut levels, mut below) = (Vec::new(), 0);
    for (number, &size) in (1..).zip(&caches) {
        let mut bytes = (size / 2).min(memory_bytes / 2);
        if below > 0 {
            bytes = bytes.min(3 * below);
        }
        let mut cache = level(format!("L{number}"), bytes);
        // Other machines on the host share the last cache, so less stays in it than it holds.
        let halfway = (cache.triad_gb_per_s * memory.triad_gb_per_s).sqrt();
        let is_kept = |bytes| size != last || team.rate(Loop::Triad, bytes) > halfway;
        while bytes * 3 / 2 <= size.min(memory_bytes / 2) && is_kept(bytes * 3 / 2) {
            bytes = bytes * 3 / 2;
        }
        cache.bytes = Some(if size == last { bytes } else { size } as u64);
        levels.extend((size > below).then_some(cache));
        below = size;
    }
    let streaming = team.rate(Loop::StreamingTriad, memory_bytes);
    memory.triad_gb_per_s = memory.triad_gb_per_s.max(streaming);
    levels.push(memory);
    let limits = Limits {
        device: "cpu".to_owned(),
        threads,
        levels,
        f32_gflop_per_s: single,
        f64_gflop_per_s: Some(double),
        ..Limits::default()
    };
    Ok((limits, was_alone))
}

/// The memory of each measuring thread.
struct Team(Vec<Mutex<MmapMut>>);

impl Team {
    fn new(threads: usize, bytes: usize) -> Option<Self> {
        let block = |_| {
            let block = MmapMut::map_anon(bytes / threads).ok()?;
            // Large views are on huge pages too.
            #[cfg(target_os = "linux")]
            let _ = block.advise(memmap2::Advice::HugePage);
            Some(Mutex::new(block))
        };
        let has_room = available_bytes().is_none_or(|available| available > 2 * bytes);
        (0..threads)
            .map(block)
            .collect::<Option<_>>()
            .filter(|_| has_room)
            .map(Self)
    }

    /// The best reading of all threads together on `bytes` in all, in GB/s or GFLOP/s.
    fn rate(&self, work: Loop, bytes: usize) -> f64 {
        let (arrived, share) = (AtomicUsize::new(0), bytes / self.0.len());
        let (piece, length) = match work {
            Loop::Touch => (share, Duration::ZERO),
            _ if bytes >= MEMORY_BYTES[0] => (PIECE_BYTES, 3 * READING),
            _ => (share, READING),
        };
        let read = |block: &Mutex<MmapMut>| {
            let (data, piece, mut at) = (&mut block.lock()[..share], piece.min(share), 0);
            let reading = |number: usize| {
                // A thread that had slept here would start late.
                arrived.fetch_add(1, Relaxed);
                while arrived.load(Relaxed) < (number + 1) * self.0.len() {
                    thread::yield_now();
                }
                let (start, mut done) = (Instant::now(), 0.0);
                loop {
                    at = if at + piece > share { 0 } else { at };
                    done += work.run(&mut data[at..at + piece]);
                    at += piece;
                    if start.elapsed() >= length {
                        return (start, Instant::now(), done);
                    }
                }
            };
            Vec::from_iter((0..if work == Loop::Touch { 1 } else { READINGS }).map(reading))
        };
        let all: Vec<_> = thread::scope(|scope| {
            let threads = Vec::from_iter(self.0.iter().map(|block| scope.spawn(|| read(block))));
            threads
                .into_iter()
                .filter_map(|it| it.join().ok())
                .collect()
        });
        let together = |reading: usize| {
            let each = || all.iter().filter_map(|thread| thread.get(reading));
            let span = each().map(|it| it.1).max()? - each().map(|it| it.0).min()?;
            Some(each().map(|it| it.2).sum::<f64>() / span.as_nanos() as f64)
        };
        (0..READINGS).filter_map(together).fold(0.0, f64::max)
    }
}

/// The memory that the system and this process's control group can still give, where Linux says.
fn available_bytes() -> Option<usize> {
    let info = fs::read_to_string("/proc/meminfo").ok()?;
    let line = info
        .lines()
        .find_map(|it| it.strip_prefix("MemAvailable:"))?;
    let system = line.trim().strip_suffix(" kB")?.parse::<usize>().ok()? << 10;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = groups.lines().find_map(|line| line.strip_prefix("0::"));
    let own = std::path::PathBuf::from(format!("/sys/fs/cgroup{}", own.unwrap_or_default()));
    let room = |group: &std::path::Path| {
        let read = |name| {
            fs::read_to_string(group.join(name))
                .ok()?
                .trim()
                .parse::<usize>()
                .ok()
        };
        Some(read("memory.max")?.saturating_sub(read("memory.current")?))
    };
    own.ancestors().filter_map(room).chain([system]).min()
}
