//! Spans whose names are known only at run time.
//!
//! `tracing`'s macros fix a span's name when it is compiled. A call site made here for each label
//! gives every subscriber the label as the span's name, with nothing to configure.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use granum_tools_api::Label;
use parking_lot::RwLock;
use tracing_core::field::FieldSet;
use tracing_core::metadata::Kind;
use tracing_core::{Callsite, Interest, Level, Metadata, callsite, identify_callsite};

/// What a span stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Kernel,
    Region,
    Share,
}

impl Subject {
    fn target(self) -> &'static str {
        match self {
            Self::Kernel => "granum::kernel",
            Self::Region => "granum::region",
            Self::Share => "granum::share",
        }
    }

    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Kernel => &["kind", "device", "extents", "shape"],
            Self::Region | Self::Share => &[],
        }
    }
}

struct Site(OnceLock<Metadata<'static>>);

impl Callsite for Site {
    /// The subscriber is asked about each span instead.
    fn set_interest(&self, _interest: Interest) {}

    fn metadata(&self) -> &Metadata<'_> {
        self.0
            .get()
            .expect("a site is filled in before it is registered")
    }
}

/// The description of the spans for one label.
pub(super) fn metadata(label: Label, subject: Subject) -> &'static Metadata<'static> {
    static SITES: LazyLock<RwLock<HashMap<(Label, Subject), &Site>>> =
        LazyLock::new(RwLock::default);

    if let Some(known) = SITES
        .read()
        .get(&(label, subject))
        .and_then(|site| site.0.get())
    {
        return known;
    }
    let mut sites = SITES.write();
    let site: &Site = sites
        .entry((label, subject))
        .or_insert_with(|| Box::leak(Box::new(Site(OnceLock::new()))));
    drop(sites);

    let mut is_new = false;
    let metadata = site.0.get_or_init(|| {
        is_new = true;
        let name = match subject {
            Subject::Share => format!("{label} (share)").leak(),
            Subject::Kernel | Subject::Region => label.as_str(),
        };
        let fields = FieldSet::new(subject.fields(), identify_callsite!(site));
        Metadata::new(
            name,
            subject.target(),
            Level::INFO,
            None,
            None,
            None,
            fields,
            Kind::SPAN,
        )
    });
    if is_new {
        callsite::register(site);
    }
    metadata
}
