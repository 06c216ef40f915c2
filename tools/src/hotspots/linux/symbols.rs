//! From addresses to functions and lines, and whose code those are.

use std::sync::{Arc, LazyLock};

use addr2line::gimli;
use object::{Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::modules::Module;
use crate::format::{Frame, Site};

/// Whose code a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Program,
    /// A language's or the system's library.
    System,
    /// A lock, as it waits or wakes another thread.
    Lock,
    /// The parts of rayon, OpenMP and Granum's pool that look or wait for work.
    Scheduler,
    /// The rest of rayon and Kokkos.
    Library,
    /// The rest of Granum, wgpu and a GPU's driver.
    Runtime,
}

/// The owners of functions whose names hold one of these words, in the order in which they count.
#[rustfmt::skip]
const BY_NAME: [(Owner, &str); 5] = [
    (Owner::Lock,
        "::lock_contended ::read_contended ::write_contended ::lock_slow ::unlock_slow \
         ::lock_shared_slow ::lock_exclusive_slow futex::Mutex::wake"),
    (Owner::Scheduler,
        "^rayon_core::sleep:: ::wait_until_cold WorkerThread::find_work WorkerThread::steal \
         WorkerThread::take_local_job ^rayon_core::latch:: ^rayon_core::yield_now \
         Registry::yield_now WorkerThread::yield_now ^crossbeam_deque:: ^crossbeam_epoch:: \
         ^granum::backend::pool::board:: ^granum::backend::pool::crew:: \
         ^granum::backend::pool::helper:: ^granum::backend::pool::lead:: HostBarrier spinwait"),
    (Owner::Runtime, "^granum:: ^granum_host:: ^granum_tools:: ^wgpu ^naga:: ^ash:: ^kokkosp_"),
    (Owner::Library, "^rayon:: ^rayon_core:: ^Kokkos::"),
    (Owner::System,
        "^core:: ^std:: ^alloc:: ^hashbrown:: ^parking_lot ^lock_api:: ^quanta:: \
         ^granum_contract:: ^__ ^_start"),
];

/// The same for the names of libraries' files.
#[rustfmt::skip]
const BY_MODULE: [(Owner, &str); 4] = [
    (Owner::Scheduler, "^libgomp ^libomp ^libiomp"),
    (Owner::Runtime, "^libgranum_ ^libvulkan ^libLLVM ^libnvidia ^libGLX_ ^libcuda ^libamdhip"),
    (Owner::Library, "kokkos"),
    (Owner::System, "^libc. ^libc- ^libm. ^libm- ^libmvec ^libpthread ^libstdc++ ^libc++ ^libgcc ^ld- ^["),
];

/// The same for source files, since line tables give an inlined function no path.
#[rustfmt::skip]
const BY_FILE: [(Owner, &str); 3] = [
    (Owner::System,
        "^/rustc/ ^/rust/deps/ /lib/rustlib/ /include/c++/ ^/usr/lib/gcc/ /hashbrown- /lock_api- \
         /parking_lot /quanta- /crossbeam-"),
    (Owner::Library, "/rayon-1. /rayon-core- /Kokkos_"),
    (Owner::Runtime, "/granum-0. /granum-host- /granum-tools- /granum-contract- /wgpu"),
];

/// `^` stands for the start of `text`.
fn owner_by(table: &[(Owner, &str)], text: &str) -> Option<Owner> {
    let is_in = |word: &str| match word.strip_prefix('^') {
        Some(start) => text.trim_start_matches(['<', '&']).starts_with(start),
        None => text.contains(word),
    };
    let mut rows = table.iter();
    rows.find_map(|(owner, words)| words.split_whitespace().any(is_in).then_some(*owner))
}

/// Whether a file is Granum's, in a checkout of its source.
fn is_in_checkout(file: &str) -> bool {
    static ROOT: LazyLock<&str> = LazyLock::new(|| env!("CARGO_MANIFEST_DIR").trim_end_matches("tools"));
    let folders = ["core/src/", "tools/src/", "tools-api/"];
    (file.strip_prefix(*ROOT)).is_some_and(|rest| folders.iter().any(|it| rest.starts_with(it)))
}

/// The function that has an address, and those that were inlined into it there.
#[derive(Debug)]
pub(super) struct Call {
    /// From the innermost. The last is the function itself.
    pub(super) frames: Vec<(Frame, Owner)>,
}

impl Call {
    pub(super) fn function(&self) -> &(Frame, Owner) {
        &self.frames[self.frames.len() - 1]
    }
}

type Reader = gimli::EndianSlice<'static, gimli::LittleEndian>;

/// A module's symbols and its debug information.
struct Names {
    /// Each function's start and name, in order.
    symbols: Vec<(u64, &'static str)>,
    lines: Option<addr2line::Context<Reader>>,
}

impl Names {
    fn read(module: &Module) -> Self {
        let all = module.file.iter().flat_map(|it| it.symbols().chain(it.dynamic_symbols()));
        let functions = all.filter(|it| it.kind() == SymbolKind::Text && it.address() > 0);
        let mut symbols = Vec::from_iter(functions.filter_map(|it| Some((it.address(), it.name().ok()?))));
        // Of several names for one function, the shortest is the usual one.
        symbols.sort_unstable_by_key(|&(start, name)| (start, std::cmp::Reverse(name.len())));
        let section = |id: gimli::SectionId| {
            let bytes = module.section(id.name()).map_or(&[][..], |(_, bytes)| bytes);
            Ok::<_, gimli::Error>(Reader::new(bytes, gimli::LittleEndian))
        };
        let lines = gimli::Dwarf::load(section).and_then(addr2line::Context::from_dwarf);
        let lines = lines.ok();
        Self { symbols, lines }
    }

    /// The name of the function that starts at or after `start`, and before `address`.
    fn symbol(&self, start: u64, address: u64) -> Option<String> {
        let before = self.symbols.partition_point(|symbol| symbol.0 <= address);
        let &(at, name) = self.symbols[..before].last()?;
        (at >= start).then(|| readable(name))
    }

    /// Each function's name and line, from the innermost.
    fn inlined(&self, address: u64) -> Vec<(Option<String>, Option<Site>)> {
        let lookup = self.lines.as_ref().map(|lines| lines.find_frames(address).skip_all_loads());
        let mut frames = lookup.and_then(Result::ok);
        let frames = std::iter::from_fn(|| frames.as_mut()?.next().ok()?);
        Vec::from_iter(frames.map(|frame| {
            let name = frame.function.as_ref().and_then(|it| it.raw_name().ok());
            let site = frame.location.and_then(|at| {
                let (file, line) = (at.file?.to_owned(), at.line.unwrap_or(0));
                Some(Site { file, line })
            });
            (name.map(|name| readable(&name)), site)
        }))
    }
}

/// A symbol as its source has it, without generic arguments.
fn readable(symbol: &str) -> String {
    let in_cpp = || {
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()
    };
    let name = match rustc_demangle::try_demangle(symbol) {
        Ok(name) => format!("{name:#}"),
        Err(_) => (symbol.starts_with("_Z").then(in_cpp).flatten()).unwrap_or(symbol.to_owned()),
    };
    let (mut short, mut depth, mut last) = (String::new(), 0_usize, ' ');
    for c in name.chars() {
        let opens = c == '<' && (depth > 0 || (last.is_alphanumeric() || last == '}') && !short.ends_with("operator"));
        depth += usize::from(opens);
        short.extend((depth == 0).then_some(c));
        depth -= usize::from(c == '>' && last != '-' && depth > 0);
        last = c;
    }
    // The body of a `#[kernel]` function lies in a closure inside a function of its name.
    let mut steps = Vec::from_iter(short.split("::"));
    if let Some(at) = steps.windows(3).position(|it| it[0] == it[2] && it[1] == "{{closure}}") {
        steps.drain(at..at + 2);
    }
    steps.join("::")
}

/// Finds the calls at addresses. It reads a module's debug information when it first needs that.
#[derive(Default)]
pub(super) struct Symbols(FxHashMap<u64, Names>);

impl Symbols {
    pub(super) fn call_at(&mut self, module: Option<&Arc<Module>>, address: u64) -> Call {
        let frame = |function: String, site: Option<Site>, owner| {
            let (is_own, site) = (owner == Owner::Program, site.filter(|it| it.line > 0));
            let site = site.map(|site| Site { file: shorten(&site.file), ..site });
            (Frame { function, site, is_own }, owner)
        };
        let Some(module) = module else {
            // Only a software GPU makes code as it runs.
            let frames = vec![frame("(generated code)".to_owned(), None, Owner::Runtime)];
            return Call { frames };
        };
        let names = self.0.entry(module.addresses.start).or_insert_with(|| Names::read(module));
        let in_file = |address: u64| address.wrapping_sub(module.bias);
        let start = module.function_around(address).map_or(0, |it| in_file(it.start));
        let symbol = names.symbol(start, in_file(address));
        let mut inlined = names.inlined(in_file(address));
        let (name, site) = inlined.pop().unwrap_or_default();
        inlined.push((symbol.or(name), site));
        let of_module = owner_by(&BY_MODULE, &module.name);
        let frames = inlined.into_iter().map(|(name, site)| {
            let name = name.unwrap_or_else(|| format!("({})", module.name));
            let file = site.as_ref().map_or("", |site| &site.file);
            let is_lock = name.contains("_lock") && of_module == Some(Owner::System);
            let owner = (is_lock.then_some(Owner::Lock).or(of_module))
                .or_else(|| owner_by(&BY_NAME, &name))
                .or_else(|| owner_by(&BY_FILE, file))
                .or_else(|| is_in_checkout(file).then_some(Owner::Runtime));
            frame(name, site, owner.unwrap_or(Owner::Program))
        });
        let frames = frames.collect();
        Call { frames }
    }
}

/// A file's path from the working folder, if it lies in that.
fn shorten(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = std::path::Path::new(file);
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}
