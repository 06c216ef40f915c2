//! What a body does with each of its views: whether it reads it, writes it, or overwrites it.
//!
//! The GPU's queue uses this to tell which views a fault has spoiled. An item is overwritten if
//! every path through the body assigns all of it, so the printer keeps the set of what is certainly
//! assigned by now, as rustc does for variables. A part of an item is named by its *path*: the
//! view's number, then fields and indices, as in `2[t7].f0`.

use std::collections::HashMap;

use super::Use;
use super::group::Level;
use super::item::Place;
use super::printer::Printer;
use super::ty::Ty;

/// Which of the kernel's views some memory belongs to.
#[derive(Clone, Debug, Default)]
pub(super) struct Source {
    /// Its position in [`Wgsl::uses`](super::Wgsl::uses). Scratch and variables have none.
    pub(super) view: Option<usize>,
    /// Its path, if it is the iteration's item or a known part of that.
    pub(super) path: Option<String>,
}

impl Source {
    /// The iteration's own item of a view.
    pub(super) fn item(view: usize) -> Self {
        Self {
            view: Some(view),
            path: Some(view.to_string()),
        }
    }

    /// The part that `select` names, such as `.f0`.
    pub(super) fn part(&self, select: &str) -> Self {
        Self {
            view: self.view,
            path: self.path.as_ref().map(|path| format!("{path}{select}")),
        }
    }

    /// A part that has no path.
    pub(super) fn somewhere(&self) -> Self {
        Self {
            view: self.view,
            path: None,
        }
    }
}

/// The paths that are assigned on every route to some point of a body.
#[derive(Clone, Debug, Default)]
pub(super) struct Assigned(Vec<String>);

impl Assigned {
    /// What is assigned where two branches join.
    pub(super) fn meet(&self, other: &Self) -> Self {
        let ours = self.0.iter().filter(|path| other.includes(path));
        let theirs = (other.0.iter()).filter(|path| self.includes(path) && !self.0.contains(path));
        Self(ours.chain(theirs).cloned().collect())
    }

    /// Whether `path`, or something that it is a part of, is in the set.
    fn includes(&self, path: &str) -> bool {
        let mut rests = self.0.iter().filter_map(|whole| path.strip_prefix(whole));
        rests.any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }

    /// Whether the value at `path` is assigned, whole or part by part.
    fn covers(&self, path: &str, ty: &Ty) -> bool {
        if self.includes(path) {
            return true;
        }
        let has_parts = self.0.iter().any(|part| part.starts_with(path));
        let is_covered = |(select, ty): &(String, Ty)| self.covers(&format!("{path}{select}"), ty);
        has_parts && !matches!(ty, Ty::Scalar(_)) && ty.parts().iter().all(is_covered)
    }
}

/// An item that a loop can fill: a row, or an element that is an array.
#[derive(Debug)]
struct Line {
    path: String,
    len: String,
    element: Ty,
}

/// What the printer has learned of one function so far.
#[derive(Debug, Default)]
pub(super) struct Effects {
    pub(super) assigned: Assigned,
    /// How many times `break`, `continue` and `return` have been printed.
    pub(super) jumps: usize,
    /// Each item's view, and its type unless it is a row.
    items: Vec<(usize, Option<Ty>)>,
    lines: Vec<Line>,
    /// The constant, the extent or the earlier name whose value a name has.
    meanings: HashMap<String, String>,
    /// The end of the range that a loop's index is from.
    ends: HashMap<String, String>,
    /// The buffers that the current member has written, once for each write. `None` outside one.
    pub(super) member_writes: Option<Vec<String>>,
}

impl Effects {
    pub(super) fn add_element(&mut self, view: usize, ty: &Ty) {
        if let Ty::Array(item, len) = ty {
            self.add_line(view, len.to_string(), item);
        }
        self.items.push((view, Some(ty.clone())));
    }

    pub(super) fn add_row(&mut self, view: usize, len: &str, element: &Ty) {
        self.add_line(view, len.to_owned(), element);
        self.items.push((view, None));
    }

    fn add_line(&mut self, view: usize, len: String, element: &Ty) {
        self.lines.push(Line {
            path: view.to_string(),
            len,
            element: element.clone(),
        });
    }

    /// Notes that `name` has the value of `meaning`.
    pub(super) fn add_meaning(&mut self, name: &str, meaning: &str) {
        let end = self.ends.get(meaning).cloned();
        self.ends.extend(end.map(|end| (name.to_owned(), end)));
        let meaning = self
            .meanings
            .get(meaning)
            .map_or(meaning, String::as_str)
            .to_owned();
        self.meanings.insert(name.to_owned(), meaning);
    }

    /// A canonical text for `code`, so that values known to be equal compare equal. It drops a `u`.
    pub(super) fn meaning<'a>(&'a self, code: &'a str) -> &'a str {
        let meaning = self.meanings.get(code).map_or(code, String::as_str);
        meaning.strip_suffix('u').unwrap_or(meaning)
    }

    /// Notes that a loop's `index` stays below `end`.
    pub(super) fn add_index(&mut self, index: &str, end: &str) {
        let end = self.meaning(end).to_owned();
        self.ends.insert(index.to_owned(), end);
    }

    pub(super) fn is_below(&self, index: &str, extent: &str) -> bool {
        (self.ends.get(index)).is_some_and(|end| end == self.meaning(extent))
    }

    /// The lines of `len` elements whose element at `index` is assigned.
    pub(super) fn lines_assigned_at(&self, index: &str, len: &str) -> Assigned {
        let is_assigned = |line: &&Line| {
            let element = format!("{}[{index}]", line.path);
            line.len == self.meaning(len) && self.assigned.covers(&element, &line.element)
        };
        let lines = self.lines.iter().filter(is_assigned);
        Assigned(lines.map(|line| line.path.clone()).collect())
    }

    pub(super) fn assign_all(&mut self, paths: Assigned) {
        self.assigned.0.extend(paths.0);
    }
}

impl Printer<'_> {
    pub(super) fn note_read(&mut self, place: &Place) {
        let Source { view, path } = &place.source;
        let assigned = &self.effects.assigned;
        let is_own = (path.as_ref()).is_some_and(|path| assigned.covers(path, &place.ty));
        if let Some(view) = *view {
            self.module.output.uses[view].reads |= !is_own;
            self.note_access(place);
        }
    }

    pub(super) fn note_write(&mut self, place: &Place) {
        let Source { view, path } = &place.source;
        if let Some(view) = *view {
            self.module.output.uses[view].writes = true;
            self.note_access(place);
            if let (Some(writes), Some(memory)) = (&mut self.effects.member_writes, &place.memory) {
                writes.push(memory.name.clone());
            }
        }
        if let Some(path) = path
            .as_ref()
            .filter(|path| !self.effects.assigned.includes(path))
        {
            self.effects.assigned.0.push(path.clone());
        }
    }

    /// Notes an access to a buffer that the member has written, perhaps from another lane.
    fn note_access(&mut self, place: &Place) {
        if let (Some(writes), Some(memory)) = (&self.effects.member_writes, &place.memory) {
            self.module.output.lanes_share_buffers |= writes.contains(&memory.name);
        }
    }

    /// Prints one of the body's own loops. Its writes precede every access of its next iteration.
    pub(super) fn noting_turns<T>(&mut self, print: impl FnOnce(&mut Self) -> T) -> T {
        let writes = |printer: &Self| printer.effects.member_writes.as_ref().map(Vec::len);
        let before = writes(self);
        let printed = print(self);
        let is_shared = self.level == Level::Member && writes(self) != before;
        self.module.output.lanes_share_buffers |= is_shared;
        printed
    }

    /// At the end of a kernel's body, records which items it has assigned in full.
    pub(super) fn note_overwrites(&mut self) {
        let Effects {
            assigned, items, ..
        } = &self.effects;
        for (view, ty) in items {
            let path = view.to_string();
            let Use { overwrites, .. } = &mut self.module.output.uses[*view];
            *overwrites = match ty {
                Some(ty) => assigned.covers(&path, ty),
                None => assigned.includes(&path),
            };
        }
    }
}
