//! Environment variables, as people type them.

use std::env::{self, VarError};
use std::path::{PathBuf, is_separator};
use std::sync::{Mutex, PoisonError};

use crate::privilege::{PRIVILEGED, is_privileged};
use granum_contract::warn;

/// The value of a variable without the spaces or quotes around it, unless that leaves nothing.
/// If it is not Unicode, a message is added to `problems`.
///
/// For one that may name code or a file, use [`trusted`] or [`path`].
pub fn read(name: &str, problems: &mut Vec<String>) -> Option<String> {
    match env::var(name) {
        Ok(value) => Some(unquote(&value).to_owned()).filter(|value| !value.is_empty()),
        Err(VarError::NotPresent) => None,
        Err(VarError::NotUnicode(value)) => {
            problems.push(format!("{name} is ignored, because {value:?} is not UTF-8"));
            None
        }
    }
}

/// As [`read`], for a variable that may name code to load or a file to write. A privileged process
/// finds it unset.
pub fn trusted(name: &str, problems: &mut Vec<String>) -> Option<String> {
    if is_refused(name) {
        return None;
    }
    read(name, problems)
}

/// As [`trusted`], for a path, which need not be Unicode.
pub fn path(name: &str) -> Option<PathBuf> {
    if is_refused(name) {
        return None;
    }
    match env::var(name) {
        Err(VarError::NotUnicode(path)) => Some(path.into()),
        _ => read(name, &mut Vec::new()).map(PathBuf::from),
    }
}

/// Whether this process must not use the variable. If it is set, the user is told once. It is not
/// added to `problems`, or whoever starts the program could make it fail.
fn is_refused(name: &str) -> bool {
    static TOLD: Mutex<Vec<String>> = Mutex::new(Vec::new());
    if !is_privileged() {
        return false;
    }
    let mut told = TOLD.lock().unwrap_or_else(PoisonError::into_inner);
    let is_set = env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set && !told.iter().any(|other| other == name) {
        told.push(name.to_owned());
        warn(format_args!(
            "{name} is ignored, because {PRIVILEGED}; use a copy without those privileges"
        ));
    }
    true
}

/// Whether a variable is on. A value that is neither on nor off adds to `problems`.
pub fn switch(name: &str, default: bool, problems: &mut Vec<String>) -> bool {
    let Some(value) = read(name, problems) else {
        return default;
    };
    match value.to_lowercase().as_str() {
        "on" | "1" | "true" | "yes" => true,
        "off" | "0" | "false" | "no" => false,
        _ => {
            let state = if default { "on" } else { "off" };
            problems.push(format!(
                "{name} is {value:?}, so it stays {state}; set it to on or off"
            ));
            default
        }
    }
}

/// The size that rayon gives its global pool unless the program chooses one.
pub fn rayon_threads() -> usize {
    let asked = std::env::var("RAYON_NUM_THREADS").ok();
    let asked = asked.and_then(|threads| threads.parse().ok());
    let threads = asked.or_else(|| std::thread::available_parallelism().ok());
    threads.map_or(1, std::num::NonZeroUsize::get)
}

/// The entries of a list, which `,` or `;` separate, without empty ones.
pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';'])
        .map(unquote)
        .filter(|entry| !entry.is_empty())
}

/// Quotes and byte order marks reach a program from `cmd.exe` and from files of variables.
fn unquote(text: &str) -> &str {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let inside = |quote: char| {
        let inside = text.strip_prefix(quote)?.strip_suffix(quote)?;
        (!inside.contains(quote)).then(|| inside.trim())
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// One entry of `GRANUM_TOOLS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolEntry {
    /// The name of a built-in tool, in lower case.
    Name(String),
    /// The path or the file name of a shared library.
    Library(String),
}

/// The entries of a list of tools, each once.
///
/// ```
/// use granum_host::variable::{ToolEntry, tool_list};
///
/// let expected = [ToolEntry::Name("timer".into()), ToolEntry::Library("libMy.so.1".into())];
/// assert_eq!(tool_list(" Timer,, libMy.so.1 ;timer"), expected);
/// ```
pub fn tool_list(list: &str) -> Vec<ToolEntry> {
    let mut tools = Vec::new();
    let mut add = |tool| {
        if !tools.contains(&tool) {
            tools.push(tool);
        }
    };
    for entry in entries(list) {
        let name = entry.to_lowercase();
        let has_suffix = name
            .split('.')
            .skip(1)
            .any(|part| matches!(part, "so" | "dylib" | "dll"));
        if has_suffix || entry.contains(is_separator) {
            add(ToolEntry::Library(entry.to_owned()));
        } else {
            // No name holds a space, so one can only have been meant as a separator.
            name.split_whitespace()
                .for_each(|name| add(ToolEntry::Name(name.to_owned())));
        }
    }
    tools
}
