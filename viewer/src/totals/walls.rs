//! Exact wall times: the unions of a process's slices, which come in the order of their starts.

use bytemuck::{Pod, Zeroable};
use granum_tools::format::{LabelWall, Walls};
use indexmap::IndexMap;

use super::tally::Tally;
use crate::chrome::{Part, Role, Site, Slice};

/// A slice, with the index of its node or of its row beside the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stretch {
    start: i64,
    end: i64,
    pub(super) site: u32,
    index: u32,
}

impl Stretch {
    pub(super) fn new(slice: Slice, index: usize) -> Self {
        Self {
            start: slice.start,
            end: slice.end,
            site: slice.site,
            index: index as u32,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Union {
    /// When the first stretch started, and how far they all reach.
    reach: Option<(i64, i64)>,
    ns: u64,
}

impl Union {
    fn add(&mut self, Stretch { start, end, .. }: Stretch) {
        let (_, until) = self.reach.get_or_insert((start, start));
        let from = start.max(*until);
        *until = end.max(from);
        self.ns += until.abs_diff(from);
    }
}

/// Indexes a pair of unions.
const HOST: usize = 0;
const DEVICE: usize = 1;

#[derive(Debug)]
struct NodeUnions {
    own: [Union; 2],
    /// An index into [`Unions::labels`].
    label: usize,
    /// The parent, if calls of that may have left no slice. It was open during each of these.
    vouches_for: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Unions {
    nodes: Vec<NodeUnions>,
    /// For each label, kind and device: its nodes, and their unions.
    labels: Vec<(Vec<usize>, [Union; 2])>,
    beside: Vec<Union>,
    kernels: Union,
    device: Union,
    compiling: Union,
    copies: Union,
    fences: Union,
    any: Union,
}

impl Unions {
    pub(super) fn new(tally: &Tally, is_finished: bool) -> Self {
        let all = &tally.tree.nodes;
        let may_lack_slices =
            |&node: &usize| (!is_finished || all[node].host.is_empty()) && !all[node].is_heading();
        let mut labels = IndexMap::<_, (Vec<usize>, _)>::new();
        let nodes = all.iter().enumerate().map(|(index, node)| {
            let entry = labels.entry((&node.label, node.kind, &node.device));
            let label = entry.index();
            entry.or_default().0.push(index);
            NodeUnions {
                own: Default::default(),
                label,
                vouches_for: node.parent.filter(may_lack_slices),
            }
        });
        Self {
            nodes: nodes.collect(),
            labels: labels.into_values().collect(),
            beside: vec![Union::default(); tally.beside.len()],
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, stretch: Stretch, site: &Site) {
        let index = stretch.index as usize;
        match site.role {
            Role::Kernel | Role::Region | Role::Launch | Role::Foreign => {
                let mut open = Some(index);
                while let Some(node) = open {
                    open = self.add_to_node(node, HOST, stretch);
                }
            }
            Role::Device => _ = self.add_to_node(index, DEVICE, stretch),
            Role::Fence | Role::Copy | Role::Section => self.beside[index].add(stretch),
            Role::Compile | Role::Share => {}
        }
        let is_kernel = matches!(site.role, Role::Kernel | Role::Device | Role::Foreign);
        let is_own_fence = site.role == Role::Fence && !site.args.for_tool;
        let counts = [
            (&mut self.kernels, is_kernel),
            (&mut self.device, is_kernel && site.args.device == "gpu"),
            (&mut self.compiling, site.role == Role::Compile),
            (&mut self.copies, site.role == Role::Copy),
            (&mut self.fences, is_own_fence),
            (
                &mut self.any,
                !matches!(site.role, Role::Region | Role::Section),
            ),
        ];
        for (union, _) in counts.into_iter().filter(|&(_, counts)| counts) {
            union.add(stretch);
        }
    }

    /// Returns the node that this one [vouches for](NodeUnions::vouches_for).
    fn add_to_node(&mut self, node: usize, side: usize, stretch: Stretch) -> Option<usize> {
        let node = &mut self.nodes[node];
        node.own[side].add(stretch);
        self.labels[node.label].1[side].add(stretch);
        node.vouches_for
    }

    /// Gives each of the tally's rows its wall time, and returns those of the whole `part`.
    pub(super) fn finish(self, tally: &mut Tally, part: &Part) -> Walls {
        for (node, unions) in tally.tree.nodes.iter_mut().zip(&self.nodes) {
            node.wall_ns = unions.own[HOST].ns;
            if let Some(device) = &mut node.on_device {
                device.wall_ns = Some(unions.own[DEVICE].ns);
            }
        }
        for (totals, union) in tally.beside.values_mut().zip(&self.beside) {
            totals.wall_ns = union.ns;
        }
        let labels = self.labels.iter().filter(|(nodes, _)| nodes.len() > 1);
        let labels = labels.map(|(nodes, unions)| {
            let node = &tally.tree.nodes[nodes[0]];
            LabelWall {
                label: node.label.clone(),
                kind: node.kind,
                device: node.device.clone(),
                wall_ns: unions[HOST].ns,
                device_wall_ns: unions[DEVICE].ns,
            }
        });
        let first = self.any.reach.filter(|_| !part.is_window);
        Walls {
            kernels_ns: self.kernels.ns,
            device_ns: self.device.ns,
            compiling_ns: self.compiling.ns,
            copies_ns: self.copies.ns,
            fences_ns: self.fences.ns,
            any_ns: self.any.ns,
            first_ns: first.map_or(0, |(first, _)| first.abs_diff(part.start_ns)),
            labels: labels.collect(),
        }
    }
}
