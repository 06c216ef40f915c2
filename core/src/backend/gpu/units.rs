//! How the shaders that move elements reach those that are not a whole number of words.

/// The largest piece, of up to a word, into which elements of some size divide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Unit {
    pub(super) bytes: usize,
}

impl Unit {
    pub(super) const WORD: Self = Self { bytes: 4 };

    pub(super) fn of(element_bytes: usize) -> Self {
        Self {
            bytes: 1 << element_bytes.trailing_zeros().min(2),
        }
    }

    /// Declares a buffer, and `read_NAME(unit)`. If it is `writable`, also `write_NAME(unit, bits)`,
    /// which leaves the rest of the word to other invocations.
    pub(super) fn buffer(self, name: &str, binding: u32, writable: bool) -> String {
        let (bits, in_word) = (8 * self.bytes, 4 / self.bytes);
        let (word, shift) = (
            format!("{name}[unit / {in_word}u]"),
            format!("unit % {in_word}u * {bits}u"),
        );
        let (cell, read, write) = if writable && self != Self::WORD {
            let changes = format!("insertBits(0u, read_{name}(unit) ^ bits, {shift}, {bits}u)");
            (
                "atomic<u32>",
                format!("atomicLoad(&{word})"),
                format!("atomicXor(&{word}, {changes});"),
            )
        } else {
            ("u32", word.clone(), format!("{word} = bits;"))
        };
        let (access, write) = if writable {
            (
                "read_write",
                format!("fn write_{name}(unit: u32, bits: u32) {{ {write} }}"),
            )
        } else {
            ("read", String::new())
        };
        format!(
            "@group(0) @binding({binding}) var<storage, {access}> {name}: array<{cell}>;
fn read_{name}(unit: u32) -> u32 {{ return extractBits({read}, {shift}, {bits}u); }}
{write}
"
        )
    }
}
