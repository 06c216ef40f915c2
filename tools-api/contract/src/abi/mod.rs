//! The Kokkos Tools C interface and Granum's extension of it, as `include/granum_tool.h` has them.
//!
//! A tool written in Rust needs nothing from here: `export_tool!` implements the interface.

mod extension;
pub mod tuning;

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::{array, fmt};

pub use extension::{KernelV1, RUNTIMES};

/// The version of the Kokkos Tools interface that Granum speaks.
pub const INTERFACE_VERSION: u64 = 20_240_906;

/// Up to 63 bytes of text, held in place. It is also the handle of a memory space.
///
/// Kokkos leaves the last byte, and may leave all after the first NUL, uninitialised.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ShortText([MaybeUninit<u8>; 64]);

impl ShortText {
    /// The most bytes that are kept.
    pub const MAX_LEN: usize = 63;

    /// As many whole characters of `text` as fit.
    pub fn new(text: &str) -> Self {
        let kept = &text.as_bytes()[..text.floor_char_boundary(Self::MAX_LEN)];
        Self(array::from_fn(|i| {
            MaybeUninit::new(kept.get(i).copied().unwrap_or(0))
        }))
    }

    /// The text, with `�` for what is not UTF-8.
    pub fn text(&self) -> Cow<'_, str> {
        let bytes = &self.0[..Self::MAX_LEN];
        // SAFETY: The bytes up to the first NUL are initialised, and the search stops there.
        let len = bytes
            .iter()
            .position(|byte| unsafe { byte.assume_init() } == 0);
        // SAFETY: The search above read every byte of this range, so each is initialised.
        String::from_utf8_lossy(unsafe { bytes[..len.unwrap_or(Self::MAX_LEN)].assume_init_ref() })
    }
}

impl fmt::Debug for ShortText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}

/// What a tool may ask of the runtime: `granum_settings`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ToolSettings {
    /// Whether to wait for every device before each kernel and region begins and ends.
    pub requires_global_fencing: bool,
    spare: [MaybeUninit<u8>; 255],
}

impl Default for ToolSettings {
    fn default() -> Self {
        Self {
            requires_global_fencing: true,
            spare: [MaybeUninit::new(0); 255],
        }
    }
}

/// What the runtime does for a tool: `granum_actions`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Actions {
    /// Waits for every device, whichever one it is given.
    pub fence: Option<unsafe extern "C" fn(device: u32)>,
    spare: [MaybeUninit<usize>; 31],
}

impl Actions {
    /// The actions of a runtime that waits in `fence`.
    pub fn new(fence: extern "C" fn(u32)) -> Self {
        Self {
            fence: Some(fence),
            spare: [MaybeUninit::new(0); 31],
        }
    }
}

/// The bytes of a C string. A null pointer has none.
///
/// # Safety
/// `string` is null, or is terminated and stays unchanged for `'a`.
pub unsafe fn bytes<'a>(string: *const c_char) -> &'a [u8] {
    if string.is_null() {
        return &[];
    }
    // SAFETY: `string` is not null here, so the caller has it terminated and unchanged for `'a`.
    unsafe { CStr::from_ptr(string) }.to_bytes()
}

/// The text of a C string, with `�` for what is not UTF-8.
///
/// # Safety
/// As for [`bytes`].
pub unsafe fn text<'a>(string: *const c_char) -> Cow<'a, str> {
    // SAFETY: The caller passes null, or a terminated string that is unchanged for `'a`.
    String::from_utf8_lossy(unsafe { bytes(string) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_text_is_cut_between_characters() {
        assert_eq!(ShortText::new(&"é".repeat(40)).text(), "é".repeat(31));
    }

    #[test]
    fn short_text_needs_no_terminator() {
        let full = ShortText([MaybeUninit::new(b'x'); 64]);
        assert_eq!(full.text(), "x".repeat(63));
    }
}
