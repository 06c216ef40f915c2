//! The tree of regions and kernels, as it is built from traces and merged from processes.

use std::collections::HashMap;

use granum_tools::format::{Kind, Node};

/// The deepest that a tree goes. Anything deeper is listed at this depth.
pub(crate) const DEEPEST: usize = 256;

/// Nodes with a parent before its children, and one node for each label under a parent.
#[derive(Debug, Default)]
pub(crate) struct Tree {
    pub(crate) nodes: Vec<Node>,
    depths: Vec<usize>,
    places: HashMap<(Option<usize>, String, Kind, String), usize, foldhash::fast::RandomState>,
    /// Whether anything lay deeper than [`DEEPEST`].
    pub(crate) was_flattened: bool,
}

impl Tree {
    /// The index of this child of `parent`, which is added if it is new.
    pub(crate) fn child(
        &mut self,
        mut parent: Option<usize>,
        label: &str,
        kind: Kind,
        device: &str,
    ) -> usize {
        if let Some(full) = parent.filter(|&parent| self.depths[parent] == DEEPEST) {
            parent = self.nodes[full].parent;
            self.was_flattened = true;
        }
        let key = (parent, label.to_owned(), kind, device.to_owned());
        *self.places.entry(key).or_insert_with(|| {
            let depth = parent.map_or(0, |parent| self.depths[parent]) + 1;
            self.depths.push(depth);
            let mut node = Node::new(label, kind);
            (node.parent, node.device) = (parent, device.to_owned());
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    /// The index here of each of another tree's `nodes`.
    pub(crate) fn graft(&mut self, nodes: &[Node]) -> Vec<usize> {
        let mut places = Vec::with_capacity(nodes.len());
        for node in nodes {
            let parent = node.parent.map(|parent| places[parent]);
            places.push(self.child(parent, &node.label, node.kind, &node.device));
        }
        places
    }

    /// Each node with its depth from 0, each after its parent, and siblings heaviest first.
    pub(crate) fn outline(&self, weight: impl Fn(usize) -> u64) -> Vec<(usize, usize)> {
        let mut lightest_first: Vec<usize> = (0..self.nodes.len()).rev().collect();
        lightest_first.sort_by_key(|&node| weight(node));
        let mut children = vec![Vec::new(); self.nodes.len()];
        let mut pending = Vec::new();
        for node in lightest_first {
            let parent = self.nodes[node].parent;
            (parent.map_or(&mut pending, |parent| &mut children[parent])).push(node);
        }
        let mut outline = Vec::with_capacity(self.nodes.len());
        while let Some(node) = pending.pop() {
            outline.push((node, self.depths[node] - 1));
            pending.append(&mut children[node]);
        }
        outline
    }
}
