//! Tuples, arrays and vectors of reducers, which combine their values member by member.

use std::array;
use std::iter::zip;

use super::{Portable, Reducer};
use crate::data::{Packer, Type};

macro_rules! tuples {
    ($(($($R:ident $V:ident $n:tt),*))*) => {$(
        impl<$($V, $R: Reducer<$V>),*> Reducer<($($V,)*)> for ($($R,)*) {
            const COMMUTES: bool = $($R::COMMUTES)&&*;
            const PORTABLE: Option<Portable<($($V,)*)>> = Portable::composite(
                $($R::PORTABLE.is_some())&&*,
                || Portable::parts::<Self>(vec![$(Portable::of::<$R>().shader),*]),
                Type::Struct {
                    name: Type::TUPLE,
                    fields: const { &[$((stringify!($n), Portable::type_of::<$R>())),*] },
                },
                |value, to| { $(Portable::of::<$R>().put(&value.$n, to);)* },
                |from| ($(Portable::of::<$R>().take(from),)*),
            );

            #[inline]
            fn identity(&self) -> ($($V,)*) {
                ($(self.$n.identity(),)*)
            }

            #[inline]
            fn join(&self, left: ($($V,)*), right: ($($V,)*)) -> ($($V,)*) {
                ($(self.$n.join(left.$n, right.$n),)*)
            }

            fn finish(&self, total: ($($V,)*)) -> ($($V,)*) {
                ($(self.$n.finish(total.$n),)*)
            }

            fn value_bytes(&self) -> usize {
                0 $(+ self.$n.value_bytes())*
            }

            fn pack_fields(&self, to: &mut Packer<'_>) {
                $(self.$n.pack_fields(to);)*
            }
        }
    )*};
}

tuples! {
    (A U 0, B V 1)
    (A U 0, B V 1, C W 2)
    (A U 0, B V 1, C W 2, D X 3)
    (A U 0, B V 1, C W 2, D X 3, E Y 4)
    (A U 0, B V 1, C W 2, D X 3, E Y 4, F Z 5)
}

impl<V: Copy, R: Reducer<V>, const N: usize> Reducer<[V; N]> for [R; N] {
    const COMMUTES: bool = R::COMMUTES;
    const PORTABLE: Option<Portable<[V; N]>> = Portable::composite(
        R::PORTABLE.is_some(),
        || Portable::parts::<Self>(vec![Portable::of::<R>().shader; N]),
        Type::Array(&Portable::type_of::<R>(), N),
        |value, to| {
            value
                .iter()
                .for_each(|slot| Portable::of::<R>().put(slot, to))
        },
        |from| array::from_fn(|_| Portable::of::<R>().take(from)),
    );

    #[inline]
    fn identity(&self) -> [V; N] {
        array::from_fn(|slot| self[slot].identity())
    }

    #[inline]
    fn join(&self, mut left: [V; N], right: [V; N]) -> [V; N] {
        for slot in 0..N {
            left[slot] = self[slot].join(left[slot], right[slot]);
        }
        left
    }

    fn finish(&self, total: [V; N]) -> [V; N] {
        array::from_fn(|slot| self[slot].finish(total[slot]))
    }

    fn pack_fields(&self, to: &mut Packer<'_>) {
        self.iter().for_each(|reducer| reducer.pack_fields(to));
    }
}

/// It panics if a kernel's value has another length.
impl<V: Copy, R: Reducer<V>> Reducer<Vec<V>> for Vec<R> {
    const COMMUTES: bool = R::COMMUTES;

    fn identity(&self) -> Vec<V> {
        self.iter().map(R::identity).collect()
    }

    fn join(&self, mut left: Vec<V>, right: Vec<V>) -> Vec<V> {
        for len in [left.len(), right.len()] {
            assert!(
                len == self.len(),
                "{} reducers got {len} values",
                self.len()
            );
        }
        for (reducer, (left, right)) in zip(self, zip(&mut left, right)) {
            *left = reducer.join(*left, right);
        }
        left
    }

    fn finish(&self, total: Vec<V>) -> Vec<V> {
        zip(self, total)
            .map(|(reducer, total)| reducer.finish(total))
            .collect()
    }

    fn value_bytes(&self) -> usize {
        self.len().saturating_mul(size_of::<V>())
    }
}
