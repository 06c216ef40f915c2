//! Merges the threads' rows into the profile's tree.

use std::collections::HashMap;

use granum_tools_api::{DeviceKind, KernelKind, Path, Role, Time};

use super::rows::{Extra, Row};
use crate::format::{Kind, Node};

#[derive(Debug, Default)]
pub(super) struct Tree {
    nodes: Vec<Node>,
    /// For each node, what is needed only until the tree is done.
    drafts: Vec<Draft>,
    /// For each path's index, its first node, which is the parent of the path's children.
    firsts: Vec<Option<usize>>,
    /// The nodes of paths that ran on a second device.
    others: HashMap<(Path, Option<DeviceKind>), usize>,
}

#[derive(Debug)]
struct Draft {
    first_ns: u64,
    last_ns: u64,
    queued: u64,
    children_ns: u64,
    has_running_region: bool,
}

impl Tree {
    /// Adds a row as it stands at `now`.
    pub(super) fn add(&mut self, row: &Row, now: Time) {
        let index = self.node_on(row.path, row.device);
        let (node, draft) = (&mut self.nodes[index], &mut self.drafts[index]);
        node.host.merge(&row.times);
        node.total_ns = node.total_ns.saturating_add(row.total_ns);
        node.self_ns = node.self_ns.saturating_add(row.self_ns);
        node.open += row.begun.saturating_sub(row.times.count);
        draft.first_ns = draft.first_ns.min(row.first_ns);
        draft.last_ns = draft.last_ns.max(row.last_ns);
        if let Some(extra) = &row.extra {
            add_extra(node, draft, extra, now);
        }
    }

    pub(super) fn into_nodes(mut self) -> Vec<Node> {
        for node in &self.nodes {
            if let Some(parent) = node.parent {
                let children_ns = &mut self.drafts[parent].children_ns;
                *children_ns = children_ns.saturating_add(node.total_ns);
            }
        }
        for (index, draft) in self.drafts.iter().enumerate() {
            let parent = self.nodes[index].parent.map(|parent| &self.nodes[parent]);
            // An open kernel has no time yet, so it bounds nothing.
            let bound = parent.filter(|parent| parent.open == 0 && !parent.host.is_empty());
            let bound_ns = bound.map_or(u64::MAX, |parent| parent.wall_ns);
            let node = &mut self.nodes[index];
            let spread_ns = draft.last_ns.saturating_sub(draft.first_ns);
            node.wall_ns = node.total_ns.min(spread_ns).min(bound_ns);
            if draft.has_running_region {
                node.self_ns = node
                    .self_ns
                    .max(node.total_ns.saturating_sub(draft.children_ns));
            }
            if let Some(device) = &mut node.on_device {
                let answered = device.times.count + device.untimed + device.bad;
                device.missing = draft.queued.saturating_sub(answered);
            }
        }
        self.nodes
    }

    fn node_on(&mut self, path: Path, device: Option<DeviceKind>) -> usize {
        let name = device.map_or("", DeviceKind::as_str);
        let mut index = self.first_node(path);
        let taken = &self.nodes[index].device;
        if !taken.is_empty() && taken != name {
            index = match self.others.get(&(path, device)) {
                Some(&other) => other,
                None => self.add_node(path),
            };
            self.others.insert((path, device), index);
        }
        name.clone_into(&mut self.nodes[index].device);
        index
    }

    fn first_node(&mut self, path: Path) -> usize {
        if self.firsts.len() <= path.index() {
            self.firsts.resize(path.index() + 1, None);
        }
        let index = self.firsts[path.index()].unwrap_or_else(|| self.add_node(path));
        *self.firsts[path.index()].insert(index)
    }

    fn add_node(&mut self, path: Path) -> usize {
        let parent = path
            .ancestors()
            .nth(1)
            .map(|parent| self.first_node(parent));
        self.nodes.push(Node {
            parent,
            label: path.label().as_str().to_owned(),
            kind: kind_of(path.role()),
            ..Node::default()
        });
        self.drafts.push(Draft {
            first_ns: u64::MAX,
            last_ns: 0,
            queued: 0,
            children_ns: 0,
            has_running_region: false,
        });
        self.nodes.len() - 1
    }
}

fn add_extra(node: &mut Node, draft: &mut Draft, extra: &Extra, now: Time) {
    if extra.running > 0 {
        let ends_ns = extra.running.wrapping_mul(now.nanos());
        // Another core's clock may be a little ahead of this one's.
        let running_ns = ends_ns.wrapping_sub(extra.running_starts_ns).cast_signed();
        node.total_ns = node.total_ns.saturating_add(running_ns.max(0) as u64);
        draft.last_ns = draft.last_ns.max(now.nanos());
        draft.has_running_region = true;
    }
    if extra.queued > 0 || extra.on_device != Default::default() {
        draft.queued += extra.queued;
        node.on_device
            .get_or_insert_default()
            .merge(&extra.on_device);
    }
    if extra.workers.calls > 0 {
        node.workers.get_or_insert_default().merge(&extra.workers);
    }
    for (total, work) in [
        (&mut node.bytes, &extra.bytes),
        (&mut node.operations, &extra.operations),
    ] {
        if work.amount > 0.0 {
            total.get_or_insert_default().merge(work);
        }
    }
}

fn kind_of(role: Role) -> Kind {
    match role {
        Role::Region => Kind::Region,
        Role::Kernel(KernelKind::For) => Kind::For,
        Role::Kernel(KernelKind::Reduce) => Kind::Reduce,
        Role::Kernel(KernelKind::Scan) => Kind::Scan,
        Role::Kernel(KernelKind::Iterator) => Kind::Iterator,
        Role::Kernel(KernelKind::Join) => Kind::Join,
        Role::Kernel(KernelKind::Scope) => Kind::Scope,
        Role::Kernel(KernelKind::ComputePass) => Kind::ComputePass,
        Role::Kernel(KernelKind::RenderPass) => Kind::RenderPass,
        _ => Kind::Slice,
    }
}
