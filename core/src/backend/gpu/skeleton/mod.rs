//! The WGSL around a translated kernel: its entry point, and how a workgroup reduces and scans.
//!
//! Each skeleton is a file of WGSL beside this one. It calls a few small functions, which this
//! module writes to fit the translated parts: `body`, `output`, `restart` and `reducer`.

mod tile;

use std::fmt::Write;

use super::tiling::{Bounds, Tiling, folded_grid};
use crate::compiler::wgsl::{Fault, TeamShape};

/// The binding of the parameters, where they are not immediates.
pub(super) const PARAMS_BINDING: u32 = 0;
/// The binding of the status words, as `prelude.wgsl` has it.
pub(super) const STATUS_BINDING: u32 = 1;
/// The binding of the partial totals of a reduction or a scan.
pub(super) const PARTIALS_BINDING: u32 = 2;
/// The binding of the kernel's first buffer.
pub(super) const FIRST_BINDING: u32 = 3;

/// An entry point.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Skeleton {
    For(Tiling),
    /// Joins the items of each tile.
    Fold {
        tiling: Tiling,
        items: Items,
        carry: Carry,
        end: End,
    },
    /// Scans each tile, starting from its partial total.
    Scan {
        tiling: Tiling,
        items: Items,
        carry: Carry,
    },
    /// Runs teams, and keeps each one's contribution if it has one.
    Team {
        team: TeamShape,
        /// The rank of the league.
        rank: usize,
        reduces: bool,
    },
}

/// Where the values to join come from.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Items {
    /// They are the contributions of `body`.
    Kernel,
    /// They are the totals of a finer level's tiles.
    Partials,
}

/// What is joined.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) struct Carry {
    /// Whether values may be joined in any order.
    pub(super) commutes: bool,
    /// Whether a scan begins again wherever `restart` says.
    pub(super) restarts: bool,
}

/// Where a tile's total goes.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum End {
    /// It is stored among the next level's partial totals.
    Partial,
    /// It is the only one. It is finished, and given to `output`.
    Output,
}

/// What the device and the kernel have that changes a skeleton's text.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect<'a> {
    pub(super) subgroups: bool,
    /// The threads in one of a workgroup's rows.
    pub(super) lanes: u32,
    pub(super) immediates: bool,
    /// Whether the driver may end a long loop early without reporting it.
    pub(super) cuts_loops: bool,
    /// The type that `body` folds its contribution into, unless it returns it.
    pub(super) accumulator: Option<&'a str>,
}

/// The values of one grid, which come before the kernel's own in `Params`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) groups: u32,
    pub(super) grid: [u32; 3],
    /// Where the totals of this grid's tiles are among the partial totals.
    pub(super) coarse: u32,
    /// How many views the dispatch's earlier grids have, so that a fault can name one.
    pub(super) first_view: u32,
    pub(super) bounds: Bounds,
}

impl Header {
    /// The words of the whole of `Params`. The queue fills in the first.
    pub(super) fn words(&self, kernel_words: &[u32]) -> Vec<u32> {
        let Self {
            groups,
            grid,
            coarse,
            first_view,
            bounds,
        } = *self;
        let len = params_words(bounds.rank, kernel_words.len());
        let mut words = Vec::with_capacity(len);
        words.extend([0, groups, grid[0], grid[1], coarse, first_view, 0, 0]);
        words.extend((0..bounds.rank).flat_map(|axis| [bounds.begin[axis], bounds.extents[axis]]));
        words.extend(kernel_words);
        words.resize(len, 0);
        words
    }
}

/// The length of `Params`, padded as a uniform must be.
pub(super) fn params_words(rank: usize, kernel_words: usize) -> usize {
    (8 + 2 * rank + kernel_words).next_multiple_of(4)
}

impl Skeleton {
    fn tiling(self) -> Option<Tiling> {
        match self {
            Self::For(tiling) | Self::Fold { tiling, .. } | Self::Scan { tiling, .. } => {
                Some(tiling)
            }
            Self::Team { .. } => None,
        }
    }

    pub(super) fn team(self) -> Option<TeamShape> {
        match self {
            Self::Team { team, .. } => Some(team),
            _ => None,
        }
    }

    /// The rank of the space in its [`Header`].
    pub(super) fn rank(self) -> usize {
        match self {
            Self::For(tiling) | Self::Fold { tiling, .. } | Self::Scan { tiling, .. } => {
                tiling.rank
            }
            Self::Team { rank, .. } => rank,
        }
    }

    /// The workgroups that cover `bounds`.
    pub(super) fn groups(self, bounds: &Bounds) -> u32 {
        self.tiling()
            .map_or(bounds.items(), |tiling| tiling.groups(bounds)) as u32
    }

    /// A grid of at least that many workgroups.
    pub(super) fn grid(self, bounds: &Bounds, limits: &wgpu::Limits) -> [u32; 3] {
        let tiles = self.tiling().and_then(|tiling| tiling.grid(bounds, limits));
        tiles.unwrap_or_else(|| folded_grid(self.groups(bounds), limits))
    }

    pub(super) fn has_partials(self) -> bool {
        !matches!(self, Self::For(_) | Self::Team { reduces: false, .. })
    }

    /// The text to put after the translated parts, whose parameters are `fields`.
    pub(super) fn text(self, dialect: Dialect<'_>, fields: &str) -> String {
        let mut text = self.declarations(dialect, fields) + include_str!("prelude.wgsl");
        let pieces: &[&str] = match self {
            Self::For(tiling) => &[
                &tile::text(&tiling, false),
                include_str!("sweep.wgsl"),
                include_str!("for.wgsl"),
            ],
            Self::Fold {
                tiling,
                items,
                carry,
                end,
            } => &[
                &tile::text(&tiling, !carry.commutes),
                &carry.text(items, dialect, tiling.threads),
                &fold(dialect),
                end.conclude(),
                include_str!("sweep.wgsl"),
                include_str!("fold.wgsl"),
            ],
            Self::Scan {
                tiling,
                items,
                carry,
            } => &[
                &tile::constants(&tiling),
                &carry.text(items, dialect, tiling.threads),
                carry.emit(items),
                include_str!("scan.wgsl"),
            ],
            Self::Team { team, reduces, .. } => &[
                &format!("const THREADS = {}u;", team.size * team.lanes),
                &run_team(reduces, dialect),
                include_str!("team.wgsl"),
            ],
        };
        text.extend(pieces.iter().flat_map(|piece| ["\n", piece]));
        text
    }

    fn declarations(self, dialect: Dialect<'_>, fields: &str) -> String {
        let mut text = String::from(
            "struct Params { status: u32, groups: u32, grid_x: u32, grid_y: u32, coarse: u32, \
             first_view: u32, zero: u32, unused: u32, ",
        );
        for axis in 0..self.rank() {
            let _ = write!(text, "begin_{axis}: u32, extent_{axis}: u32, ");
        }
        let _ = if dialect.immediates {
            writeln!(text, "{fields}}}\nvar<immediate> params: Params;")
        } else {
            writeln!(
                text,
                "{fields}}}\n@group(0) @binding({PARAMS_BINDING}) var<uniform> params: Params;"
            )
        };
        let (cuts_loops, loop_cut) = (dialect.cuts_loops, Fault::LoopCut.bit());
        let _ = writeln!(
            text,
            "const CUTS_LOOPS = {cuts_loops};\nconst LOOP_CUT = {loop_cut}u;"
        );
        if self.has_partials() {
            let partial = if matches!(self, Self::Team { .. }) {
                "reducer_value"
            } else {
                "Carry"
            };
            let _ = writeln!(
                text,
                "@group(0) @binding({PARTIALS_BINDING}) \
                 var<storage, read_write> partials: array<{partial}>;"
            );
        }
        text
    }
}

fn fold(dialect: Dialect<'_>) -> String {
    let steps = match dialect.accumulator {
        Some(ty) => format!("var sum: {ty} = start; body(index, &sum); return sum;"),
        None => "return join(start, load(index));".into(),
    };
    format!("fn fold(start: Carry, index: Index) -> Carry {{ {steps} }}")
}

fn run_team(reduces: bool, dialect: Dialect<'_>) -> String {
    let (team, keep) = (
        "rank, local",
        "if local == 0u { partials[params.coarse + rank] = sum; }",
    );
    let steps = match dialect.accumulator {
        _ if !reduces => format!("body({team});"),
        Some(ty) => format!("var sum: {ty} = reducer_identity(); body({team}, &sum); {keep}"),
        None => format!("let sum = body({team}); {keep}"),
    };
    format!("fn run_team(rank: u32, local: u32) {{ {steps} }}")
}

impl End {
    fn conclude(self) -> &'static str {
        match self {
            Self::Partial => {
                "fn conclude(group: u32, total: Carry) { partials[params.coarse + group] = total; }"
            }
            Self::Output => {
                "fn conclude(group: u32, total: Carry) { output(0u, reducer_finish(total)); }"
            }
        }
    }
}

impl Carry {
    /// The type `Carry`, with `load`, `identity`, `join`, and the joins across a workgroup.
    fn text(self, items: Items, dialect: Dialect<'_>, threads: u32) -> String {
        let lanes = format!("const LANES = {}u;", dialect.lanes.min(threads));
        let carry = if self.restarts {
            include_str!("carry_by_key.wgsl")
        } else {
            include_str!("carry.wgsl")
        };
        let shift = match (dialect.subgroups, self.restarts) {
            (false, _) => include_str!("shift_in_memory.wgsl"),
            (true, false) => {
                "fn shift_up(value: Carry, by: u32, local: u32) -> Carry {
                    return reducer_shuffle_up(value, by);
                }"
            }
            (true, true) => {
                "fn shift_up(run: Carry, by: u32, local: u32) -> Carry {
                    let marks = subgroupShuffleUp(run.marks, by);
                    return Carry(reducer_shuffle_up(run.value, by), marks);
                }"
            }
        };
        let start = if items != Items::Partials {
            "fn start_value() -> reducer_value { return reducer_initial(); }"
        } else {
            "fn start_value() -> reducer_value { return reducer_identity(); }"
        };
        let load = match (items, self.restarts) {
            _ if dialect.accumulator.is_some() => "",
            (Items::Partials, _) => "fn load(index: Index) -> Carry { return partials[index]; }",
            (Items::Kernel, false) => "fn load(index: Index) -> Carry { return body(index); }",
            (Items::Kernel, true) => {
                "fn load(index: Index) -> Carry {
                    let value = body(index);
                    if index != params.begin_0 && restart(index) != 0u { return restarted(value); }
                    return Carry(value, 0u);
                }"
            }
        };
        [
            &lanes,
            carry,
            shift,
            start,
            load,
            include_str!("workgroup.wgsl"),
        ]
        .join("\n")
    }

    /// What a scan does with the running values on either side of an item.
    fn emit(self, items: Items) -> &'static str {
        match (items, self.restarts) {
            (Items::Partials, _) => {
                "fn emit(index: u32, before: Carry, after: Carry) { partials[index] = before; }"
            }
            (_, false) => {
                "fn emit(index: u32, before: Carry, after: Carry) { output(index, before, after); }"
            }
            (_, true) => {
                "fn emit(index: u32, before: Carry, after: Carry) {
                    output(index, value_before(before, after), after.value);
                }"
            }
        }
    }
}
