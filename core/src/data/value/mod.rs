//! Plain data that kernels compute with, on any back end.

mod enums;
mod key;
mod packing;
mod types;

pub use key::*;
pub(crate) use packing::Pack;
pub use packing::{Packer, Unpacker};
pub(crate) use types::Unusual;
pub use types::{Packing, Scalar, Type};

use super::index::Index;

/// Plain data that can fill a view, be passed to a kernel, or be reduced, on any back end.
///
/// Numbers and `bool` are values, and so are arrays, tuples and `Option`s of values. Derive it for
/// a struct or an enum whose fields are values; it cannot be implemented by hand.
///
/// ```
/// use granum::Value;
///
/// #[derive(Clone, Copy, Value)]
/// struct Particle {
///     position: [f32; 3],
///     cell: u32,
/// }
///
/// assert_eq!(Particle::ZERO.position, [0.0; 3]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value that a kernel can hold",
    note = "write a number, a `bool`, an array or tuple of values, or a struct or an enum with \
        `#[derive(Value)]`"
)]
pub trait Value: Copy + Send + Sync + 'static {
    /// The value whose numbers are zero, whose flags are `false`, and whose enums have their
    /// first variant.
    const ZERO: Self;

    #[doc(hidden)]
    const TYPE: Type;

    /// All its values, if there are only two or three. A loop is compiled for each.
    #[doc(hidden)]
    const CASES: &'static [Self] = &[];

    /// Which of those it is.
    #[doc(hidden)]
    #[inline(always)]
    fn case(&self) -> usize {
        0
    }

    /// Puts each field, in the order of `TYPE`.
    #[doc(hidden)]
    fn pack(&self, to: &mut Packer<'_>);

    /// Takes each field, in the order of `TYPE`.
    #[doc(hidden)]
    fn unpack(from: &mut Unpacker<'_>) -> Self;
}

/// A value and the index at which it was found: a `usize`, or `[usize; R]` in several dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Located<T, I = usize> {
    /// What was found.
    pub value: T,
    /// Where it was found.
    pub index: I,
}

/// The least and the greatest of some values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extremes<T> {
    /// The least.
    pub min: T,
    /// The greatest.
    pub max: T,
}

/// A scan's running value on either side of one index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prefix<V> {
    /// Without this index's contribution: the exclusive scan.
    pub before: V,
    /// With it: the inclusive scan.
    pub after: V,
}

/// The items of a [`Value`] implementation for a struct or tuple. The derive expands to this too.
#[doc(hidden)]
#[macro_export]
macro_rules! __value_items {
    (struct $name:expr, $($field:tt: $ty:ty),*) => {
        const ZERO: Self = Self { $($field: <$ty as $crate::Value>::ZERO),* };

        $crate::__value_items!($name, $($field: $ty),*);

        fn unpack(_from: &mut $crate::__private::Unpacker<'_>) -> Self {
            Self { $($field: _from.take()),* }
        }
    };
    ($name:expr, $($field:tt: $ty:ty),*) => {
        const TYPE: $crate::__private::Type = $crate::__private::Type::Struct {
            name: $name,
            fields: &[$((::core::stringify!($field), <$ty as $crate::Value>::TYPE)),*],
        };

        fn pack(&self, _to: &mut $crate::__private::Packer<'_>) {
            // The braces copy the field, since a packed struct's fields cannot be borrowed.
            $(_to.put(&{ self.$field });)*
        }
    };
}

impl<T: Value, I: Value + Index> Value for Located<T, I> {
    __value_items!(struct "Located", value: T, index: I);
}

impl<T: Value> Value for Extremes<T> {
    __value_items!(struct "Extremes", min: T, max: T);
}

impl<V: Value> Value for Prefix<V> {
    __value_items!(struct "Prefix", before: V, after: V);
}

macro_rules! tuples {
    ($(($($field:tt: $ty:ident),*))*) => {$(
        #[allow(clippy::unused_unit)]
        impl<$($ty: Value),*> Value for ($($ty,)*) {
            const ZERO: Self = ($($ty::ZERO,)*);

            __value_items!(Type::TUPLE, $($field: $ty),*);

            fn unpack(_from: &mut Unpacker<'_>) -> Self {
                ($(_from.take::<$ty>(),)*)
            }
        }
    )*};
}

tuples! {
    ()
    (0: A)
    (0: A, 1: B)
    (0: A, 1: B, 2: C)
    (0: A, 1: B, 2: C, 3: D)
    (0: A, 1: B, 2: C, 3: D, 4: E)
    (0: A, 1: B, 2: C, 3: D, 4: E, 5: F)
    (0: A, 1: B, 2: C, 3: D, 4: E, 5: F, 6: G)
    (0: A, 1: B, 2: C, 3: D, 4: E, 5: F, 6: G, 7: H)
}

impl<T: Value, const N: usize> Value for [T; N] {
    const ZERO: Self = [T::ZERO; N];
    const TYPE: Type = Type::Array(&T::TYPE, N);

    fn pack(&self, to: &mut Packer<'_>) {
        self.iter().for_each(|item| to.put(item));
    }

    fn unpack(from: &mut Unpacker<'_>) -> Self {
        std::array::from_fn(|_| from.take())
    }
}

macro_rules! numbers {
    ($($ty:ident: $scalar:expr),*) => {$(
        impl Value for $ty {
            const ZERO: Self = 0 as $ty;
            const TYPE: Type = Type::Scalar($scalar);

            fn pack(&self, to: &mut Packer<'_>) {
                to.bytes(&self.to_le_bytes());
            }

            fn unpack(from: &mut Unpacker<'_>) -> Self {
                Self::from_le_bytes(from.bytes())
            }
        }
    )*};
}

numbers! {
    f32: Scalar::F32, f64: Scalar::F64,
    i32: Scalar::I32, i64: Scalar::I64,
    u32: Scalar::U32, u64: Scalar::U64,
    i128: Scalar::HostOnly("i128"), u128: Scalar::HostOnly("u128")
}

macro_rules! small_integers {
    ($($ty:ident: $scalar:ident),*) => {$(
        impl Value for $ty {
            const ZERO: Self = 0;
            const TYPE: Type = Type::Scalar(Scalar::$scalar);

            fn pack(&self, to: &mut Packer<'_>) {
                to.small((*self).into(), size_of::<Self>());
            }

            fn unpack(from: &mut Unpacker<'_>) -> Self {
                Self::from_le_bytes(from.bytes())
            }
        }
    )*};
}

small_integers!(i8: I8, i16: I16, u8: U8, u16: U16);

/// Indices are 32 bits wide on a GPU. The host's `MIN` and `MAX` map to the 32-bit ones and back,
/// so that they can serve as identities and as marks for "none".
macro_rules! indices {
    ($($ty:ident as $narrow:ident: $scalar:expr),*) => {$(
        impl Value for $ty {
            const ZERO: Self = 0;
            const TYPE: Type = Type::Scalar($scalar);

            fn pack(&self, to: &mut Packer<'_>) {
                let fits = $narrow::MIN as $ty + 1..$narrow::MAX as $ty;
                let narrow = match *self {
                    $ty::MAX => $narrow::MAX,
                    $ty::MIN => $narrow::MIN,
                    wide if fits.contains(&wide) => wide as $narrow,
                    wide => {
                        to.too_wide(wide as i128);
                        0
                    }
                };
                to.put(&narrow);
            }

            fn unpack(from: &mut Unpacker<'_>) -> Self {
                match from.take() {
                    $narrow::MAX => $ty::MAX,
                    $narrow::MIN => $ty::MIN,
                    narrow => narrow as $ty,
                }
            }
        }
    )*};
}

indices!(usize as u32: Scalar::Usize, isize as i32: Scalar::Isize);

impl Value for bool {
    const CASES: &'static [Self] = &[false, true];

    #[inline(always)]
    fn case(&self) -> usize {
        usize::from(*self)
    }

    const ZERO: Self = false;
    const TYPE: Type = Type::Scalar(Scalar::Bool);

    fn pack(&self, to: &mut Packer<'_>) {
        to.put(&u32::from(*self));
    }

    fn unpack(from: &mut Unpacker<'_>) -> Self {
        from.take::<u32>() != 0
    }
}
