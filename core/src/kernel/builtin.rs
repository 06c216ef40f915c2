//! The kernels that the usual scans and destinations are made of. They run on any back end.

use std::marker::PhantomData;

use super::{Anywhere, Receives, Returns, Source};
use crate::operand::{IntoOperand, Operand};
use crate::shader::{Shader, builtin as shaders};
use crate::view::{ViewMut, ViewRef};
use crate::{Prefix, Value};

macro_rules! sources {
    ($($source:ident<$($T:ident),*> = $name:literal, $shader:ident;)*) => {$(
        struct $source<$($T),*>(PhantomData<($($T,)*)>);

        impl<$($T: Value),*> Source for $source<$($T),*> {
            type Reach = Anywhere;
            const NAME: &'static str = $name;
            const HASH: u64 = 0;
            const SHADER: Option<fn() -> Shader> = Some(shaders::$shader::<$($T),*>);
        }
    )*};
}

sources! {
    Store<V> = "store", store;
    Read<T, V> = "scan", read;
    WriteAfter<V> = "inclusive", write_after;
    WriteBefore<V> = "exclusive", write_before;
    KeyChanges<T> = "key_changes", key_changes;
    Compaction<T> = "compact", compaction;
}

/// An output kernel that writes a total to the first element of `to`: a view of rank 0 or 1, in
/// any memory space. See [`then`](super::Kernel::then).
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
    Store::<V>::receiving((to,), |_, (to,), total| *to = total)
}

pub(super) fn read<T: Value + Into<V>, V: Value>(
    from: ViewRef<'_, T, 1>,
) -> impl Returns<Index = usize, Value = V, Reach = Anywhere> {
    Read::<T, V>::returning((from,), |_: usize, (from,)| (*from).into())
}

pub(super) fn write_after<V: Value>(to: ViewMut<'_, V, 1>) -> impl Receives<Value = Prefix<V>> {
    WriteAfter::<V>::receiving((to,), |_, (to,), prefix: Prefix<V>| *to = prefix.after)
}

pub(super) fn write_before<V: Value>(to: ViewMut<'_, V, 1>) -> impl Receives<Value = Prefix<V>> {
    WriteBefore::<V>::receiving((to,), |_, (to,), prefix: Prefix<V>| *to = prefix.before)
}

pub(super) fn key_changes<T: Value + PartialEq>(
    keys: ViewRef<'_, T, 1>,
) -> impl Returns<Index = usize, Value = bool> {
    KeyChanges::<T>::returning((keys, keys.whole()), |i: usize, (key, keys)| {
        *key != keys[i - 1]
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
    // SAFETY: The caller's promise, given what the body does.
    let to = unsafe { to.whole_mut() };
    Compaction::<T>::receiving((from, to), |_, (from, mut to), prefix: Prefix<usize>| {
        if prefix.after != prefix.before && prefix.before < to.len() {
            to[prefix.before] = *from;
        }
    })
}
