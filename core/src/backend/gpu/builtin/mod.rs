//! Fills and sorts, whose shaders are written here and hold no kernel.
//!
//! They move 32-bit words and compute with no element, so they take types that the device lacks.

mod fill;
mod sort;
mod tile;

use std::hash::Hash;
use std::sync::Arc;

pub(super) use self::fill::fill;
pub(super) use self::sort::{sort, spare_lens};
use granum_tools_api::CompileCause;

use super::buffer::Buffer;
use super::context::Gpu;
use super::exit::Permit;
use super::faults::{Access, Footprint};
use super::limit::Limit;
use super::memo::Memo;
use super::pipeline::{Author, Grid, Pipeline, Shader, Signature, Slot, Values};
use super::queue::Queued;
use super::tiling::{folded_grid, max_groups};
use super::timing::Stopwatch;
use crate::backend::{Plan, unshaped};
use crate::compiler::wgsl::Use;
use crate::data::{Layout, Select};
use crate::error::Result;

/// A shader has its `params` at binding 0, and its buffers from binding 2 on.
const PARAMS_BINDING: u32 = 0;
const STATUS_BINDING: u32 = 1;
const FIRST_BINDING: u32 = 2;

/// The pipelines of one kind of shader, on every device.
type Pipelines<S> = Memo<(Gpu, S), Result<Arc<Pipeline>>>;

/// Everything that the text of a shader depends on.
trait Variant: Clone + Eq + Hash + 'static {
    fn pipelines() -> &'static Pipelines<Self>;

    /// Its WGSL, in which every loop ends. Its `params` start with `status` and `groups`.
    fn source(&self) -> String;
}

/// The grids of one fill or sort, gathered so that they are queued and timed as a whole.
pub(crate) struct Steps<'a> {
    gpu: Gpu,
    label: &'a str,
    grids: Vec<Grid>,
    accesses: Vec<Access>,
    items: u64,
    permit: Permit,
}

impl<'a> Steps<'a> {
    fn new(gpu: Gpu, label: &'a str, items: usize) -> Result<Self> {
        Ok(Self {
            permit: Permit::new()?,
            gpu,
            label,
            grids: Vec::new(),
            accesses: Vec::new(),
            items: items as u64,
        })
    }

    /// Notes what is done to the elements of `view`, so that faults follow them.
    fn access(&mut self, view: Layout<'_>, how: Use) -> Result<()> {
        let (footprint, _) = Footprint::of_items(view, Select::Whole, &[], &[]);
        let spoilage = &view.buffer_on(self.gpu)?.spoilage;
        self.accesses.push(spoilage.access(footprint, how));
        Ok(())
    }

    /// Adds a grid of `groups` workgroups, with buffers to read, buffers to write, and the rest
    /// of its `params`.
    fn add<S: Variant>(
        &mut self,
        variant: S,
        groups: usize,
        [read, written]: [&[&Buffer]; 2],
        params: &[u32],
    ) -> Result<()> {
        let context = self.gpu.context();
        let limits = &context.device.limits;
        Limit::WORKGROUPS.check(groups as u64, max_groups(limits))?;
        let mut values = [&[0, groups as u32], params].concat();
        values.resize(values.len().next_multiple_of(4), 0);
        let key = (self.gpu, variant);
        let pipeline = S::pipelines().get(&key, || {
            let slot = |place: usize| Slot {
                binding: FIRST_BINDING + place as u32,
                writable: place >= read.len(),
                least_bytes: 0,
            };
            let shader = Shader {
                source: &[include_str!("prelude.wgsl"), &key.1.source()].join("\n"),
                entry_point: "main",
                signature: Signature {
                    slots: (0..read.len() + written.len()).map(slot).collect(),
                    values: Values::Uniform {
                        binding: PARAMS_BINDING,
                        bytes: 4 * values.len() as u32,
                    },
                    status: STATUS_BINDING,
                },
                constants: &[],
                author: Author::Granum {
                    every_loop_ends: true,
                    clamps_its_arrays: false,
                    lanes_share_buffers: false,
                },
            };
            let pipeline = (context.bindings).compile(
                &context.device,
                self.label,
                CompileCause::NewCode,
                shader,
            );
            pipeline.map(Arc::new)
        })?;
        self.grids.push(Grid {
            group: context.bind(&pipeline, read.iter().chain(written).copied())?,
            pipeline,
            values,
            grid: folded_grid(groups as u32, limits),
        });
        Ok(())
    }

    pub(super) fn into_plan(self) -> impl Plan {
        unshaped(move |open| {
            let queued = Queued {
                label: self.label,
                grids: self.grids,
                accesses: self.accesses,
                items: self.items,
                stopwatch: Stopwatch::of(&self.gpu.context().device, open),
            };
            (self.gpu).enqueue(&self.permit, |tail| tail.dispatch(queued, None))
        })
    }
}

/// A declaration of each of these `u32` constants.
fn constants<const N: usize>(named: [(&str, u32); N]) -> String {
    (named.map(|(name, value)| format!("const {name} = {value}u;\n"))).concat()
}

/// `source`, with each loop over `item` that is on one line written out. The arrays that such
/// loops index then stay in registers, whatever the driver chooses to unroll.
fn unrolled(source: &str, items: u32) -> String {
    const LOOP: &str = "for (var item = 0u; item < ITEMS; item++) {";
    let unroll = |line: &str| match line.split_once(LOOP) {
        Some((indent, body)) => (0..items)
            .map(|item| format!("{indent}{{ const item = {item}u;{body}\n"))
            .collect(),
        None => format!("{line}\n"),
    };
    source.lines().map(unroll).collect()
}
