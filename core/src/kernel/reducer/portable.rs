//! Reducers as a GPU needs them.
//!
//! A reduction's value need not be a [`Value`], since on the CPU it may be anything. So it is the
//! reducer that knows how a GPU holds it, if one can.

use super::Reducer;
use crate::compiler::{PackedReducer, Reduction, Refusal};
use crate::data::{Packer, Packing, Type, Unpacker, Value};

/// A reducer's code for a GPU, and the layout of its value `V` there.
#[derive(Debug)]
pub struct Portable<V> {
    pub(crate) shader: fn() -> Reduction,
    pub(crate) value: Type,
    pack: fn(&V, &mut Packer<'_>),
    unpack: fn(&mut Unpacker<'_>) -> V,
}

impl<V: Value> Portable<V> {
    /// For a `#[kernel] impl`.
    pub const fn new(shader: fn() -> Reduction) -> Option<Self> {
        Some(Self {
            shader,
            value: V::TYPE,
            pack: V::pack,
            unpack: V::unpack,
        })
    }
}

impl<V> Portable<V> {
    /// For a tuple or an array of reducers, if they are `all` portable.
    pub(crate) const fn composite(
        all: bool,
        shader: fn() -> Reduction,
        value: Type,
        pack: fn(&V, &mut Packer<'_>),
        unpack: fn(&mut Unpacker<'_>) -> V,
    ) -> Option<Self> {
        if all {
            Some(Self {
                shader,
                value,
                pack,
                unpack,
            })
        } else {
            None
        }
    }

    /// The type of `R`'s value, or that of `()` if `R` runs only on the CPU.
    pub(crate) const fn type_of<R: Reducer<V>>() -> Type {
        match R::PORTABLE {
            Some(portable) => portable.value,
            None => <()>::TYPE,
        }
    }

    /// `R::PORTABLE`, for a reducer that is known to run on a GPU.
    pub(crate) fn of<R: Reducer<V>>() -> Self {
        R::PORTABLE.expect("only a portable reducer reaches a GPU")
    }

    /// The code of `R`, which is made of reducers with these `shaders`.
    pub(crate) fn parts<R: Reducer<V>>(shaders: Vec<fn() -> Reduction>) -> Reduction {
        Reduction::Parts {
            value: Self::type_of::<R>(),
            parts: shaders.into_iter().map(|shader| shader()).collect(),
        }
    }

    /// `reducer` as a device needs it. `initial` is where a scan starts, if not at the identity.
    pub(crate) fn pack<R: Reducer<V>>(
        reducer: &R,
        initial: Option<&V>,
    ) -> Result<PackedReducer, Refusal> {
        let (portable, mut words) = (R::PORTABLE.ok_or(Refusal::Reducer)?, Vec::new());
        let packed = Packer::fill(&mut words, Packing::Words, |to| {
            reducer.pack_fields(to);
            initial.inspect(|initial| portable.put(initial, to));
        });
        packed.map_err(Refusal::TooWide)?;
        Ok(PackedReducer {
            shader: portable.shader,
            value: portable.value,
            commutes: R::COMMUTES,
            has_initial: initial.is_some(),
            words,
        })
    }

    /// The finished total of a reducer that was [packed](Self::pack), from a device's bytes.
    pub(crate) fn total<R: Reducer<V>>(reducer: &R, bytes: &[u8]) -> V {
        reducer.finish(Self::of::<R>().take(&mut Unpacker::new(bytes, Packing::Words)))
    }

    pub(crate) fn put(&self, value: &V, to: &mut Packer<'_>) {
        to.put_as(self.value, |to| (self.pack)(value, to));
    }

    pub(crate) fn take(&self, from: &mut Unpacker<'_>) -> V {
        from.take_as(self.value, self.unpack)
    }
}
