//! What the slices of a trace have in common: a label, a category and arguments.

use granum_tools::format::Kind;
use granum_tools::format::trace::category;
use serde::Deserialize;

use super::{Event, Map, Set, join_key};

/// Arguments are kept for display until they fill this many bytes, since each event's may differ.
const DETAIL_BYTES: usize = 2 << 20;
/// What a site costs beside its arguments, against that allowance.
const SITE_BYTES: usize = 64;

/// What a slice stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Kernel,
    Launch,
    Device,
    Share,
    Region,
    Fence,
    Copy,
    Section,
    /// Anything in another program's trace.
    Foreign,
}

impl Role {
    fn of(category: &str) -> Self {
        match category {
            category::KERNEL => Self::Kernel,
            category::LAUNCH => Self::Launch,
            category::DEVICE => Self::Device,
            category::SHARE => Self::Share,
            category::REGION => Self::Region,
            category::FENCE => Self::Fence,
            category::COPY => Self::Copy,
            category::SECTION => Self::Section,
            _ => Self::Foreign,
        }
    }
}

/// The arguments of Granum's events that decide where a slice is counted.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Args {
    pub(crate) kind: Kind,
    pub(crate) device: String,
    pub(crate) path: Option<u64>,
    pub(crate) recursive: bool,
    pub(crate) for_tool: bool,
    pub(crate) from: String,
    pub(crate) to: String,
    bytes: f64,
    operations: f64,
}

#[derive(Debug)]
pub(crate) struct Site {
    /// An id for [`Sites::label`].
    pub(crate) label: u32,
    pub(crate) role: Role,
    pub(crate) pid: String,
    pub(crate) args: Args,
    /// The arguments as JSON text, if they were kept.
    pub(crate) detail: String,
    /// What the site's slices declared, in all.
    pub(crate) bytes: f64,
    pub(crate) operations: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Sites {
    is_granum: bool,
    labels: Set<String>,
    sites: Map<Vec<u8>, Site>,
    detail_bytes: usize,
    key: Vec<u8>,
}

impl Sites {
    pub(super) fn new(is_granum: bool) -> Self {
        Self {
            is_granum,
            ..Self::default()
        }
    }

    pub(crate) fn label(&self, id: u32) -> &str {
        &self.labels[id as usize]
    }

    /// Every site, in the order of their ids.
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &Site> {
        self.sites.values()
    }

    pub(super) fn intern_label(&mut self, label: &str) -> u32 {
        let known = self.labels.get_index_of(label);
        known.unwrap_or_else(|| self.labels.insert_full(label.to_owned()).0) as u32
    }

    /// The id of the site of `event`, to which its declared work is added.
    pub(super) fn intern(&mut self, event: &Event<'_>) -> u32 {
        let (name, category) = (event.name(), event.category());
        join_key(&mut self.key, [&name, &category, event.pid(), event.args()]);
        if let Some((id, _, site)) = self.sites.get_full_mut(&self.key) {
            site.bytes += site.args.bytes;
            site.operations += site.args.operations;
            return id as u32;
        }
        let (role, args) = if self.is_granum {
            let args = serde_json::from_str(event.args());
            (Role::of(&category), args.unwrap_or_default())
        } else {
            (Role::Foreign, Args::default())
        };
        let (bytes, operations) = (args.bytes, args.operations);
        let mut detail = event.args();
        if self.detail_bytes + detail.len() < DETAIL_BYTES {
            self.detail_bytes += detail.len() + SITE_BYTES;
        } else {
            detail = "";
            let essence = if self.is_granum {
                args.essence()
            } else {
                String::new()
            };
            join_key(&mut self.key, [&name, &category, event.pid(), &essence]);
        }
        let id = self.sites.get_index_of(&self.key).unwrap_or_else(|| {
            let site = Site {
                label: self.intern_label(&name),
                role,
                pid: event.pid().to_owned(),
                args,
                detail: detail.to_owned(),
                bytes: 0.0,
                operations: 0.0,
            };
            self.sites.insert_full(self.key.clone(), site).0
        });
        self.sites[id].bytes += bytes;
        self.sites[id].operations += operations;
        id as u32
    }
}

impl Args {
    /// Text that is equal for slices that are counted together.
    fn essence(&self) -> String {
        let flags = [
            self.recursive,
            self.for_tool,
            self.bytes > 0.0,
            self.operations > 0.0,
        ];
        format!(
            "{:?}",
            (
                self.kind,
                &self.device,
                self.path,
                &self.from,
                &self.to,
                flags
            )
        )
    }
}

impl std::ops::Index<u32> for Sites {
    type Output = Site;

    fn index(&self, id: u32) -> &Site {
        &self.sites[id as usize]
    }
}
