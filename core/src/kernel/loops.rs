//! The functions that hold a kernel's loops.
//!
//! A symbol has the path of its function and none of its generic arguments. So `#[kernel]` declares
//! these functions inside each kernel, and a profiler shows `app::axpy::avx2_loop`.

/// Declares the functions, or with `impl`, the methods of a [`Source`](super::Source) that call them.
#[doc(hidden)]
#[macro_export]
macro_rules! __loops {
    () => {
        #[inline(never)]
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        unsafe fn avx2_loop<K>(kernel: &K, body: impl ::core::ops::FnOnce(&K)) {
            body(kernel);
        }

        #[inline(never)]
        #[cfg_attr(
            target_arch = "x86_64",
            target_feature(enable = "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")
        )]
        unsafe fn avx512_loop<K>(kernel: &K, body: impl ::core::ops::FnOnce(&K)) {
            body(kernel);
        }

        #[inline(never)]
        fn general_loop<K>(kernel: &K, body: impl ::core::ops::FnOnce(&K)) {
            body(kernel);
        }
    };
    (impl) => {
        /// Calls `body` in a function that is compiled for wide vectors.
        ///
        /// # Safety
        ///
        /// On x86-64, the processor must have AVX2 and FMA.
        #[inline(always)]
        unsafe fn wide<__K>(kernel: &__K, body: impl ::core::ops::FnOnce(&__K)) {
            // SAFETY: The caller has checked for the features that the function is compiled with.
            unsafe { avx2_loop(kernel, body) }
        }

        /// As [`wide`](Self::wide), for the widest vectors.
        ///
        /// # Safety
        ///
        /// On x86-64, the processor must also have AVX-512 F, BW, DQ and VL.
        #[inline(always)]
        unsafe fn widest<__K>(kernel: &__K, body: impl ::core::ops::FnOnce(&__K)) {
            // SAFETY: The caller has checked for the features that the function is compiled with.
            unsafe { avx512_loop(kernel, body) }
        }

        /// Calls `body` in a function that any processor can run.
        #[inline(always)]
        fn general<__K>(kernel: &__K, body: impl ::core::ops::FnOnce(&__K)) {
            general_loop(kernel, body);
        }
    };
}
