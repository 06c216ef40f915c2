//! The standard library's enums that are values.

use std::cmp::Ordering;

use super::{Packer, Type, Unpacker, Value};

impl<T: Value> Value for Option<T> {
    const ZERO: Self = None;
    const TYPE: Type = Type::Struct {
        name: "Option",
        fields: &[
            Type::tag(&[("None", 0), ("Some", 0)]),
            ("Some", <(T,)>::TYPE),
        ],
    };

    fn pack(&self, to: &mut Packer<'_>) {
        to.variant(Self::TYPE, self.is_some().into());
        self.inspect(|value| to.put(value));
    }

    fn unpack(from: &mut Unpacker<'_>) -> Self {
        (from.variant(Self::TYPE) == 1).then(|| from.take())
    }
}

impl Value for Ordering {
    const ZERO: Self = Self::Less;
    const TYPE: Type = Type::Struct {
        name: "Ordering",
        fields: &[Type::tag(&[("Less", -1), ("Equal", 0), ("Greater", 1)])],
    };

    fn pack(&self, to: &mut Packer<'_>) {
        to.variant(Self::TYPE, (*self as isize + 1) as usize);
    }

    fn unpack(from: &mut Unpacker<'_>) -> Self {
        from.variant(Self::TYPE).cmp(&1)
    }
}
