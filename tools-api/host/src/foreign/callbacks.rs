//! A tool library's functions, and safe calls of them.

use std::ffi::{CString, c_char, c_int};
use std::{env, iter, ptr};

use super::nesting::{Event, Sink};
use crate::names;
use granum_contract::abi::tuning::{Goal, VariableInfo, VariableValue};
use granum_contract::abi::{self, Actions, KernelV1, ShortText, ToolSettings};
use granum_contract::{Allocation, Label, Place, Runtime, Time, process};

type Text = *const c_char;

/// Declares the table. The functions are `unsafe` only where they take pointers, since whoever
/// opened the library vouched for them.
macro_rules! callbacks {
    ($($field:ident: $symbol:literal $type:ty,)*) => {
        /// The functions that a library exports. Each may be missing.
        #[derive(Clone, Copy, Debug)]
        pub(super) struct Callbacks {
            /// The address of one of them, which tells libraries apart.
            pub(super) address: usize,
            $(pub(super) $field: Option<$type>,)*
        }

        impl Callbacks {
            /// `None` if the library has none.
            ///
            /// # Safety
            /// The library follows the protocol, and is never unloaded.
            pub(super) unsafe fn find(library: &libloading::Library) -> Option<Self> {
                // SAFETY: The caller guarantees that the library gives this symbol the protocol's
                // type, and stays loaded while the copied pointer is used.
                $(let $field = unsafe { library.get::<$type>($symbol) }.ok().map(|found| *found);)*
                let address = None$(.or($field.map(|function| function as usize)))*?;
                Some(Self { address, $($field,)* })
            }
        }
    };
}

type Begin = unsafe extern "C" fn(Text, u32, *mut u64);
type End = extern "C" fn(u64);
type Memory = unsafe extern "C" fn(ShortText, Text, usize, u64);
pub(super) type Declare = unsafe extern "C" fn(Text, usize, *mut VariableInfo);

/// Stock tools from before April 2024 take the actions by pointer. On x86-64 the pointer goes in
/// a register that the right signature leaves unused, so passing both suits either.
#[cfg(target_arch = "x86_64")]
type Provide = unsafe extern "C" fn(u32, *mut Actions, Actions);
#[cfg(not(target_arch = "x86_64"))]
type Provide = unsafe extern "C" fn(u32, Actions);

callbacks! {
    init: c"kokkosp_init_library" unsafe extern "C" fn(c_int, u64, u32, *mut usize),
    finalize: c"kokkosp_finalize_library" extern "C" fn(),
    request_settings: c"kokkosp_request_tool_settings" unsafe extern "C" fn(u32, *mut ToolSettings),
    provide_actions: c"kokkosp_provide_tool_programming_interface" Provide,
    parse_arguments: c"kokkosp_parse_args" unsafe extern "C" fn(c_int, *mut *mut c_char),
    help: c"kokkosp_print_help" unsafe extern "C" fn(*mut c_char),
    begin_for: c"kokkosp_begin_parallel_for" Begin,
    end_for: c"kokkosp_end_parallel_for" End,
    begin_reduce: c"kokkosp_begin_parallel_reduce" Begin,
    end_reduce: c"kokkosp_end_parallel_reduce" End,
    begin_scan: c"kokkosp_begin_parallel_scan" Begin,
    end_scan: c"kokkosp_end_parallel_scan" End,
    begin_fence: c"kokkosp_begin_fence" Begin,
    end_fence: c"kokkosp_end_fence" End,
    push_region: c"kokkosp_push_profile_region" unsafe extern "C" fn(Text),
    pop_region: c"kokkosp_pop_profile_region" extern "C" fn(),
    allocate: c"kokkosp_allocate_data" Memory,
    deallocate: c"kokkosp_deallocate_data" Memory,
    begin_copy: c"kokkosp_begin_deep_copy"
        unsafe extern "C" fn(ShortText, Text, usize, ShortText, Text, usize, u64),
    end_copy: c"kokkosp_end_deep_copy" extern "C" fn(),
    create_section: c"kokkosp_create_profile_section" unsafe extern "C" fn(Text, *mut u32),
    start_section: c"kokkosp_start_profile_section" extern "C" fn(u32),
    stop_section: c"kokkosp_stop_profile_section" extern "C" fn(u32),
    destroy_section: c"kokkosp_destroy_profile_section" extern "C" fn(u32),
    mark: c"kokkosp_profile_event" unsafe extern "C" fn(Text),
    metadata: c"kokkosp_declare_metadata" unsafe extern "C" fn(Text, Text),
    declare_input: c"kokkosp_declare_input_type" Declare,
    declare_output: c"kokkosp_declare_output_type" Declare,
    begin_context: c"kokkosp_begin_context" extern "C" fn(usize),
    declare_goal: c"kokkosp_declare_optimization_goal" extern "C" fn(usize, Goal),
    request_values: c"kokkosp_request_values"
        unsafe extern "C" fn(usize, usize, *const VariableValue, usize, *mut VariableValue),
    end_context: c"kokkosp_end_context" unsafe extern "C" fn(usize, VariableValue),
    attach: c"granum_v1_attach" extern "C" fn(u32),
    program_age: c"granum_v1_program_age" extern "C" fn(u64, u64),
    describe_kernel: c"granum_v1_describe_kernel" unsafe extern "C" fn(*const KernelV1),
}

impl Callbacks {
    /// Initialises the tool in Kokkos's order. Returns whether it needs fences.
    pub(super) fn start(&self, runtime: Runtime, fence: extern "C" fn(u32)) -> bool {
        if let Some(attach) = self.attach {
            attach(
                abi::RUNTIMES
                    .iter()
                    .take_while(|&&other| other != runtime)
                    .count() as u32,
            );
        }
        self.program_age
            .inspect(|age| age(Time::now().nanos(), process::cpu_time().as_nanos() as u64));
        let mut settings = ToolSettings::default();
        let actions = Actions::new(fence);
        // SAFETY: `settings` and `actions` outlast the calls, and the null device list is empty.
        unsafe {
            // A tool that chains loads the list entry after its own, so each is given position 0.
            self.init
                .inspect(|init| init(0, abi::INTERFACE_VERSION, 0, ptr::null_mut()));
            self.request_settings
                .inspect(|request| request(1, &raw mut settings));
            #[cfg(target_arch = "x86_64")]
            self.provide_actions
                .inspect(|provide| provide(1, &mut { actions }, actions));
            #[cfg(not(target_arch = "x86_64"))]
            self.provide_actions.inspect(|provide| provide(1, actions));
        }
        settings.requires_global_fencing && (self.sees_kernels() || self.sees_regions())
    }

    fn sees_kernels(&self) -> bool {
        let begins = self.begin_for.or(self.begin_reduce).or(self.begin_scan);
        begins.is_some() || self.end_for.or(self.end_reduce).or(self.end_scan).is_some()
    }

    fn sees_regions(&self) -> bool {
        self.push_region.is_some() || self.pop_region.is_some()
    }

    /// Whether the library has a callback for either end of such an event.
    pub(super) fn sees(&self, event: &Event) -> bool {
        match event {
            Event::Kernel(_) => self.sees_kernels(),
            Event::Region(_) => self.sees_regions(),
            Event::Fence(..) => self.begin_fence.is_some() || self.end_fence.is_some(),
            Event::Copy { .. } => self.begin_copy.is_some() || self.end_copy.is_some(),
        }
    }

    /// Passes the program's name and then `arguments`, which the tool may change.
    pub(super) fn pass_arguments(&self, arguments: &[String]) {
        let Some(parse) = self.parse_arguments else {
            return;
        };
        let words = iter::once(program()).chain(arguments.iter().map(|word| c_string(word)));
        let mut words: Vec<_> = words.map(CString::into_bytes_with_nul).collect();
        let mut pointers: Vec<_> = words
            .iter_mut()
            .map(|word| word.as_mut_ptr().cast())
            .collect();
        pointers.push(ptr::null_mut());
        // SAFETY: The list and each word are terminated, writable, and outlast the call.
        unsafe { parse(words.len() as c_int, pointers.as_mut_ptr()) }
    }

    pub(super) fn ask_for_help(&self) {
        let mut program = program().into_bytes_with_nul();
        // SAFETY: The name is terminated, writable, and outlasts the call.
        self.help
            .inspect(|help| unsafe { help(program.as_mut_ptr().cast()) });
    }

    pub(super) fn declare(&self, key: &str, value: &str) {
        if let Some(declare) = self.metadata {
            let (key, value) = (c_string(key), c_string(value));
            // SAFETY: `key` and `value` are terminated, and outlast the call.
            unsafe { declare(key.as_ptr(), value.as_ptr()) }
        }
    }

    pub(super) fn mark_moment(&self, label: Label) {
        // SAFETY: A label's C string is never freed.
        self.mark.inspect(|mark| unsafe { mark(text(label)) });
    }

    /// Returns the tool's id for the section. Some tools write none, and rely on the `preset`.
    pub(super) fn new_section(&self, label: Label, mut preset: u32) -> u32 {
        // SAFETY: A label's C string is never freed, and `preset` outlasts the call.
        self.create_section
            .inspect(|create| unsafe { create(text(label), &raw mut preset) });
        preset
    }

    /// Calls `allocate` or `deallocate`.
    pub(super) fn report(callback: Option<Memory>, allocation: &Allocation) {
        // Empty views share one address, and a stock tool aborts on two that are alike.
        if let Some(callback) = callback.filter(|_| allocation.bytes > 0) {
            let (space, label, address) = place(allocation.place);
            // SAFETY: A label's C string is never freed, and the address is only a number.
            unsafe { callback(space, label, address, allocation.bytes) }
        }
    }

    /// Describes a kernel through the extension, and returns its pair of callbacks.
    fn announce(&self, kernel: &KernelV1) -> (Option<Begin>, Option<End>) {
        // SAFETY: `kernel` is a reference, so it is valid throughout the call.
        self.describe_kernel
            .inspect(|describe| unsafe { describe(kernel) });
        match kernel.kind() {
            Some(granum_contract::KernelKind::Reduce) => (self.begin_reduce, self.end_reduce),
            Some(granum_contract::KernelKind::Scan) => (self.begin_scan, self.end_scan),
            _ => (self.begin_for, self.end_for),
        }
    }
}

impl Sink for Callbacks {
    fn begin(&self, event: &Event) -> u64 {
        let mut id = 0;
        // SAFETY: Labels' C strings are never freed, and `id` outlasts the calls.
        unsafe {
            match *event {
                Event::Kernel(ref kernel) => {
                    if let (Some(begin), _) = self.announce(&kernel.into()) {
                        begin(text(kernel.label), names::device_id(kernel.device), &mut id);
                    }
                }
                Event::Region(label) => {
                    self.push_region.inspect(|push| push(text(label)));
                }
                Event::Fence(reason, device) => {
                    if let Some(begin) = self.begin_fence {
                        begin(text(reason), names::device_id(device), &mut id);
                    }
                }
                Event::Copy { to, from, bytes } => {
                    if let Some(begin) = self.begin_copy {
                        let (to, from) = (place(to), place(from));
                        begin(to.0, to.1, to.2, from.0, from.1, from.2, bytes);
                    }
                }
            }
        }
        id
    }

    fn end(&self, event: &Event, id: u64) {
        match event {
            Event::Kernel(kernel) => _ = self.announce(&kernel.into()).1.map(|end| end(id)),
            Event::Region(_) => _ = self.pop_region.map(|pop| pop()),
            Event::Fence(..) => _ = self.end_fence.map(|end| end(id)),
            Event::Copy { .. } => _ = self.end_copy.map(|end| end()),
        }
    }
}

fn text(label: Label) -> Text {
    label.as_c_str().as_ptr()
}

fn place(place: Place) -> (ShortText, Text, usize) {
    (
        names::space_handle(place.space),
        text(place.label),
        place.address as usize,
    )
}

/// A NUL reads as `␀`, as it does in a label.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{2400}")).unwrap_or_default()
}

fn program() -> CString {
    c_string(&env::args_os().next().unwrap_or_default().to_string_lossy())
}
