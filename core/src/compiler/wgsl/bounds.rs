//! Bounds checks, and the record of an index that failed one.
//!
//! A branch in a loop would keep the loads around it from overlapping, and a record that is held
//! until the end takes registers from it. So there are three kinds of check:
//!
//! | Of | How |
//! |---|---|
//! | An index whose extent is fixed for the dispatch | Its maximum is checked at the end. |
//! | Any other index | If it fails, it is copied into a record with no branch. |
//! | A slice, or a phase's range against its data | A branch reports it at once, before any loop. |

use super::fault::{Fault, Site, Subject};
use super::item::{Axis, View};
use super::module::Module;
use super::printer::Printer;

/// An axis that keeps its greatest index in a variable.
#[derive(Debug)]
pub(super) struct Tracked {
    variable: String,
    extent: String,
    site: Site,
}

impl View {
    pub(super) fn site(&self, axis: usize) -> Site {
        let subject = self.source.view.map_or(Subject::Scratch, |_| Subject::View);
        Site::new(subject, self.source.view.unwrap_or(0), axis)
    }
}

impl Printer<'_> {
    /// Checks an index along one axis of a view. Returns the test that it is out of range, unless
    /// it cannot be.
    pub(super) fn check_axis(&mut self, axis: &Axis, index: &str, site: Site) -> Option<String> {
        if self.is_below(index, &axis.extent) {
            return None;
        }
        let Some(variable) = &axis.greatest else {
            return Some(self.check_index(index, &axis.extent, site));
        };
        if self.module.is_new(variable) {
            self.module
                .declare(format!("var<private> {variable}: u32;"));
            self.module.tracked.push(Tracked {
                variable: variable.clone(),
                extent: axis.extent.clone(),
                site,
            });
        }
        self.line(format!("{variable} = max({variable}, {index});"));
        Some(self.define(format!("{index} >= {}", axis.extent)))
    }

    /// `index`, kept within an array of `len` items, so that a back end need not clamp it.
    pub(super) fn clamped(&mut self, index: &str, len: usize) -> String {
        if self
            .spans
            .greatest(index)
            .is_some_and(|greatest| (greatest as usize) < len)
        {
            return index.to_owned();
        }
        self.define(format!("min({index}, {}u)", len.saturating_sub(1)))
    }

    /// Raises a fault unless `index` is below `extent`, and returns the test that it is not.
    pub(super) fn check_index(&mut self, index: &str, extent: &str, site: Site) -> String {
        let outside = self.define(format!("{index} >= {extent}"));
        self.line(record_if(&outside, index, extent, site));
        outside
    }

    /// Reports `index` as out of range where `outside` holds.
    pub(super) fn report_if(&mut self, outside: &str, index: &str, extent: &str, site: Site) {
        let status = format!("vec4(1u, {}u, {index}, {extent})", site.word());
        self.line(format!("if {outside} {{ report({status}); }}"));
    }
}

/// A statement that records an index as out of range where `outside` holds.
fn record_if(outside: &str, index: &str, extent: &str, site: Site) -> String {
    let site = site.word();
    format!("k_outside = select(k_outside, vec3({site}u, {index}, {extent}), {outside});")
}

impl Module {
    /// Declares what faults are recorded in, and `faults()`, which returns the words of a
    /// [`Status`](super::Status).
    pub(super) fn declare_faults(&mut self) {
        self.declare("var<private> k_outside: vec3<u32>;");
        let mut bits = vec!["u32(k_outside.x != 0u)".to_owned()];
        for fault in Fault::ALL {
            self.declare(format!("var<private> k_{fault:?}: bool;"));
            bits.push(format!("select(0u, {}u, k_{fault:?})", fault.bit()));
        }
        self.declare("fn faults() -> vec4<u32> {");
        for axis in std::mem::take(&mut self.tracked) {
            let (index, extent) = (&axis.variable, &axis.extent);
            let outside = format!("{index} >= {extent}");
            self.declare(record_if(&outside, index, extent, axis.site));
        }
        self.declare(format!("return vec4({}, k_outside);\n}}", bits.join(" | ")));
    }
}

impl Fault {
    /// A statement that sets this fault's flag, with no branch.
    pub(super) fn raise_if(self, condition: &str) -> String {
        format!("k_{self:?} = k_{self:?} | ({condition});")
    }
}
