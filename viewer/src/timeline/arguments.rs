//! A slice's arguments as text. The page's own JSON reader would round long integers.

use granum_tools::format::text::{bytes, count};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::from_str;
use serde_json::value::RawValue;

use crate::chrome::{Role, Site};

/// The name and the text of each argument. Those of an end replace those of its begin.
pub(super) fn arguments(site: &Site) -> Vec<(String, String)> {
    let mut all = IndexMap::<String, &str>::new();
    for json in site.details.iter().filter(|json| !json.is_empty()) {
        match from_str::<IndexMap<String, &RawValue>>(json) {
            Ok(object) => all.extend(object.into_iter().map(|(name, raw)| (name, raw.get()))),
            Err(_) => _ = all.insert("args".to_owned(), json),
        }
    }
    let is_ours = site.role != Role::Foreign;
    all.retain(|name, _| !(is_ours && name == "path"));
    let shown = |(name, json): (String, &str)| {
        let ours = match &*name {
            _ if !is_ours => None,
            "bytes" => from_str(json).ok().map(bytes),
            "operations" => from_str(json).ok().map(count),
            "extents" => (from_str::<Vec<u64>>(json).ok()).map(|all| all.iter().join(" × ")),
            _ => None,
        };
        let string = || from_str(json).ok().filter(|text: &String| !text.is_empty());
        (name, ours.or_else(string).unwrap_or(json.to_owned()))
    };
    all.into_iter().map(shown).collect()
}
