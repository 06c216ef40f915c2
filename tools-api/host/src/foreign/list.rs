//! Resolves a list of tools into built-in names and open libraries.

use super::Library;
use crate::variable::{self, ToolEntry};

/// What a library of Granum's built-in tools runs when none is named.
const DEFAULT_NAMES: [&str; 2] = ["timer", "trace"];

/// The tools of `GRANUM_TOOLS` and of the library that Kokkos's variables name, each once.
///
/// A library of Granum's built-in tools stands for the names here. A runtime uses one or the
/// other, so that nothing counts twice, and the names if it can: they lose nothing on the way
/// through C.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Requested {
    /// The built-in tools.
    pub names: Vec<String>,
    /// A library that would run them.
    pub built_ins: Option<Library>,
    /// The other libraries.
    pub libraries: Vec<Library>,
}

impl Requested {
    /// Reads `GRANUM_TOOLS`, and opens its libraries and then `kokkos_library`. Each one that
    /// cannot be opened adds to `problems`.
    ///
    /// # Safety
    /// As for [`Library::open`].
    pub unsafe fn from_env(kokkos_library: Option<String>, problems: &mut Vec<String>) -> Self {
        let list = variable::trusted("GRANUM_TOOLS", problems).unwrap_or_default();
        let entries = variable::tool_list(&list);
        let mut requested = Self::default();
        let mut paths = Vec::new();
        for entry in &entries {
            match entry {
                ToolEntry::Name(name) => requested.names.push(name.clone()),
                ToolEntry::Library(path) => paths.push(path),
            }
        }
        let listed = paths.len();
        paths.extend(kokkos_library.as_ref().filter(|path| !paths.contains(path)));

        let mut added = Vec::new();
        for (position, path) in paths.into_iter().enumerate() {
            // SAFETY: The caller trusts the code and the exports of every library that is listed.
            match unsafe { Library::open(path) } {
                Err(error) => problems.push(error.to_string()),
                Ok(library) if requested.libraries.contains(&library) => {}
                Ok(library) => match library.adds {
                    None => requested.libraries.push(library),
                    Some(adds) => {
                        // `granum run` sets Kokkos's variables whatever the list holds.
                        if requested.names.is_empty() && (position < listed || listed == 0) {
                            requested.names.extend(DEFAULT_NAMES.map(String::from));
                        }
                        added.extend(variable::entries(adds));
                        if requested.built_ins.is_none() || !adds.is_empty() {
                            requested.built_ins = Some(library);
                        }
                    }
                },
            }
        }
        added.into_iter().for_each(|name| requested.add(name));
        requested
    }

    /// As [`from_env`](Self::from_env), for a library of built-in tools that has been loaded and
    /// always runs those in `adds`.
    ///
    /// # Safety
    /// As for [`Library::open`].
    pub unsafe fn for_built_ins(adds: &str, problems: &mut Vec<String>) -> Self {
        let reported = problems.len();
        // SAFETY: The caller trusts the libraries of `GRANUM_TOOLS`, and no other is opened.
        let mut requested = unsafe { Self::from_env(None, problems) };
        if requested.names.len() + requested.libraries.len() + problems.len() == reported {
            requested.names.extend(DEFAULT_NAMES.map(String::from));
        }
        variable::entries(adds).for_each(|name| requested.add(name));
        requested
    }

    fn add(&mut self, name: &str) {
        if !self.names.iter().any(|other| other == name) {
            self.names.push(name.to_owned());
        }
    }
}
