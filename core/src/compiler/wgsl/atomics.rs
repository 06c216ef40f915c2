//! Atomics.
//!
//! WGSL makes a whole array atomic or none of it, while a kernel may see part of a buffer, or one
//! phase's scratch, as atomics. So the plain reads and writes of such memory are atomic too.

use super::item::{Data, Item, Memory, Place};
use super::module::Module;
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
use crate::data::{Packing, Scalar, Type, Unusual};

pub(super) fn is_operation(method: &str, receiver: &Place) -> bool {
    let is_named = matches!(method, "load" | "store" | "swap" | "compare_exchange")
        || method.starts_with("fetch_");
    is_named && receiver.memory.is_some() && matches!(receiver.ty, Ty::Scalar(_))
}

impl Module {
    /// A buffer or scratch memory, and the WGSL type of its elements. An atomic float is held as
    /// its bits, unless the device's own float atomics do all that the kernel asks.
    pub(super) fn memory(
        &mut self,
        name: String,
        element: Type,
        written: bool,
        scratch_len: Option<usize>,
    ) -> Result<(Memory, String)> {
        let is_buffer = scratch_len.is_none();
        let own = self.name(&element.into())?;
        let packed = Some(element).filter(|_| is_buffer && element.has(Unusual::Small));
        // A team's members may share an element, but no other invocations do.
        let shares_words =
            !element.size(Packing::Dense).is_multiple_of(4) || self.target.team.is_some();
        let uses: Vec<bool> = self
            .atomics
            .iter()
            .filter(|(memory, _)| *memory == name)
            .map(|&(_, bits)| bits)
            .collect();
        let cell = match element {
            _ if packed.is_some() => Some("u32").filter(|_| written && shares_words),
            Type::Scalar(scalar) if !uses.is_empty() => Some(match scalar {
                _ if scalar.bits() == 64 && !self.target.atomic_i64 => {
                    return Err(Refusal::Atomic(scalar.wgsl()));
                }
                Scalar::F32 if self.target.atomic_f32 && is_buffer && !uses.contains(&true) => {
                    "f32"
                }
                _ if scalar.is_float() => self.scalar(scalar.unsigned())?,
                _ => scalar.wgsl(),
            }),
            _ => None,
        };
        if packed.is_some() && element.align(Packing::Dense) == 8 {
            self.scalar(Scalar::U64)?;
        }
        let stored = match (cell, packed) {
            (Some(cell), _) => format!("atomic<{cell}>"),
            (None, Some(_)) => "u32".to_owned(),
            (None, None) => own,
        };
        let written = written || cell.is_some();
        Ok((
            Memory {
                name,
                written,
                scratch_len,
                packed,
                cell,
            },
            stored,
        ))
    }
}

impl Place {
    /// If it is atomic, the WGSL types of its value and of the atomic cell that stores it.
    fn atomic_types(&self) -> Option<(&'static str, &'static str)> {
        let Ty::Scalar(own) = self.ty else {
            return None;
        };
        Some((own.wgsl(), self.memory.as_ref()?.cell?))
    }

    /// An expression that reads it.
    pub(super) fn reading(&self) -> String {
        match self.atomic_types() {
            Some((own, _)) => format!("bitcast<{own}>(atomicLoad(&{}))", self.code),
            None => self.code.clone(),
        }
    }

    /// A statement that writes it.
    pub(super) fn writing(&self, value: &str) -> String {
        match self.atomic_types() {
            Some((_, cell)) => format!("atomicStore(&{}, bitcast<{cell}>({value}));", self.code),
            None => format!("{} = {value};", self.code),
        }
    }
}

impl Printer<'_> {
    pub(super) fn atomic(
        &mut self,
        place: &Place,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        let arguments = arguments.iter().map(|argument| self.evaluate(argument));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let needs_bits = matches!(name, "compare_exchange" | "fetch_min" | "fetch_max");
        self.module.atomics.extend(
            place
                .memory
                .iter()
                .map(|memory| (memory.name.clone(), needs_bits)),
        );
        self.once(|printer| {
            printer.touch_shared(place.memory.as_deref().expect("an atomic is in memory"));
            if name != "store" {
                printer.note_read(place);
            }
            if name != "load" {
                printer.note_write(place);
            }
            let old = printer.variable(&place.ty)?;
            printer.if_inside(place, |printer| {
                printer.atomic_into(&old, place, name, &arguments)
            })?;
            Ok(if name == "store" {
                Item::UNIT
            } else {
                Item::Data(printer.load(&old))
            })
        })
    }

    /// Applies one operation, and leaves in `old` what the place held before.
    fn atomic_into(
        &mut self,
        old: &Place,
        place: &Place,
        name: &'static str,
        arguments: &[Data],
    ) -> Result<()> {
        let Ty::Scalar(scalar) = place.ty else {
            return Err(Refusal::Method(name, "a struct or an array"));
        };
        // On the first of the two printings, the memory is not yet declared atomic.
        let (own, cell) = place
            .atomic_types()
            .unwrap_or((scalar.wgsl(), scalar.wgsl()));
        let (pointer, is_float) = (format!("&{}", place.code), scalar.is_float());
        let convert = |to: &str, code: &str| format!("bitcast<{to}>({code})");
        let (function, operator) = match (name, arguments) {
            ("load", []) => {
                let value = self.load(place);
                return self.write(old, &value);
            }
            ("store", [value]) => {
                self.line(place.writing(&value.code));
                return Ok(());
            }
            // WGSL's exchange may fail spuriously, so it is retried.
            ("compare_exchange", [expected, new]) => {
                let (expected, new) = (convert(cell, &expected.code), convert(cell, &new.code));
                return self.block("loop", |printer| {
                    let swap = printer.define(format!(
                        "atomicCompareExchangeWeak({pointer}, {expected}, {new})"
                    ));
                    printer.line(format!(
                        "{} = {};",
                        old.code,
                        convert(own, &format!("{swap}.old_value"))
                    ));
                    printer.line(format!(
                        "if {swap}.exchanged || {swap}.old_value != {expected} {{ break; }}"
                    ));
                    Ok(())
                });
            }
            ("swap", [_]) => ("atomicExchange", None),
            ("fetch_add", [_]) => ("atomicAdd", (cell != own).then_some("+")),
            ("fetch_sub", [_]) => ("atomicSub", (cell != own).then_some("-")),
            ("fetch_min", [_]) => ("atomicMin", is_float.then_some("min")),
            ("fetch_max", [_]) => ("atomicMax", is_float.then_some("max")),
            ("fetch_and", [_]) => ("atomicAnd", None),
            ("fetch_or", [_]) => ("atomicOr", None),
            ("fetch_xor", [_]) => ("atomicXor", None),
            _ => return Err(Refusal::Method(name, "an atomic")),
        };
        let Some(operator) = operator else {
            let call = format!(
                "{function}({pointer}, {})",
                convert(cell, &arguments[0].code)
            );
            self.line(format!("{} = {};", old.code, convert(own, &call)));
            return self.check_update(old, name, &arguments[0]);
        };
        let seen = self.module.fresh("seen");
        self.line(format!("var {seen} = atomicLoad({pointer});"));
        self.block("loop", |printer| {
            printer.line(format!("{} = {};", old.code, convert(own, &seen)));
            let operands = [printer.load(old), arguments[0].clone()];
            let new = convert(cell, &printer.on_float(operator, &operands)?.code);
            let swap = printer.define(format!(
                "atomicCompareExchangeWeak({pointer}, {seen}, {new})"
            ));
            printer.line(format!("if {swap}.exchanged {{ break; }}"));
            printer.line(format!("{seen} = {swap}.old_value;"));
            Ok(())
        })
    }

    /// Raises a fault if an update has left a `usize` with a value that does not fit in its word.
    fn check_update(&mut self, old: &Place, name: &str, argument: &Data) -> Result<()> {
        let operator = match name {
            _ if old.ty != Ty::USIZE => return Ok(()),
            "fetch_add" => "wrapping_add",
            "fetch_sub" => "wrapping_sub",
            "fetch_or" => "|",
            "fetch_xor" => "^",
            _ => return Ok(()),
        };
        let operands = [self.load(old), argument.clone()].map(Item::Data);
        let new = self.on_wide(operator, operands.into())?;
        self.data(new).map(drop)
    }
}
