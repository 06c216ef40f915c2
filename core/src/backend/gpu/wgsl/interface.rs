//! What a hand-written shader expects from its dispatch, read from its source.

use std::ops::RangeInclusive;

use wgpu::naga::valid::{Capabilities, GlobalUse, ValidationFlags, Validator};
use wgpu::naga::{
    self, AddressSpace, Expression, GlobalVariable, Handle, Literal, Module, ShaderStage,
    StorageAccess,
};

use crate::backend::gpu::pipeline::{Signature, Slot, Values};
use crate::backend::gpu::queue::MAX_VALUE_BYTES;
use crate::compiler::wgsl::Use;

/// The workgroup's size along one axis.
#[derive(Clone, Debug)]
pub(super) enum Size {
    Fixed(u32),
    /// An `override`, by the key with which wgpu sets it, and its default if it has one.
    Open {
        key: String,
        default: Option<u32>,
    },
}

/// The entry point of a shader, and what it uses.
#[derive(Debug)]
pub(super) struct Interface {
    pub(super) entry_point: String,
    pub(super) sizes: [Size; 3],
    pub(super) signature: Signature,
    /// What it does with the buffer in each of the slots.
    pub(super) uses: Vec<Use>,
    /// The size of its `uniform` or `immediate` variable, without and with the padding at its end.
    pub(super) value_bytes: RangeInclusive<usize>,
}

impl Interface {
    /// The error is a message for the shader's author, with the line where there is one.
    pub(super) fn parse(source: &str, entry_point: Option<&str>) -> Result<Self, String> {
        let module =
            naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator
            .validate(&module)
            .map_err(|error| error.emit_to_string(source))?;

        let computes = module
            .entry_points
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.stage == ShaderStage::Compute);
        let named: Vec<_> = computes
            .clone()
            .filter(|(_, entry)| entry_point.is_none_or(|name| name == entry.name))
            .collect();
        let [(position, entry)] = named[..] else {
            let names: Vec<_> = computes.map(|(_, entry)| &entry.name).collect();
            return Err(format!(
                "the shader's `@compute` functions are {names:?}; name one with `Wgsl::entry_point`"
            ));
        };

        let mut signature = Signature {
            slots: Vec::new(),
            values: Values::None,
            status: 0,
        };
        let (mut value_bytes, mut uses) = (0..=0, Vec::new());
        let is_used =
            |handle: Handle<GlobalVariable>| !info.get_entry_point(position)[handle].is_empty();
        for (handle, global) in module
            .global_variables
            .iter()
            .filter(|&(handle, _)| is_used(handle))
        {
            let bytes = module.types[global.ty].inner.size(module.to_ctx());
            let binding = global
                .binding
                .filter(|binding| binding.group == 0)
                .map(|binding| binding.binding);
            let takes_values =
                signature.values == Values::None && bytes as usize <= MAX_VALUE_BYTES;
            match (global.space, binding) {
                (AddressSpace::Private | AddressSpace::WorkGroup, _) => continue,
                (AddressSpace::Storage { access }, Some(binding)) => {
                    let writable = access.contains(StorageAccess::STORE);
                    signature.slots.push(Slot {
                        binding,
                        writable,
                        least_bytes: bytes.into(),
                    });
                    let used = info.get_entry_point(position)[handle];
                    uses.push(Use {
                        reads: used.intersects(GlobalUse::READ | GlobalUse::ATOMIC),
                        writes: used.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
                        overwrites: false,
                    });
                    continue;
                }
                (AddressSpace::Uniform, Some(binding)) if takes_values => {
                    signature.values = Values::Uniform { binding, bytes }
                }
                (AddressSpace::Immediate, _) if takes_values => {
                    signature.values = Values::Immediate { bytes }
                }
                _ => {
                    let line = module
                        .global_variables
                        .get_span(handle)
                        .location(source)
                        .line_number;
                    return Err(format!(
                        "line {line}: Granum binds storage buffers in group 0, and one uniform or \
                         immediate of up to {MAX_VALUE_BYTES} bytes; for anything else, record a \
                         pass of your own and label it"
                    ));
                }
            }
            value_bytes = unpadded_size(&module, global.ty) as usize..=bytes as usize;
        }
        let taken = |number| {
            module.global_variables.iter().any(|(_, global)| {
                global
                    .binding
                    .is_some_and(|binding| binding.binding == number)
            })
        };
        signature.status = (0..)
            .find(|&number| !taken(number))
            .expect("a shader has few bindings");

        let overrides = entry.workgroup_size_overrides.unwrap_or_default();
        let size = |axis: usize| match overrides[axis] {
            None => Ok(Size::Fixed(entry.workgroup_size[axis])),
            Some(expression) => open_size(&module, expression)
                .ok_or("write each size in `@workgroup_size` as a constant or an `override`"),
        };
        Ok(Self {
            entry_point: entry.name.clone(),
            sizes: [size(0)?, size(1)?, size(2)?],
            signature,
            uses,
            value_bytes,
        })
    }
}

fn unpadded_size(module: &Module, ty: Handle<naga::Type>) -> u32 {
    match &module.types[ty].inner {
        naga::TypeInner::Struct { members, .. } => members
            .last()
            .map_or(0, |last| last.offset + unpadded_size(module, last.ty)),
        other => other.size(module.to_ctx()),
    }
}

fn open_size(module: &Module, expression: Handle<Expression>) -> Option<Size> {
    let Expression::Override(handle) = module.global_expressions[expression] else {
        return None;
    };
    let declared = &module.overrides[handle];
    let default = declared
        .init
        .and_then(|init| match module.global_expressions[init] {
            Expression::Literal(Literal::U32(size)) => Some(size),
            Expression::Literal(Literal::I32(size)) => size.try_into().ok(),
            _ => None,
        });
    let key = declared
        .id
        .map(|id| id.to_string())
        .or_else(|| declared.name.clone())?;
    Some(Size::Open { key, default })
}
