//! Builds the tree that the paths of a trace of Granum's describe.

use std::collections::HashMap;

use granum_tools::format::Kind;

use super::tally::Tally;
use crate::chrome::{Part, Role, Site, Trace};

/// Adds the paths that slices name to the tree of their part, and gives the node of each site that
/// names one.
pub(super) fn carried_nodes(trace: &Trace, tallies: &mut [Tally]) -> Vec<Option<usize>> {
    let (paths, part_of) = (&trace.notes.paths, Part::finder(&trace.parts));
    let path_of = |site: &Site| paths.get_index_of(&(site.pid.clone(), site.args.path?));
    let has_node = |site: &&Site| {
        matches!(
            site.role,
            Role::Kernel | Role::Launch | Role::Device | Role::Compile | Role::Region
        )
    };
    // A path is wanted if it has a call, or lies above one. Its first site tells its kind.
    let mut wanted: Vec<Option<(Kind, &str)>> = vec![None; paths.len()];
    // For a kernel that has no slice at some path, the same label at another must tell.
    let mut kernels = HashMap::new();
    for site in trace.sites.iter().filter(has_node) {
        if let Some(path) = path_of(site) {
            let sort = *wanted[path].get_or_insert((site.args.kind, &site.args.device));
            kernels.extend((!paths[path].is_region).then_some((&paths[path].label, sort)));
        }
    }
    for path in (0..paths.len()).rev() {
        if let Some(parent) = paths[path].parent.filter(|_| wanted[path].is_some()) {
            wanted[parent].get_or_insert(if paths[parent].is_region {
                (Kind::Region, "")
            } else {
                let known = kernels.get(&paths[parent].label).copied();
                known.unwrap_or((Kind::Slice, ""))
            });
        }
    }
    let mut nodes: Vec<Option<usize>> = Vec::new();
    for (((pid, _), path), wanted) in paths.iter().zip(wanted) {
        let tree = &mut tallies[part_of(pid)].tree;
        let parent = path.parent.and_then(|parent| nodes[parent]);
        nodes.push(wanted.map(|(kind, device)| tree.child(parent, &path.label, kind, device)));
    }
    let mut node_of = |site: &Site| {
        let (path, tree) = (path_of(site), &mut tallies[part_of(&site.pid)].tree);
        let parent = path.and_then(|path| nodes[paths[path].parent?]);
        let label = match path {
            Some(path) if site.role == Role::Compile => &paths[path].label,
            _ => trace.sites.label(site.label),
        };
        let node = tree.child(parent, label, site.args.kind, &site.args.device);
        if let Some(path) = path {
            tree.nodes[node].site.clone_from(&paths[path].site);
        }
        if matches!(site.role, Role::Launch | Role::Device) {
            tree.nodes[node].on_device.get_or_insert_default();
        }
        node
    };
    let sites = trace.sites.iter().map(|site| Some(site).filter(has_node));
    sites.map(|site| site.map(&mut node_of)).collect()
}
