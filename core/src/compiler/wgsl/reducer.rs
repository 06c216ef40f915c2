//! Reducers: their methods inlined, for a team's phases and for the skeletons.

use super::item::{Data, Item};
use super::module::Module;
use super::printer::{Printer, Result};
use super::ty::{Ty, halves, joined};
use crate::compiler::Reduction;
use crate::data::{Scalar, Type};

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Identity,
    Join,
    Finish,
}

#[derive(Debug)]
pub(super) struct Reducer {
    shader: fn() -> Reduction,
    /// The WGSL for `self`, for each `impl` that reads it.
    fields: Vec<Data>,
    pub(super) value: Type,
}

impl Reducer {
    /// `field` gives the WGSL for the next of the values that the reducer packed.
    pub(super) fn new(
        shader: fn() -> Reduction,
        mut field: impl FnMut(Type) -> Result<String>,
    ) -> Result<Self> {
        let (Reduction::Methods { value, .. } | Reduction::Parts { value, .. }) = shader();
        let (mut pending, mut fields) = (vec![shader()], Vec::new());
        while let Some(reduction) = pending.pop() {
            match reduction {
                Reduction::Parts { parts, .. } => pending.extend(parts.into_iter().rev()),
                Reduction::Methods {
                    fields: Some(ty), ..
                } => fields.push(Data {
                    code: field(ty)?,
                    ty: ty.into(),
                }),
                Reduction::Methods { fields: None, .. } => {}
            }
        }
        Ok(Self {
            shader,
            fields,
            value,
        })
    }

    /// Declares the functions through which the skeletons use it.
    pub(super) fn declare(
        &self,
        name: &str,
        initial: Option<String>,
        module: &mut Module,
    ) -> Result<()> {
        let value = module.name(&self.value.into())?;
        module.declare(format!("alias {name}_value = {value};"));
        let operand = |code: &str| Data {
            code: code.to_owned(),
            ty: self.value.into(),
        };
        for (suffix, step, operands) in [
            ("identity", Step::Identity, &[][..]),
            ("join", Step::Join, &["left", "right"]),
            ("finish", Step::Finish, &["total"]),
        ] {
            let mut printer = Printer::new(module);
            let result =
                printer.step(self, step, operands.iter().copied().map(operand).collect())?;
            let parameters: Vec<_> = operands
                .iter()
                .map(|operand| format!("{operand}: {value}"))
                .collect();
            printer.finish(&format!("{name}_{suffix}"), &parameters, Item::Data(result))?;
        }
        let initial = initial.unwrap_or_else(|| format!("{name}_identity()"));
        module.declare(format!(
            "fn {name}_initial() -> {value} {{ return {initial}; }}"
        ));
        if module.target.subgroup.is_some() {
            let mut printer = Printer::new(module);
            let result = printer.shuffle(&operand("value"), "Up", "distance")?;
            let parameters = [format!("value: {value}, distance: u32")];
            printer.finish(
                &format!("{name}_shuffle_up"),
                &parameters,
                Item::Data(result),
            )?;
        }
        Ok(())
    }
}

impl Printer<'_> {
    pub(super) fn step(
        &mut self,
        reducer: &Reducer,
        step: Step,
        operands: Vec<Data>,
    ) -> Result<Data> {
        self.step_of(
            (reducer.shader)(),
            &mut reducer.fields.iter(),
            &reducer.value.into(),
            step,
            operands,
        )
    }

    fn step_of<'f>(
        &mut self,
        reduction: Reduction,
        selves: &mut impl Iterator<Item = &'f Data>,
        ty: &Ty,
        step: Step,
        mut operands: Vec<Data>,
    ) -> Result<Data> {
        match reduction {
            Reduction::Methods {
                fields,
                identity,
                join,
                finish,
                ..
            } => {
                let own = fields.and_then(|_| selves.next());
                let own = own.map_or(Item::UNIT, |own| {
                    Item::Data(self.uniform(&own.code, own.ty.clone()))
                });
                let method = match (step, finish) {
                    (Step::Identity, _) => identity,
                    (Step::Join, _) => join,
                    (Step::Finish, Some(finish)) => finish,
                    (Step::Finish, None) => return Ok(operands.remove(0)),
                };
                let arguments = [own.borrowed()]
                    .into_iter()
                    .chain(operands.into_iter().map(Item::Data));
                let result = self.inline(method, arguments.collect())?;
                self.data(result)
            }
            Reduction::Parts {
                parts: reductions, ..
            } => {
                let operands: Vec<_> = operands.iter().map(Data::parts).collect();
                let mut results = Vec::new();
                for (k, (reduction, (_, part))) in
                    reductions.into_iter().zip(ty.parts()).enumerate()
                {
                    let operands = operands.iter().map(|parts| parts[k].clone()).collect();
                    results.push(self.step_of(reduction, selves, &part, step, operands)?);
                }
                self.construct(ty.clone(), results)
            }
        }
    }

    /// Gets a value from another invocation, number by number, with `subgroupShuffle{builtin}`.
    pub(super) fn shuffle(&mut self, value: &Data, builtin: &str, lane: &str) -> Result<Data> {
        if let Ty::Scalar(scalar) = value.ty {
            let shuffled = |code: &str| format!("subgroupShuffle{builtin}({code}, {lane})");
            // Vulkan shuffles 64-bit integers only with a feature that wgpu never enables.
            let code = if matches!(scalar, Scalar::I64 | Scalar::U64) {
                let halves = self.define(shuffled(&halves(&value.code)));
                joined(&halves, scalar)
            } else {
                shuffled(&value.code)
            };
            return Ok(self.value(code, value.ty.clone()));
        }
        let parts = value
            .parts()
            .into_iter()
            .map(|part| self.shuffle(&part, builtin, lane));
        let parts = parts.collect::<Result<_>>()?;
        self.construct(value.ty.clone(), parts)
    }
}
