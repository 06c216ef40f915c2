//! Loads the tools that environment variables name.

use granum_host::foreign::{Library, Requested, claim_built_ins};
use granum_host::privilege::is_privileged;
use granum_host::variable::{self, ToolEntry};
use granum_tools_api::Tool;

/// The tools that the environment names. Each one that cannot be loaded adds to `problems`.
pub(super) fn from_env(problems: &mut Vec<String>) -> Vec<Box<dyn Tool>> {
    let mut chain = kokkos_libraries(problems).into_iter();
    let kokkos_library = chain.next().filter(|first| !first.is_empty());
    // SAFETY: This loads only libraries that the user named, which are trusted like linked ones.
    let requested = unsafe { Requested::from_env(kokkos_library, problems) };

    let mut tools = Vec::new();
    match requested.built_ins {
        Some(library) if !cfg!(feature = "tools") => tools.push(library.into_tool()),
        _ => {
            for name in &requested.names {
                match built_in(name) {
                    Ok(tool) => tools.push(tool),
                    Err(why) => problems.push(format!("cannot load the tool {name:?}: {why}")),
                }
            }
        }
    }
    if !tools.is_empty() && chain.next().is_some() {
        // A library of the same tools, further down the chain, then stands aside.
        claim_built_ins();
    }
    tools.extend(requested.libraries.into_iter().map(Library::into_tool));
    tools
}

/// Whether `GRANUM_TOOLS` names `hotspots`, which has results even if no label is ever entered.
pub(super) fn names_sampler() -> bool {
    let list = variable::read("GRANUM_TOOLS", &mut Vec::new()).unwrap_or_default();
    variable::tool_list(&list).contains(&ToolEntry::Name("hotspots".into())) && !is_privileged()
}

/// The words of `KOKKOS_TOOLS_ARGS`, which has no quoting.
pub(super) fn arguments(problems: &mut Vec<String>) -> Vec<String> {
    let text = variable::trusted("KOKKOS_TOOLS_ARGS", problems).unwrap_or_default();
    text.split_whitespace().map(str::to_owned).collect()
}

/// Kokkos's list of libraries. Only the first is opened: a tool that chains opens the next itself.
fn kokkos_libraries(problems: &mut Vec<String>) -> Vec<String> {
    let current = variable::trusted("KOKKOS_TOOLS_LIBS", problems);
    let former = variable::trusted("KOKKOS_PROFILE_LIBRARY", problems);
    if current.is_some() && former.is_some() && current != former {
        problems.push(
            "KOKKOS_PROFILE_LIBRARY is ignored, because KOKKOS_TOOLS_LIBS differs; unset one"
                .into(),
        );
    }
    let list = current.or(former).unwrap_or_default();
    list.split(';').map(|path| path.trim().to_owned()).collect()
}

#[cfg(feature = "tools")]
fn built_in(name: &str) -> Result<Box<dyn Tool>, String> {
    granum_tools::by_name(name).ok_or_else(|| {
        format!(
            "the built-in tools are {}; for a library, give its path",
            granum_tools::NAMES.join(", ")
        )
    })
}

#[cfg(not(feature = "tools"))]
fn built_in(_name: &str) -> Result<Box<dyn Tool>, String> {
    Err(
        "this program was built without the `tools` feature of granum; turn that on, or give the \
         path of libgranum_tools"
            .into(),
    )
}
