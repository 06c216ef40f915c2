//! The tree of regions and kernels.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, PoisonError, RwLock};
use std::{fmt, iter};

use crate::label::hash_text;
use crate::{KernelKind, Label};

/// What a step of a [`Path`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// Where a label leads from a path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    from: Path,
    pub(crate) label: Label,
    pub(crate) path: Path,
}

const CACHE_BITS: u32 = 8;

thread_local! {
    /// Recent steps, found by their text and never by its address, which a `String` may reuse.
    /// It has no destructor, so it still works in an exit handler.
    static RECENT: [Cell<Option<Step>>; 1 << CACHE_BITS] =
        const { [const { Cell::new(None) }; 1 << CACHE_BITS] };
}

impl Step {
    /// Interns the label and the path, taking no lock if this thread did so lately.
    #[inline]
    pub(crate) fn take(from: Path, text: &str, role: Role) -> Self {
        let slot = (hash_text(text) >> (u64::BITS - CACHE_BITS)) as usize;
        let slot = (slot + from.index()) % (1 << CACHE_BITS);
        match RECENT.with(|recent| recent[slot].get()) {
            Some(step) if step.from == from && step.path.role() == role && step.label == text => {
                step
            }
            _ => Self::take_slowly(from, text, role, slot),
        }
    }

    #[cold]
    fn take_slowly(from: Path, text: &str, role: Role, slot: usize) -> Self {
        let label = Label::new(text);
        let step = Self {
            from,
            label,
            path: from.child(label, role),
        };
        RECENT.with(|recent| recent[slot].set(Some(step)));
        step
    }

    #[inline]
    pub(crate) fn is_recursive(self) -> bool {
        self.path.depth() <= self.from.depth()
    }

    /// The path of what runs inside. Recursion stays at the deepest path, so that every step that
    /// is open can still be recognised.
    #[inline]
    pub(crate) fn inside(self) -> Path {
        if self.is_recursive() {
            self.from
        } else {
            self.path
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walk<'a>(labels: impl IntoIterator<Item = &'a str>) -> Vec<Step> {
        let step = |at: &mut Path, text| {
            let step = Step::take(*at, text, Role::Region);
            *at = step.inside();
            Some(step)
        };
        labels.into_iter().scan(Path::ROOT, step).collect()
    }

    #[test]
    fn mutual_recursion_folds() {
        let steps = walk(["a", "b", "a", "b", "c"]);
        let recursive: Vec<_> = steps.iter().map(|step| step.is_recursive()).collect();
        assert_eq!(recursive, [false, false, true, true, false]);
        assert_eq!(
            (steps[2].path, steps[3].path),
            (steps[0].path, steps[1].path)
        );
        assert_eq!(steps[4].path.labels(), ["a", "b", "c"]);
    }

    #[test]
    fn steps_past_the_limit_share_a_marked_path_and_keep_their_labels() {
        let labels: Vec<_> = (0..Path::MAX_DEPTH + 50).map(|i| i.to_string()).collect();
        let steps = walk(labels.iter().map(String::as_str));
        assert_eq!(steps[Path::MAX_DEPTH - 1].path.label(), "127");
        for (step, label) in steps.iter().zip(&labels).skip(Path::MAX_DEPTH) {
            assert_eq!(step.path.label(), Path::TOO_DEEP);
            assert_eq!(step.label, label.as_str());
        }
    }

    #[test]
    fn a_reused_buffer_gives_each_text_its_own_label() {
        let mut buffer = String::with_capacity(64);
        for i in (0..2000).chain(0..2000) {
            buffer.clear();
            buffer.push_str(&format!("label {i:04}"));
            assert_eq!(
                Step::take(Path::ROOT, &buffer, Role::Region).label,
                buffer.as_str()
            );
        }
    }
}
