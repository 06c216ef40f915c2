//! A stable radix sort, from the lowest digit up.
//!
//! A pass moves the pairs between their own buffers and the spare ones, in three grids. No
//! workgroup waits for another.
//!
//! | Grid | A workgroup takes | And finds |
//! |---|---|---|
//! | `count` | a *span* of consecutive tiles | how many keys with each digit precede each tile in it |
//! | `offsets` | a digit | where each span's keys with that digit go |
//! | `scatter` | a tile | the place of each key, and moves the pair there |

use std::sync::LazyLock;

use super::tile::{Ranking, Tile};
use super::{Pipelines, Steps, Variant, constants, unrolled};
use crate::backend::gpu::buffer::Buffer;
use crate::backend::gpu::context::Gpu;
use crate::backend::gpu::exit::Permit;
use crate::backend::gpu::limit::Limit;
use crate::backend::gpu::units::Unit;
use crate::backend::{Pairs, Sorting, SpareLens};
use crate::compiler::wgsl::Use;
use crate::data::{Encoding, Layout, Packing, SortKey, Value};
use crate::error::Result;

/// The most spans that a thread of `offsets` adds up. That many still fill a large device.
const SPANS_FOR_THREAD: u32 = 16;
/// The scatter takes a lap for each unit of a value, and a software driver cuts long loops.
const MOST_SOFTWARE_VALUE_UNITS: u64 = 32 << 10;

const UPDATE: Use = Use {
    reads: true,
    writes: true,
    overwrites: false,
};

/// How a device holds a key.
#[derive(Clone, Copy, Debug)]
struct Key {
    width: Width,
    /// The low bits that hold the number.
    bits: u32,
    encoding: Encoding,
}

impl Key {
    fn of<K: SortKey>() -> Self {
        Self {
            width: match K::TYPE.size(Packing::Dense) {
                4 => Width::OneWord,
                _ => Width::TwoWords,
            },
            bits: 8 * K::TYPE.size(Packing::Dense).min(size_of::<K>()) as u32,
            encoding: K::ENCODING,
        }
    }

    /// The `sign` and the `magnitude` of `sort.wgsl`. With these as data, types share shaders.
    fn masks(self) -> [u32; 2] {
        let sign = 1 << ((self.bits - 1) % 32);
        match self.encoding {
            Encoding::Unsigned => [0, 0],
            Encoding::TwosComplement => [sign, 0],
            Encoding::SignAndMagnitude => [sign, u32::MAX],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Width {
    OneWord = 1,
    TwoWords = 2,
}

impl Width {
    fn source(self) -> String {
        let own = match self {
            Self::OneWord => ONE_WORD,
            Self::TwoWords => TWO_WORDS,
        };
        [own, include_str!("keys.wgsl")].concat()
    }
}

const ONE_WORD: &str = "\
alias Key = u32;
fn sign_bit() -> Key { return params.sign; }
fn word_with_digit(key: Key) -> u32 { return key; }
";

const TWO_WORDS: &str = "\
alias Key = vec2<u32>;
fn sign_bit() -> Key { return Key(0u, params.sign); }
fn word_with_digit(key: Key) -> u32 { return select(key.x, key.y, params.shift >= 32u); }
";

/// The shader of one of a pass's grids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Count(Tile, Width),
    Offsets(Tile),
    /// With the bytes of a value, or 0.
    Scatter(Tile, Width, usize),
}

impl Variant for Stage {
    fn pipelines() -> &'static Pipelines<Self> {
        static PIPELINES: LazyLock<Pipelines<Stage>> = LazyLock::new(Pipelines::default);
        &PIPELINES
    }

    fn source(&self) -> String {
        let (Self::Count(tile, _) | Self::Offsets(tile) | Self::Scatter(tile, ..)) = *self;
        let own = match *self {
            Self::Count(_, width) => width.source() + include_str!("count.wgsl"),
            Self::Offsets(_) => include_str!("offsets.wgsl").into(),
            Self::Scatter(_, width, value_bytes) => [
                width.source().as_str(),
                match tile.ranking {
                    Ranking::Ballots => include_str!("rank_by_ballots.wgsl"),
                    Ranking::InMemory => include_str!("rank_in_memory.wgsl"),
                },
                &values(value_bytes),
                include_str!("scatter.wgsl"),
            ]
            .join("\n"),
        };
        let constants = constants([
            ("DIGIT_BITS", tile.digit_bits),
            ("ROWS", tile.rows),
            ("LANES", tile.lanes),
            ("ITEMS", tile.items),
            ("LARGEST_SUBGROUP", tile.largest_subgroup),
        ]);
        constants + include_str!("sort.wgsl") + &unrolled(&own, tile.items)
    }
}

/// What moves values of this size after their keys.
fn values(bytes: usize) -> String {
    if bytes == 0 {
        return include_str!("no_values.wgsl").into();
    }
    let unit = Unit::of(bytes);
    constants([("VALUE_UNITS", (bytes / unit.bytes) as u32)])
        + &unit.buffer("from_values", 4, false)
        + &unit.buffer("to_values", 6, true)
        + include_str!("values.wgsl")
}

/// How one sort is cut up.
#[derive(Clone, Copy, Debug)]
struct Cut {
    len: usize,
    key: Key,
    value_bytes: usize,
    tile: Tile,
    tiles: usize,
    tiles_in_span: usize,
    spans: usize,
}

impl Cut {
    /// `None` if there is nothing to move.
    fn new<K: SortKey, V: Value>(gpu: Gpu, pairs: &Pairs<'_, K, V>) -> Result<Option<Self>> {
        let (len, key, has_values) = (pairs.keys.len(), Key::of::<K>(), !pairs.values.is_empty());
        if len < 2 {
            return Ok(None);
        }
        let value_bytes = usize::from(has_values) * V::TYPE.size(Packing::Dense);
        if gpu.context().device.is_software() {
            let most = MOST_SOFTWARE_VALUE_UNITS * Unit::of(value_bytes).bytes as u64;
            Limit::SORTED_VALUE.check(value_bytes as u64, most)?;
        }
        let tile = Tile::choose(gpu, key.width as u32 + u32::from(has_values))?;
        let tiles = len.div_ceil(tile.len() as usize);
        let tiles_in_span = tiles.div_ceil((SPANS_FOR_THREAD * tile.threads()) as usize);
        Ok(Some(Self {
            len,
            key,
            value_bytes,
            tile,
            tiles,
            tiles_in_span,
            spans: tiles.div_ceil(tiles_in_span),
        }))
    }

    /// Adds the grids of the pass over the digit that starts at bit `shift`.
    fn pass(
        self,
        steps: &mut Steps<'_>,
        shift: u32,
        [from, to]: [&Side<'_>; 2],
        counts: &Buffer,
    ) -> Result<()> {
        let Self { tile, key, .. } = self;
        let sizes = [self.len, self.tiles, self.tiles_in_span, self.spans];
        let sizes = sizes.map(|size| size as u32);
        let params = [&sizes[..], &from.lines, &to.lines, &key.masks(), &[shift]].concat();
        let keys = &from.buffers[..1];
        steps.add(
            Stage::Count(tile, key.width),
            self.spans,
            [keys, &[counts]],
            &params,
        )?;
        let digits = tile.digits() as usize;
        steps.add(Stage::Offsets(tile), digits, [&[], &[counts]], &params)?;
        let scatter = Stage::Scatter(tile, key.width, self.value_bytes);
        let read = [&[counts], &from.buffers[..]].concat();
        steps.add(scatter, self.tiles, [&read, &to.buffers], &params)
    }
}

/// The keys, and any values, that a pass reads or writes.
struct Side<'a> {
    buffers: Vec<&'a Buffer>,
    /// The offset and the stride of the keys, and those of the values.
    lines: [u32; 4],
}

impl<'a> Side<'a> {
    fn new<K, V>(gpu: Gpu, pairs: &'a Pairs<'_, K, V>) -> Result<Self> {
        let (buffers, mut lines) = (views(pairs).map(|view| view.buffer_on(gpu)), [0; 4]);
        for (line, view) in lines.chunks_mut(2).zip(views(pairs)) {
            line.copy_from_slice(&[view.offset() as u32, view.strides[0] as u32]);
        }
        Ok(Self {
            buffers: buffers.collect::<Result<_>>()?,
            lines,
        })
    }
}

/// The keys, and the values if there are any.
fn views<'a, K, V>(pairs: &'a Pairs<'_, K, V>) -> impl Iterator<Item = Layout<'a>> {
    let values = (!pairs.values.is_empty()).then(|| pairs.values.layout());
    [pairs.keys.layout()].into_iter().chain(values)
}

pub(crate) fn spare_lens<K: SortKey, V: Value>(
    gpu: Gpu,
    pairs: &Pairs<'_, K, V>,
) -> Result<SpareLens> {
    let _permit = Permit::new()?;
    let lens = |cut: Cut| SpareLens {
        keys: cut.len,
        values: pairs.values.len(),
        counts: (cut.tiles + 2 * cut.spans) * cut.tile.digits() as usize,
    };
    Ok(Cut::new(gpu, pairs)?.map(lens).unwrap_or_default())
}

/// Plans a sort whose temporary views have the [`spare_lens`].
pub(crate) fn sort<'a, K: SortKey, V: Value>(
    gpu: Gpu,
    label: &'a str,
    sorting: &Sorting<'_, K, V>,
) -> Result<Steps<'a>> {
    let mut steps = Steps::new(gpu, label, sorting.pairs.keys.len())?;
    let Some(cut) = Cut::new(gpu, &sorting.pairs)? else {
        return Ok(steps);
    };
    // The spares are written before they are read, so a fault never stays in them.
    views(&sorting.pairs).try_for_each(|view| steps.access(view, UPDATE))?;
    let (own, spare) = (
        Side::new(gpu, &sorting.pairs)?,
        Side::new(gpu, &sorting.spare)?,
    );
    let counts = sorting.counts.layout().buffer_on(gpu)?;
    // Passes come in twos, so that the pairs end in their own buffers.
    let digit_bits = cut.tile.digit_bits;
    for shift in (0..cut.key.bits).step_by(2 * digit_bits as usize) {
        cut.pass(&mut steps, shift, [&own, &spare], counts)?;
        cut.pass(&mut steps, shift + digit_bits, [&spare, &own], counts)?;
    }
    Ok(steps)
}
