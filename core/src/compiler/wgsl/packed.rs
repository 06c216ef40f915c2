//! Views whose elements have integers of 8 or 16 bits, which WGSL has no type for.
//!
//! Their buffer is an array of words, and a place in it is the number of a byte. A write to part of
//! a word that another invocation may write too is an atomic `xor` of the bits that change. Those
//! are the writer's own, so no loop is needed, and the other bytes are left as they are.

use super::item::{Data, Memory, Place};
use super::printer::{Printer, Result};
use super::ty::{halves, joined};
use crate::data::{Packing, Scalar, Type};

/// What is at a place in such a buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Packed {
    pub(super) ty: Type,
    /// The byte of its word at which it starts, if that is the same for every element.
    pub(super) first_byte: Option<usize>,
}

impl Packed {
    /// An element of a view.
    pub(super) fn element(ty: Type) -> Self {
        Self {
            ty,
            first_byte: Some(0),
        }
        .anywhere_in_array(ty)
    }

    pub(super) fn size(self) -> usize {
        self.ty.size(Packing::Dense)
    }

    /// The part at `position`, and its distance in bytes from the start.
    pub(super) fn part(self, position: usize) -> (Self, usize) {
        let offset = self.ty.offset(position, Packing::Dense);
        let ty = match self.ty {
            Type::Array(item, _) => *item,
            Type::Struct { fields, .. } => fields[position].1,
            Type::Scalar(_) => unreachable!("a number has no parts"),
        };
        let first_byte = self.first_byte.map(|first| (first + offset) % 4);
        (Self { ty, first_byte }, offset)
    }

    /// Any item of an array of `item`s that starts here.
    pub(super) fn anywhere_in_array(self, item: Type) -> Self {
        let first_byte = self
            .first_byte
            .filter(|_| item.size(Packing::Dense).is_multiple_of(4));
        Self {
            ty: item,
            first_byte,
        }
    }

    /// Each number in it, with its distance in bytes from the start.
    fn numbers(self) -> Vec<(Scalar, usize)> {
        let len = match self.ty {
            Type::Scalar(scalar) => return vec![(scalar, 0)],
            Type::Array(_, len) => len,
            Type::Struct { fields, .. } => fields.len(),
        };
        let parts = (0..len).map(|position| self.part(position));
        let numbers = parts.flat_map(|(part, offset)| {
            (part.numbers().into_iter()).map(move |(scalar, within)| (scalar, offset + within))
        });
        numbers.collect()
    }
}

impl Memory {
    /// The word that holds the byte `offset` after `start`.
    fn word(&self, start: &str, offset: usize) -> String {
        format!("{}[({start} + {offset}u) >> 2u]", self.name)
    }

    fn reading(&self, word: &str) -> String {
        match self.cell {
            Some(_) => format!("atomicLoad(&{word})"),
            None => word.to_owned(),
        }
    }
}

impl Printer<'_> {
    /// An expression that reads a packed place.
    pub(super) fn unpack(&mut self, place: &Place, packed: Packed) -> Result<String> {
        let (memory, start) = (
            place.memory.as_deref().expect("it is in a buffer"),
            &place.code,
        );
        let mut numbers = packed.numbers().into_iter();
        self.module.unpack(packed.ty, &mut 0, &mut |_, _, _| {
            let (scalar, offset) = numbers.next().expect("the numbers are in the same order");
            let [low, high] =
                [0, 4].map(|later| memory.reading(&memory.word(start, offset + later)));
            let own = scalar.wgsl();
            Ok(match scalar.bits() {
                64 => format!(
                    "bitcast<{own}>({})",
                    joined(&format!("vec2({low}, {high})"), Scalar::U64)
                ),
                32 => format!("bitcast<{own}>({low})"),
                bits => {
                    format!("extractBits({own}({low}), (({start} + {offset}u) & 3u) * 8u, {bits}u)")
                }
            })
        })
    }

    pub(super) fn pack(&mut self, place: &Place, packed: Packed, value: &Data) {
        let (memory, start) = (
            place.memory.as_deref().expect("it is in a buffer"),
            &place.code,
        );
        // The offset of a byte in each word, the bits to put there, and a mask of them.
        let mut words: Vec<(usize, String, String)> = Vec::new();
        for ((scalar, offset), number) in packed.numbers().into_iter().zip(value.numbers()) {
            let unsigned = format!("bitcast<{}>({})", scalar.unsigned().wgsl(), number.code);
            if scalar.bits() == 64 {
                let halves = self.define(halves(&unsigned));
                words.extend(
                    [(offset, 'x'), (offset + 4, 'y')]
                        .map(|(at, half)| (at, format!("{halves}.{half}"), "~0u".into())),
                );
                continue;
            }
            let ones = u32::MAX >> (32 - scalar.bits());
            let shift = match packed.first_byte {
                Some(first) => format!("{}u", (first + offset) % 4 * 8),
                None => self.define(format!("(({start} + {offset}u) & 3u) * 8u")),
            };
            let (bits, mask) = (
                format!("(({unsigned} & {ones}u) << {shift})"),
                format!("({ones}u << {shift})"),
            );
            let word_of = |offset: usize| packed.first_byte.map(|first| (first + offset) / 4);
            match words.last_mut() {
                Some((last, others, masks))
                    if word_of(offset).is_some_and(|word| word_of(*last) == Some(word)) =>
                {
                    (*others, *masks) = (format!("{others} | {bits}"), format!("{masks} | {mask}"));
                }
                _ => words.push((offset, bits, mask)),
            }
        }
        let is_whole = packed.first_byte == Some(0) && packed.size().is_multiple_of(4);
        for (offset, bits, mask) in words {
            let word = memory.word(start, offset);
            let changes = format!("({} ^ ({bits})) & ({mask})", memory.reading(&word));
            self.line(match (memory.cell, is_whole) {
                (Some(_), true) => format!("atomicStore(&{word}, {bits});"),
                (Some(_), false) => format!("atomicXor(&{word}, {changes});"),
                (None, true) => format!("{word} = {bits};"),
                (None, false) => format!("{word} ^= {changes};"),
            });
        }
    }
}
