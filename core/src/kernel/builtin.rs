//! The kernels that the usual scans and destinations are made of. They run on any back end.

use std::marker::PhantomData;

use super::{Anywhere, Receives, Returns, Source};
use crate::data::{IntoOperand, Operand, Prefix, Value, ViewMut, ViewRef};

/// Declares each function, and a `Source` called `name` with it as the body. `roles` describes the
/// parameters after the index.
macro_rules! bodies {
    ($(
        $Source:ident: $name:literal, roles($($role:ident($ty:ty)),*) $(, only_stores: $stores:literal)?;
        fn $body:ident<$($T:ident $(: $bound:path)?),*> $parameters:tt $(-> $result:ty)? $block:block
    )*) => {$(
        #[cfg_attr(feature = "gpu", crate::kernel(helper))]
        #[inline]
        fn $body<$($T: Value $(+ $bound)?),*> $parameters $(-> $result)? $block

        struct $Source<$($T),*>(PhantomData<($($T,)*)>);

        impl<$($T: Value $(+ $bound)?),*> Source for $Source<$($T),*> {
            type Reach = Anywhere;
            const NAME: &'static str = $name;
            const HASH: u64 = 0;
            $(const ONLY_STORES: bool = $stores;)?
            #[cfg(feature = "gpu")]
            const SHADER: Option<fn() -> crate::compiler::Shader> = Some(|| {
                use crate::compiler::{Role, Shader};
                let function = <$body<$($T),*> as super::private::Helper>::function();
                let roles = vec![Role::Index(usize::TYPE), $(Role::$role(<$ty>::TYPE)),*];
                Shader { function, roles }
            });
        }
    )*};
}

bodies! {
    Store: "store", roles(Argument(V), Result(V));
    fn store_total<V>(_: usize, to: &mut V, total: V) {
        *to = total;
    }

    Read: "scan", roles(Argument(T));
    fn read_element<T: Into<V>, V>(_: usize, from: &T) -> V {
        (*from).into()
    }

    WriteAfter: "inclusive", roles(Argument(V), Result(Prefix<V>)), only_stores: true;
    fn store_after<V>(_: usize, to: &mut V, prefix: Prefix<V>) {
        *to = prefix.after;
    }

    WriteBefore: "exclusive", roles(Argument(V), Result(Prefix<V>)), only_stores: true;
    fn store_before<V>(_: usize, to: &mut V, prefix: Prefix<V>) {
        *to = prefix.before;
    }

    KeyChanges: "key_changes", roles(Argument(T), Argument(T));
    fn is_new_key<T: PartialEq>(i: usize, key: &T, keys: ViewRef<T, 1>) -> bool {
        *key != keys[i - 1]
    }

    Compaction: "compact", roles(Argument(T), Argument(T), Result(Prefix<usize>));
    fn place<T>(_: usize, from: &T, mut to: ViewMut<T, 1>, prefix: Prefix<usize>) {
        if (prefix.after != prefix.before) & (prefix.before < to.len()) {
            to[prefix.before] = *from;
        }
    }
}

/// An output kernel that writes a total to the first element of `to`: a view of rank 0 or 1, on any
/// back end. See [`then`](super::Kernel::then).
///
/// ```
/// use granum::prelude::*;
///
/// let mut largest = View::<u32, 0>::new_on(Backend::Cpu, "largest", [])?;
/// parallel_reduce("max", 3, Max, [4, 9, 2].each(|_, x| *x).then(store(&mut largest)));
/// assert_eq!(largest[[]], 9);
/// # Ok::<(), granum::Error>(())
/// ```
pub fn store<'a, V: Value>(
    to: impl IntoOperand<Operand: Operand<usize, Item = &'a mut V>>,
) -> impl Receives<Value = V, Reach = Anywhere> {
    Store::<V>::receiving((to,), |i, (to,), total| store_total(i, to, total))
}

pub(super) fn read<T: Value + Into<V>, V: Value>(
    from: ViewRef<'_, T, 1>,
) -> impl Returns<Index = usize, Value = V, Reach = Anywhere> {
    Read::<T, V>::returning((from,), |i, (from,)| read_element(i, from))
}

pub(super) fn write_after<V: Value>(to: ViewMut<'_, V, 1>) -> impl Receives<Value = Prefix<V>> {
    WriteAfter::<V>::receiving((to,), |i, (to,), prefix| store_after(i, to, prefix))
}

pub(super) fn write_before<V: Value>(to: ViewMut<'_, V, 1>) -> impl Receives<Value = Prefix<V>> {
    WriteBefore::<V>::receiving((to,), |i, (to,), prefix| store_before(i, to, prefix))
}

pub(super) fn key_changes<T: Value + PartialEq>(
    keys: ViewRef<'_, T, 1>,
) -> impl Returns<Index = usize, Value = bool> {
    KeyChanges::<T>::returning((keys, keys.whole()), |i, (key, keys)| {
        is_new_key(i, key, keys)
    })
}

/// Copies each kept element of `from` to the place that its prefix gives, if `to` has one.
///
/// # Safety
///
/// The prefixes must be the sums of a [`Counted`](super::Counted) kernel, so that no place is
/// given twice.
pub(crate) unsafe fn compaction<T: Value>(
    from: ViewRef<'_, T, 1>,
    to: ViewMut<'_, T, 1>,
) -> impl Receives<Value = Prefix<usize>> {
    // SAFETY: `place` writes only `to[prefix.before]`, which differs for each kept index.
    let to = unsafe { to.whole_mut() };
    Compaction::<T>::receiving((from, to), |i, (from, to), prefix| {
        place(i, from, to, prefix)
    })
}
