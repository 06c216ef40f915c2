//! The executable and its libraries, and the unwinding of stacks through them.
//!
//! They are found in `/proc`, since the loader's own list has a lock that a fork would copy.

use std::fs::{self, File};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use addr2line::gimli::{self, UnwindSection};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder as _};
use object::{Object, ObjectSection, ObjectSegment};
use rustc_hash::FxHashMap;

use super::machine_code::Function;

/// The most frames that are unwound.
const DEEPEST: usize = 256;

/// An unknown address has the list of modules read again, but only this often.
const REFRESH: Duration = Duration::from_millis(100);

pub(super) type Elf = object::read::elf::ElfFile64<'static, object::LittleEndian>;

/// A stretch of code from one file.
#[derive(Debug)]
pub(super) struct Module {
    /// The file's name, without its folder.
    pub(super) name: String,
    pub(super) addresses: Range<u64>,
    /// What the loader added to the file's addresses.
    pub(super) bias: u64,
    pub(super) file: Option<Elf>,
}

impl Module {
    /// The module of a line of `/proc/self/maps`, if that is code with a name.
    fn of(line: &str, is_known: impl Fn(u64) -> bool) -> Option<Self> {
        let [range, access, offset, _, _, path] = *Vec::from_iter(line.splitn(6, ' ')) else {
            return None;
        };
        let (hex, path) = (|digits| u64::from_str_radix(digits, 16).ok(), path.trim());
        let (start, end) = range.split_once('-')?;
        let (addresses, offset) = (hex(start)?..hex(end)?, hex(offset)?);
        if !access.contains('x') || path.is_empty() || is_known(addresses.start) {
            return None;
        }
        // A program that is rebuilt as it runs can still be read under this name.
        let is_program = fs::read_link("/proc/self/exe").is_ok_and(|own| own.as_os_str() == path);
        let file = open(if is_program { "/proc/self/exe" } else { path });
        let segments = file.iter().flat_map(Elf::segments);
        let mut starts = segments.map(|segment| (segment.file_range().0, segment.address()));
        let code = starts.by_ref().filter(|(at, _)| at & !0xfff == offset).last();
        Some(Self {
            name: path.rsplit('/').next()?.to_owned(),
            bias: code.map_or(0, |(_, address)| addresses.start.wrapping_sub(address & !0xfff)),
            addresses,
            file: file.filter(|_| code.is_some()),
        })
    }

    /// The file's addresses of a section, and its bytes.
    pub(super) fn section(&self, name: &str) -> Option<(Range<u64>, &'static [u8])> {
        let section = self.file.as_ref()?.section_by_name(name)?;
        let is_plain = section.compressed_file_range().ok()?.format == object::CompressionFormat::None;
        let addresses = section.address()..section.address() + section.size();
        Some((addresses, section.data().ok().filter(|_| is_plain)?))
    }

    /// The addresses in memory of the function that has `address`. Unwind tables give them for a
    /// library with no symbols too.
    pub(super) fn function_around(&self, address: u64) -> Option<Range<u64>> {
        let ((index_at, index), (frames_at, frames)) =
            (self.section(".eh_frame_hdr")?, self.section(".eh_frame")?);
        let bases = gimli::BaseAddresses::default().set_eh_frame_hdr(index_at.start);
        let bases = bases.set_eh_frame(frames_at.start);
        let index = gimli::EhFrameHdr::new(index, gimli::LittleEndian).parse(&bases, 8).ok()?;
        let frames = gimli::EhFrame::new(frames, gimli::LittleEndian);
        let (table, address) = (index.table()?, address.wrapping_sub(self.bias));
        let entry = table.fde_for_address(&frames, &bases, address, gimli::EhFrame::cie_from_offset);
        let entry = entry.ok()?;
        let start = entry.initial_address().wrapping_add(self.bias);
        Some(start..start + entry.len())
    }

    /// The instructions at these addresses in memory.
    pub(super) fn decode(&self, addresses: Range<u64>) -> Option<Function> {
        let (start, len) = (addresses.start.wrapping_sub(self.bias), addresses.end - addresses.start);
        let mut segments = self.file.as_ref()?.segments();
        let bytes = segments.find_map(|segment| segment.data_range(start, len).ok()?)?;
        Some(Function::decode(bytes, addresses.start))
    }
}

/// The file stays mapped until the process ends, as its code does.
fn open(path: &str) -> Option<Elf> {
    let is_plain = fs::metadata(path).ok()?.is_file();
    let file = is_plain.then(|| File::open(path).ok())??;
    // SAFETY: The loader has mapped the same file, so changing it would break the program too.
    let bytes = unsafe { memmap2::Mmap::map(&file) }.ok()?;
    Elf::parse(&**Box::leak(Box::new(bytes))).ok()
}

/// The newest of `modules` that has `address`.
pub(super) fn module_at(modules: &[Arc<Module>], address: u64) -> Option<&Arc<Module>> {
    modules.iter().rfind(|it| it.addresses.contains(&address))
}

#[derive(Default)]
pub(super) struct Unwinder {
    pub(super) modules: Vec<Arc<Module>>,
    tables: UnwinderX86_64<&'static [u8]>,
    cache: CacheX86_64,
    /// By an address in a function, its [`Function::frame_bytes`].
    frames: FxHashMap<u64, Option<u64>>,
    refreshed: Option<Instant>,
}

impl Unwinder {
    /// An address within the running instruction and within each call, from the innermost. One that
    /// recurs is given once. Linux does not tell the `bp` of a blocked thread.
    pub(super) fn unwind(&mut self, ip: u64, sp: u64, bp: Option<u64>, stack: &[u64]) -> Arc<[u64]> {
        let mut read = |at: u64| stack.get((at.wrapping_sub(sp) / 8) as usize).copied().ok_or(());
        let mut registers = UnwindRegsX86_64::new(ip, sp, bp.unwrap_or(0));
        let (mut frame, mut addresses) = (FrameAddress::from_instruction_pointer(ip), Vec::new());
        for _ in 0..DEEPEST {
            let address = frame.address_for_lookup();
            let is_known = self.knows(address);
            if (is_known || addresses.is_empty()) && !addresses.contains(&address) {
                addresses.push(address);
            }
            if bp.is_none() && registers.bp() == 0 && is_known {
                let bytes = self.frame_bytes(address);
                registers.set_bp(bytes.map_or(0, |bytes| registers.sp() + bytes));
            }
            let caller = (self.tables).unwind_frame(frame, &mut registers, &mut self.cache, &mut read);
            match caller.ok().flatten().and_then(FrameAddress::from_return_address) {
                Some(caller) => frame = caller,
                None => break,
            }
        }
        addresses.into()
    }

    fn frame_bytes(&mut self, address: u64) -> Option<u64> {
        *self.frames.entry(address).or_insert_with(|| {
            let module = module_at(&self.modules, address)?;
            module.decode(module.function_around(address)?.start..address)?.frame_bytes()
        })
    }

    fn knows(&mut self, address: u64) -> bool {
        let is_known = |this: &Self| module_at(&this.modules, address).is_some();
        if !is_known(self) && self.refreshed.is_none_or(|last| last.elapsed() > REFRESH) {
            self.refresh();
        }
        is_known(self)
    }

    fn refresh(&mut self) {
        self.refreshed = Some(Instant::now());
        let maps = fs::read("/proc/self/maps").unwrap_or_default();
        for line in String::from_utf8_lossy(&maps).lines() {
            let Some(module) = Module::of(line, |at| module_at(&self.modules, at).is_some()) else {
                continue;
            };
            let (text_svma, text) = module.section(".text").unzip();
            let (eh_frame_svma, eh_frame) = module.section(".eh_frame").unzip();
            let (eh_frame_hdr_svma, eh_frame_hdr) = module.section(".eh_frame_hdr").unzip();
            let sections = ExplicitModuleSectionInfo {
                text_svma,
                text,
                eh_frame_svma,
                eh_frame,
                eh_frame_hdr_svma,
                eh_frame_hdr,
                ..ExplicitModuleSectionInfo::default()
            };
            if module.file.is_some() {
                let (name, addresses) = (module.name.clone(), module.addresses.clone());
                (self.tables).add_module(framehop::Module::new(name, addresses, module.bias, sections));
            }
            self.modules.push(Arc::new(module));
        }
    }
}
