//! Slices of values to and from device memory.

use std::any::TypeId;
use std::borrow::Cow;

use crate::compiler::Refusal;
use crate::data::{Packer, Packing, Unpacker, Value};

/// Whether `T` is one of the numbers whose bytes are the same on the host and on a GPU.
fn is_plain<T: Value>() -> bool {
    let plain = [
        TypeId::of::<f32>(),
        TypeId::of::<f64>(),
        TypeId::of::<i8>(),
        TypeId::of::<u8>(),
        TypeId::of::<i16>(),
        TypeId::of::<u16>(),
        TypeId::of::<i32>(),
        TypeId::of::<i64>(),
        TypeId::of::<u32>(),
        TypeId::of::<u64>(),
    ];
    cfg!(target_endian = "little") && plain.contains(&TypeId::of::<T>())
}

/// The bytes that stand for `values` on a GPU.
pub(super) fn to_device<T: Value>(values: &[T]) -> Result<Cow<'_, [u8]>, Refusal> {
    if is_plain::<T>() {
        // SAFETY: `T` is a primitive number, so every byte of the slice is initialised.
        let bytes =
            unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        return Ok(Cow::Borrowed(bytes));
    }
    let len = values.len() * T::TYPE.size(Packing::Dense);
    let mut words = Vec::with_capacity(len.div_ceil(4));
    Packer::fill(&mut words, Packing::Dense, |to| {
        values.iter().for_each(|value| to.put(value))
    })
    .map_err(Refusal::TooWide)?;
    Ok(words
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .take(len)
        .collect())
}

/// Fills `values` from the device bytes that `download` provides.
pub(super) fn from_device<T: Value, E>(
    values: &mut [T],
    download: impl FnOnce(&mut [u8]) -> Result<(), E>,
) -> Result<(), E> {
    if is_plain::<T>() {
        // SAFETY: `T` is a primitive number, so it has no padding and any bytes are a valid `T`.
        return download(unsafe {
            std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values))
        });
    }
    let mut bytes = vec![0; values.len() * T::TYPE.size(Packing::Dense)];
    download(&mut bytes)?;
    let mut from = Unpacker::new(&bytes, Packing::Dense);
    values.fill_with(|| from.take());
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;
    use crate::data::Located;
    use crate::error::Error;

    fn round_trip<T: Value>(values: &[T]) -> Vec<T> {
        let bytes = to_device(values).unwrap();
        let mut back = vec![T::ZERO; values.len()];
        let Ok(()) = from_device(&mut back, |to| {
            to.copy_from_slice(&bytes);
            Ok::<_, Infallible>(())
        });
        back
    }

    #[test]
    fn mixed_fields_are_aligned_as_in_c() {
        let bytes = to_device(&[(true, 2_u64, 3_usize)]).unwrap();
        assert_eq!(*bytes, [1, 0, 2, 0, 3, 0].map(u32::to_le_bytes).concat());
    }

    #[test]
    fn values_come_back_unchanged() {
        let mixed = [(-3_i16, [1.5_f64, -2.0], (), u128::MAX, -7_isize); 3];
        assert_eq!(round_trip(&mixed), mixed);
        assert_eq!(round_trip(&[1.5_f32, -0.25]), [1.5, -0.25]);
        let nowhere = [Located {
            value: 1_u8,
            index: usize::MAX,
        }];
        assert_eq!(round_trip(&nowhere), nowhere);
    }

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn an_index_past_32_bits_is_refused() {
        let refusal = Error::from(to_device(&[1_usize << 32]).unwrap_err());
        assert!(refusal.to_string().contains("4294967296"), "{refusal}");
    }
}
