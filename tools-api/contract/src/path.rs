//! The tree of regions and kernels.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, OnceLock, PoisonError, RwLock};
use std::{fmt, iter};

use crate::{KernelKind, Label, Site};

/// What a step of a [`Path`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// A region, or the root.
    Region,
    /// A kernel of this kind.
    Kernel(KernelKind),
}

/// A region or a kernel together with all that it ran inside: one row of a profile.
///
/// No step occurs twice in a path. A step that is entered again, inside itself, gets the path that
/// it had the first time, and its event is marked as recursive.
///
/// A few labels can nest in more orders than memory holds, so the tree grows only in proportion to
/// their number. A call that it has no room for gets a [folded](Self::is_folded) path.
#[derive(Clone, Copy)]
pub struct Path(&'static Node);

struct Node {
    parent: Option<Path>,
    label: Option<Label>,
    role: Role,
    depth: usize,
    index: usize,
    is_folded: bool,
    site: OnceLock<Site>,
}

static ROOT: Node = Node {
    parent: None,
    label: None,
    role: Role::Region,
    depth: 0,
    index: 0,
    is_folded: false,
    site: OnceLock::new(),
};

/// The limit on paths is this many, plus `SHARED_PATHS_A_STEP` for each distinct step.
const SHARED_PATHS: usize = 4096;
const SHARED_PATHS_A_STEP: usize = 64;

/// The paths that a step may have although other steps have taken all the shared ones.
const OWN_PATHS: usize = 16;

/// All paths but the root.
#[derive(Default)]
struct Tree {
    children: HashMap<(Path, Label, Role), Path>,
    /// How many paths end in each step.
    endings: HashMap<(Label, Role), usize>,
}

static TREE: LazyLock<RwLock<Tree>> = LazyLock::new(RwLock::default);

impl Tree {
    fn has_room_for(&self, label: Label, role: Role) -> bool {
        self.children.len() < SHARED_PATHS + SHARED_PATHS_A_STEP * self.endings.len()
            || (self.endings.get(&(label, role))).is_none_or(|&paths| paths < OWN_PATHS)
    }

    fn add(&mut self, parent: Path, label: Label, role: Role) -> Path {
        let node = Node {
            parent: Some(parent),
            label: Some(label),
            role,
            depth: parent.depth() + 1,
            index: self.children.len() + 1,
            is_folded: parent.is_heading(),
            site: OnceLock::new(),
        };
        *self
            .children
            .entry((parent, label, role))
            .or_insert_with(|| {
                *self.endings.entry((label, role)).or_default() += 1;
                Path(Box::leak(Box::new(node)))
            })
    }
}

impl Path {
    /// Outside every region and kernel.
    pub const ROOT: Self = Self(&ROOT);

    /// The most steps in a path. Deeper calls are [folded](Self::is_folded).
    pub const MAX_DEPTH: usize = 128;

    /// The label of the heading for folded calls that are inside no kernel.
    pub const FOLDED: &str = "(other nestings)";

    /// The label of the heading for folded calls that are inside a kernel.
    pub const FOLDED_IN_KERNELS: &str = "(other nestings, in kernels)";

    /// The path of `label` when it is entered inside this one.
    pub fn child(self, label: Label, role: Role) -> Self {
        if self.is_folded() {
            return self.fold(label, role);
        }
        if let Some(outer) = self.ancestors().find(|step| step.ends_in(label, role)) {
            return outer;
        }
        let tree = TREE.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(&child) = tree.children.get(&(self, label, role)) {
            return child;
        }
        let has_room = self.depth() < Self::MAX_DEPTH && tree.has_room_for(label, role);
        drop(tree);
        if has_room || self == Self::ROOT {
            self.intern(label, role)
        } else {
            self.fold(label, role)
        }
    }

    fn fold(self, label: Label, role: Role) -> Self {
        static HEADINGS: [LazyLock<Path>; 2] = [
            LazyLock::new(|| Path::ROOT.intern(Label::new(Path::FOLDED), Role::Region)),
            LazyLock::new(|| Path::ROOT.intern(Label::new(Path::FOLDED_IN_KERNELS), Role::Region)),
        ];
        let is_in_kernel = self
            .ancestors()
            .any(|step| step.role() != Role::Region || step.label() == Self::FOLDED_IN_KERNELS);
        HEADINGS[usize::from(is_in_kernel)].intern(label, role)
    }

    fn intern(self, label: Label, role: Role) -> Self {
        let tree = TREE.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(&child) = tree.children.get(&(self, label, role)) {
            return child;
        }
        drop(tree);
        let mut tree = TREE.write().unwrap_or_else(PoisonError::into_inner);
        tree.add(self, label, role)
    }

    /// Whether the path leaves out what the call ran inside. It then has two steps: a heading,
    /// which is [`FOLDED`](Self::FOLDED) or [`FOLDED_IN_KERNELS`](Self::FOLDED_IN_KERNELS), and the
    /// call's own. The call's event still says correctly whether it is recursive.
    pub fn is_folded(self) -> bool {
        self.0.is_folded
    }

    fn is_heading(self) -> bool {
        let headings = [Self::FOLDED, Self::FOLDED_IN_KERNELS];
        (self.depth(), self.role()) == (1, Role::Region)
            && headings.contains(&self.label().as_str())
    }

    /// Whether the last step has this label and role.
    pub fn ends_in(self, label: Label, role: Role) -> bool {
        self.0.label == Some(label) && self.role() == role
    }

    /// The path without its last step, or `None` for the root.
    pub fn parent(self) -> Option<Self> {
        self.0.parent
    }

    /// The label of the last step, which is empty for the root.
    #[inline]
    pub fn label(self) -> Label {
        self.0.label.unwrap_or_else(|| Label::new(""))
    }

    /// Where in the program's source the last step was first entered, if the runtime knows that.
    pub fn site(self) -> Option<Site> {
        self.0.site.get().copied()
    }

    /// Gives the path its [`site`](Self::site), unless it has one.
    #[inline]
    #[doc(hidden)]
    pub fn note_site(self, site: impl Into<Site>) {
        self.0.site.get_or_init(|| site.into());
    }

    /// What the last step is.
    pub fn role(self) -> Role {
        self.0.role
    }

    /// The number of steps.
    pub fn depth(self) -> usize {
        self.0.depth
    }

    /// The path's number, counted without gaps from the root's 0. A parent's is the lower.
    pub fn index(self) -> usize {
        self.0.index
    }

    /// This path, its parent and so on, without the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |path| path.parent()).take(self.depth())
    }

    /// The label of each step, outermost first.
    pub fn labels(self) -> Vec<Label> {
        let mut labels: Vec<Label> = self.ancestors().map(Self::label).collect();
        labels.reverse();
        labels
    }
}

impl PartialEq for Path {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Path {}

impl Hash for Path {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.labels().fmt(f)
    }
}
