//! Turns the environment into tools.

use granum_tools_api::Tool;
use granum_tools_api::host::variable::{self, ToolEntry};

/// The tools that the environment names. Each one that cannot be had adds to `problems`.
pub(super) fn from_env(problems: &mut Vec<String>) -> Vec<Box<dyn Tool>> {
    let list = variable::read("GRANUM_TOOLS", problems).unwrap_or_default();
    let mut entries = variable::tool_list(&list);
    entries.extend(
        kokkos_library(problems)
            .map(ToolEntry::Library)
            .filter(|entry| !entries.contains(entry)),
    );

    let mut tools = Vec::new();
    for entry in &entries {
        let (text, tool) = match entry {
            ToolEntry::Name(name) => (name, built_in(name).map(Some)),
            ToolEntry::Library(path) => (path, library(path)),
        };
        match tool {
            Ok(tool) => tools.extend(tool),
            Err(why) => problems.push(format!("cannot load the tool {text:?}: {why}")),
        }
    }
    tools
}

/// The words of `KOKKOS_TOOLS_ARGS`, which has no quoting.
pub(super) fn arguments(problems: &mut Vec<String>) -> Vec<String> {
    let text = variable::read("KOKKOS_TOOLS_ARGS", problems).unwrap_or_default();
    text.split_whitespace().map(str::to_owned).collect()
}

/// The first library in Kokkos's list. A tool that chains opens the next one itself.
fn kokkos_library(problems: &mut Vec<String>) -> Option<String> {
    let current = variable::read("KOKKOS_TOOLS_LIBS", problems);
    let former = variable::read("KOKKOS_PROFILE_LIBRARY", problems);
    if current.is_some() && former.is_some() && current != former {
        problems.push(
            "KOKKOS_PROFILE_LIBRARY is ignored, because KOKKOS_TOOLS_LIBS differs; unset one"
                .into(),
        );
    }
    let list = current.or(former)?;
    let first = list.split(';').next()?.trim();
    (!first.is_empty()).then(|| first.to_owned())
}

fn built_in(_name: &str) -> Result<Box<dyn Tool>, String> {
    Err(
        "this program was built without the `tools` feature of granum; turn that on, or give the \
         path of libgranum_tools"
            .into(),
    )
}

/// The tool in a shared library, or `None` if it is running already.
fn library(_path: &str) -> Result<Option<Box<dyn Tool>>, String> {
    Err("libraries cannot be loaded yet".into())
}
