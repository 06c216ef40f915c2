//! The macros on odd but valid input. Most of this need only compile, and with no warning.

#![deny(warnings, clippy::pedantic)]

use crate::both_sides::{on_both, view_of};

/// Nothing is imported, and the prelude's names are taken.
#[no_implicit_prelude]
#[allow(dead_code, non_camel_case_types)]
mod hostile {
    struct Option;
    struct Some;
    struct Fn;
    struct Vec;
    struct Expr;
    struct Pattern;
    pub(crate) const F: u32 = 3;

    #[derive(::core::clone::Clone, ::core::marker::Copy, ::granum::Value)]
    #[repr(C, packed)]
    pub(crate) struct Packed<T, const N: usize = 1>
    where
        T: ::core::marker::Copy,
    {
        pub(crate) r#type: u32,
        pub(crate) rest: [T; N],
    }

    #[::granum::kernel(helper)]
    pub(crate) const fn r#match(r#loop: u32) -> u32 {
        r#loop + F
    }

    /// Its parameters have names that WGSL or the generated code might want.
    #[::granum::kernel]
    #[inline]
    pub(crate) fn params(
        index: usize,
        params: &mut u32,
        (var, _): (u32, u32),
        _: &u32,
        receiver: Packed<f64>,
    ) {
        const LOCAL: usize = 2;
        use self::r#match as renamed;
        let (größe, _unused) = (receiver.r#type, ());
        if index < LOCAL {
            *params = renamed(var) + größe;
        }
    }
}

macro_rules! generated {
    ($name:ident, $element:ty, $view:ty, $pattern:pat, $own:ident, $value:expr, $helper:path) => {
        #[granum::kernel]
        fn $name($pattern: usize, out: $element, x: $view) {
            let scale = x[0];
            let $own = 1;
            *out += $helper($value * scale);
        }
    };
}

generated!(
    from_a_macro,
    &mut u32,
    granum::ViewRef<'_, u32, 1>,
    _,
    scale,
    scale + 1,
    hostile::r#match
);

#[granum::kernel]
fn nothing(_: usize) {}

#[granum::kernel]
#[cfg(false)]
fn absent(_: usize, _: Missing) {}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn odd_kernels_run() {
    use granum::prelude::*;

    let out = on_both(|backend| {
        let (mut out, x) = (view_of(backend, &[0; 3]), view_of(backend, &[10; 3]));
        let packed = hostile::Packed {
            r#type: 100,
            rest: [0.5],
        };
        parallel_for(
            "",
            3.on(backend),
            hostile::params(&mut out, (1, 2), &x, packed),
        )
        .unwrap();
        parallel_for("", 3.on(backend), from_a_macro(&mut out, &x)).unwrap();
        parallel_for("", 3.on(backend), nothing()).unwrap();
        out.to_vec().unwrap()
    });
    assert_eq!(out, [127, 127, 23]);
}
