//! The tree of regions and kernels.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, PoisonError, RwLock};
use std::{fmt, iter};

use crate::{KernelKind, Label};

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
#[derive(Clone, Copy)]
pub struct Path(&'static Node);

struct Node {
    parent: Option<Path>,
    label: Option<Label>,
    role: Role,
    depth: usize,
    index: usize,
}

static ROOT: Node = Node {
    parent: None,
    label: None,
    role: Role::Region,
    depth: 0,
    index: 0,
};

type Children = HashMap<(Path, Label, Role), Path>;

static CHILDREN: LazyLock<RwLock<Children>> = LazyLock::new(RwLock::default);

impl Path {
    /// Outside every region and kernel.
    pub const ROOT: Self = Self(&ROOT);

    /// The most steps that are told apart. All deeper ones share one last step, [`Self::TOO_DEEP`].
    pub const MAX_DEPTH: usize = 128;

    /// The label of the step that stands for everything below [`Self::MAX_DEPTH`].
    pub const TOO_DEEP: &str = "(nested too deeply)";

    /// The path of `label` when it is entered inside this one.
    pub fn child(self, label: Label, role: Role) -> Self {
        let is_same = |step: &Self| step.0.label == Some(label) && step.role() == role;
        if let Some(outer) = self.ancestors().find(is_same) {
            return outer;
        }
        match self.depth() {
            ..Self::MAX_DEPTH => self.intern(label, role),
            Self::MAX_DEPTH => self.intern(Label::new(Self::TOO_DEEP), Role::Region),
            _ => self,
        }
    }

    fn intern(self, label: Label, role: Role) -> Self {
        let key = (self, label, role);
        let children = CHILDREN.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(&child) = children.get(&key) {
            return child;
        }
        drop(children);

        let mut children = CHILDREN.write().unwrap_or_else(PoisonError::into_inner);
        let node = Node {
            parent: Some(self),
            label: Some(label),
            role,
            depth: self.depth() + 1,
            index: children.len() + 1,
        };
        *children
            .entry(key)
            .or_insert_with(|| Self(Box::leak(Box::new(node))))
    }

    /// The path without its last step, or `None` for the root.
    #[inline]
    pub fn parent(self) -> Option<Self> {
        self.0.parent
    }

    /// The label of the last step, which is empty for the root.
    #[inline]
    pub fn label(self) -> Label {
        self.0.label.unwrap_or_else(|| Label::new(""))
    }

    /// What the last step is.
    #[inline]
    pub fn role(self) -> Role {
        self.0.role
    }

    /// The number of steps.
    #[inline]
    pub fn depth(self) -> usize {
        self.0.depth
    }

    /// The path's number, counted without gaps from the root's 0. A parent's is the lower.
    #[inline]
    pub fn index(self) -> usize {
        self.0.index
    }

    /// Tells paths apart without reading them.
    #[inline]
    pub(crate) fn address(self) -> u64 {
        std::ptr::from_ref(self.0).addr() as u64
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
        self.index().hash(state);
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.labels().fmt(f)
    }
}
