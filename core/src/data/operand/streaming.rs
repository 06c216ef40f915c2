//! Streaming stores, which write whole cache lines to memory without reading them first.
//!
//! A kernel that only writes its outputs fills a buffer with a strip of each, which is then streamed.

use std::ptr;

/// The most items in a strip.
pub(crate) const STRIP: usize = 64;

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;

/// Whether elements of type `T` are small enough for a buffer.
pub(super) const fn suits<T>() -> bool {
    matches!(size_of::<T>(), 1..=32)
}

#[repr(align(64))]
pub(super) struct Buffer<T>(pub(super) [T; STRIP]);

/// Copies `len` elements, and streams the lines that they fill.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`]. A [`Fence`] must be dropped before any thread uses `to`.
#[inline(always)]
pub(super) unsafe fn copy<T>(from: *const T, to: *mut T, len: usize) {
    let (from, to, bytes) = (from.cast::<u8>(), to.cast::<u8>(), len * size_of::<T>());
    // SAFETY: The head, the lines and the tail are disjoint parts of the caller's bytes.
    unsafe {
        if len == STRIP && to.addr().is_multiple_of(LINE) {
            return (0..bytes / LINE).for_each(|it| line(from.add(it * LINE), to.add(it * LINE)));
        }
        let head = (to.addr().wrapping_neg() % LINE).min(bytes);
        let tail = bytes - (bytes - head) % LINE;
        ptr::copy_nonoverlapping(from, to, head);
        (0..(tail - head) / LINE).for_each(|it| {
            line(from.add(head + it * LINE), to.add(head + it * LINE));
        });
        ptr::copy_nonoverlapping(from.add(tail), to.add(tail), bytes - tail);
    }
}

/// # Safety
///
/// As for [`copy`], for one line that is aligned at `to`.
#[inline(always)]
unsafe fn line(from: *const u8, to: *mut u8) {
    cfg_select! {
        target_arch = "x86_64" => {
            type Vector = std::mem::MaybeUninit<std::arch::x86_64::__m128i>;
            for at in (0..LINE).step_by(size_of::<Vector>()) {
                // SAFETY: The caller passes a line at each address. Unlike an intrinsic, assembly
                // may be given the padding of a struct. Only loops for AVX2 stream.
                unsafe {
                    std::arch::asm!(
                        "vmovntdq [{to}], {vector}",
                        to = in(reg) to.add(at),
                        vector = in(xmm_reg) from.add(at).cast::<Vector>().read_unaligned(),
                        options(nostack, preserves_flags),
                    );
                }
            }
        }
        _ => {
            // SAFETY: The caller passes a line at each address.
            unsafe { ptr::copy_nonoverlapping(from, to, LINE) }
        }
    }
}

/// Orders this thread's streaming stores before its later ones when it is dropped, in a panic too.
pub(crate) struct Fence;

impl Drop for Fence {
    #[inline]
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: Every x86-64 has the instruction.
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}
