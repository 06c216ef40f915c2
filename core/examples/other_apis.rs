//! Checks that the shaders in a folder can be written for Metal and for DirectX 12, on any system.
//!
//! `GRANUM_WGSL` fills such a folder. A shader is left out for an API only if it uses a type or an
//! operation that wgpu does not offer there, since Granum then prints another one or refuses.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use naga::back::pipeline_constants::process_overrides;
use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, front::wgsl};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Api {
    name: &'static str,
    capabilities: Capabilities,
    write: fn(&Module, &ModuleInfo) -> Result<()>,
}

fn write_msl(module: &Module, info: &ModuleInfo) -> Result<()> {
    let options = msl::Options {
        lang_version: (3, 1),
        ..Default::default()
    };
    let (_, written) = msl::write_string(module, info, &options, &Default::default())?;
    for entry_point in written.entry_point_names {
        entry_point?;
    }
    Ok(())
}

fn write_hlsl(module: &Module, info: &ModuleInfo) -> Result<()> {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        immediates_target: Some(Default::default()),
        ..Default::default()
    };
    let (mut text, pipeline) = (String::new(), Default::default());
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?;
    for entry_point in written.entry_point_names {
        entry_point?;
    }
    Ok(())
}

/// Whether the shader is one that `api` could be given.
fn check(source: &str, api: &Api) -> Result<bool> {
    let module = wgsl::parse_str(source)?;
    let validate =
        |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    validate(Capabilities::all())?;
    let Ok(info) = validate(api.capabilities) else {
        return Ok(false);
    };
    let open = module
        .overrides
        .iter()
        .filter(|(_, open)| open.init.is_none());
    let sizes = open.filter_map(|(_, open)| Some((open.name.clone()?, 8.0)));
    let (module, info) = process_overrides(&module, &info, None, &sizes.collect())?;
    (api.write)(&module, &info).map(|()| true)
}

fn main() -> Result<ExitCode> {
    let folder = env::args_os().nth(1).ok_or("usage: other_apis FOLDER")?;
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let paths: Vec<PathBuf> = paths.collect::<Result<_>>()?;
    let apis = [
        Api {
            name: "MSL",
            capabilities: msl::supported_capabilities(),
            write: write_msl,
        },
        Api {
            name: "HLSL",
            capabilities: hlsl::supported_capabilities() - Capabilities::FLOAT64,
            write: write_hlsl,
        },
    ];
    let mut all_pass = true;
    for api in apis {
        let (mut written, mut left_out) = (0, 0);
        for path in &paths {
            match check(&fs::read_to_string(path)?, &api) {
                Ok(true) => written += 1,
                Ok(false) => left_out += 1,
                Err(error) => eprintln!("{}: {}: {error}", path.display(), api.name),
            }
        }
        println!(
            "{}: {written} of {} written; {left_out} need what it lacks",
            api.name,
            paths.len()
        );
        all_pass &= written + left_out == paths.len() && written > left_out;
    }
    Ok(if all_pass {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
