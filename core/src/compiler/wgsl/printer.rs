//! Prints one WGSL function: its statements, its variables, and reads and writes of places.
//!
//! Each operation gets a `let` of its own, in Rust's order of evaluation. That needs no thought
//! about precedence, and keeps WGSL from folding constants by its own, stricter rules.

use std::collections::HashSet;
use std::rc::Rc;

use super::barriers::Barriers;
use super::effects::Effects;
use super::fault::Fault;
use super::floats::{Input, Origins};
use super::group::Level;
use super::item::{Data, Item, Place};
use super::jumps::{Frame, Target};
use super::module::Module;
use super::spans::Spans;
use super::ty::Ty;
use crate::compiler::{Fact, Refusal};
use crate::data::Scalar;

pub(super) type Result<T> = std::result::Result<T, Refusal>;

#[derive(Debug)]
pub(super) struct Printer<'a> {
    pub(super) module: &'a mut Module,
    pub(super) lines: Vec<String>,
    /// Declared at the top, since the type of an `if` is known only once it is printed.
    variables: Vec<String>,
    /// The facts of the function being inlined.
    pub(super) facts: Rc<[Fact]>,
    /// Whether that function lets a driver reorder its float operations.
    pub(super) fast_math: bool,
    pub(super) origins: Origins,
    pub(super) effects: Effects,
    pub(super) spans: Spans,
    /// The names of `isize`s that were checked not to be extremes as they were made.
    pub(super) ordinary: HashSet<String>,
    /// The names in scope, the innermost last.
    pub(super) locals: Vec<(&'static str, Item)>,
    /// The constructs that enclose this point, and the position among them of the innermost function.
    pub(super) frames: Vec<Frame>,
    pub(super) function: usize,
    pub(super) targets: Vec<Target>,
    /// How many calls are being inlined.
    pub(super) depth: usize,
    pub(super) level: Level,
    /// The count of names when the innermost phase began.
    pub(super) phase_start: usize,
    /// When the oldest variable was born that a phase has assigned although it began later.
    pub(super) escaped: Option<usize>,
    /// How many scratch parameters have been declared.
    pub(super) scratches: usize,
    /// How many loops enclose this point.
    pub(super) loops: usize,
    pub(super) barriers: Barriers,
}

impl<'a> Printer<'a> {
    pub(super) fn new(module: &'a mut Module) -> Self {
        Self {
            module,
            lines: Vec::new(),
            variables: Vec::new(),
            facts: Rc::new([]),
            fast_math: false,
            origins: Origins::default(),
            effects: Effects::default(),
            ordinary: HashSet::new(),
            locals: Vec::new(),
            frames: Vec::new(),
            function: 0,
            targets: Vec::new(),
            spans: Spans::default(),
            escaped: None,
            depth: 0,
            level: Level::Alone,
            phase_start: 0,
            scratches: 0,
            loops: 0,
            barriers: Barriers::default(),
        }
    }

    /// Adds the function to the module, returning `result`.
    pub(super) fn finish(mut self, name: &str, parameters: &[String], result: Item) -> Result<()> {
        let mut returns = String::new();
        if !result.is_nothing() {
            let result = self.data(result)?;
            returns = format!(" -> {}", self.module.name(&result.ty)?);
            self.line(format!("return {};", result.code));
        }
        self.module
            .declare(format!("fn {name}({}){returns} {{", parameters.join(", ")));
        let mut depth = 1;
        for line in self
            .variables
            .iter()
            .chain(&self.lines)
            .filter(|line| !line.is_empty())
        {
            depth -= usize::from(line.starts_with('}'));
            self.module.declare("    ".repeat(depth) + line);
            depth += usize::from(line.ends_with('{'));
        }
        self.module.declare("}");
        Ok(())
    }

    pub(super) fn line(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    /// Prints `head { .. }`.
    pub(super) fn block<T>(
        &mut self,
        head: &str,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.line(format!("{head} {{"));
        let result = inside(self)?;
        self.line("}");
        Ok(result)
    }

    /// Evaluates `code` here, and returns a name for its value.
    pub(super) fn define(&mut self, code: impl AsRef<str>) -> String {
        let name = self.module.fresh("t");
        self.line(format!("let {name} = {};", code.as_ref()));
        name
    }

    pub(super) fn value(&mut self, code: impl AsRef<str>, ty: Ty) -> Data {
        Data {
            code: self.define(code),
            ty,
        }
    }

    /// A variable that has yet to be written.
    pub(super) fn variable(&mut self, ty: &Ty) -> Result<Place> {
        let name = self.module.fresh("v");
        self.variables
            .push(format!("var {name}: {};", self.module.name(ty)?));
        Ok(Place {
            born: self.module.names,
            ..Place::private(name, ty.clone())
        })
    }

    pub(super) fn variable_from(&mut self, value: &Data) -> Result<Place> {
        let variable = self.variable(&value.ty)?;
        self.line(format!("{} = {};", variable.code, value.code));
        Ok(variable)
    }

    /// A variable that is 0 here.
    pub(super) fn flag(&mut self) -> Result<Place> {
        let zero = self.uniform("0u", Ty::BOOL);
        self.variable_from(&zero)
    }

    /// `item`, with its values in variables.
    pub(super) fn changeable(&mut self, item: Item) -> Result<Item> {
        Ok(match item {
            Item::Tuple(items) if items.iter().any(|item| !item.is_value()) => {
                let items = items.into_iter().map(|item| self.changeable(item));
                Item::Tuple(items.collect::<Result<_>>()?)
            }
            Item::Fields(fields) => {
                let fields = fields
                    .into_iter()
                    .map(|(name, item)| Ok((name, self.changeable(item)?)));
                Item::Fields(fields.collect::<Result<_>>()?)
            }
            value if value.is_value() => {
                let value = self.data(value)?;
                Item::Place(self.variable_from(&value)?)
            }
            item => item,
        })
    }

    pub(super) fn raise_if(&mut self, fault: Fault, condition: &str) {
        self.line(fault.raise_if(condition));
    }

    /// A read is not guarded: wgpu keeps it inside its buffer, and the fault is already raised.
    pub(super) fn load(&mut self, place: &Place) -> Data {
        self.note_read(place);
        let code = match place.packed {
            Some(packed) => self
                .unpack(place, packed)
                .expect("its types were checked with its view"),
            None => place.reading(),
        };
        let value = self.value(code, place.ty.clone());
        match &place.memory {
            Some(memory) if memory.written => self.touch_shared(memory),
            Some(memory) => (self.origins).add_input(&value, Input::Memory(memory.name.clone())),
            None => {}
        }
        value
    }

    /// A constant or an argument.
    pub(super) fn uniform(&mut self, code: &str, ty: Ty) -> Data {
        let value = self.value(code, ty);
        self.origins.add_input(&value, Input::Uniform);
        self.note_equal(&value.code, code);
        value
    }

    /// The number with these bits.
    pub(super) fn literal(&mut self, scalar: Scalar, bits: u64) -> Result<Data> {
        self.module.scalar(scalar)?;
        let code = self.module.literal(scalar, bits)?;
        Ok(self.uniform(&code, Ty::Scalar(scalar)))
    }

    /// An assignment in the body, which takes effect once however many invocations run it.
    pub(super) fn store(&mut self, place: &Place, value: &Data) -> Result<()> {
        if place.memory.is_some() {
            return self
                .once(|printer| printer.write(place, value).map(|()| Item::UNIT))
                .map(drop);
        }
        if place.born < self.phase_start {
            self.escaped = Some(
                self.escaped
                    .map_or(place.born, |oldest| oldest.min(place.born)),
            );
        }
        self.write(place, value)
    }

    /// A write by every invocation that gets here.
    pub(super) fn write(&mut self, place: &Place, value: &Data) -> Result<()> {
        if let Some(memory) = &place.memory {
            self.touch_shared(memory);
        }
        self.note_write(place);
        self.if_inside(place, |printer| {
            match place.packed {
                Some(packed) => printer.pack(place, packed, value),
                None => printer.line(place.writing(&value.code)),
            }
            Ok(())
        })
    }

    /// Guards a write, which could otherwise land in another view of the same buffer.
    pub(super) fn if_inside(
        &mut self,
        place: &Place,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if place.outside.is_empty() {
            return write(self);
        }
        self.block(&format!("if !({})", place.outside.join(" | ")), write)
    }

    /// Reads a place now, and leaves anything else as it is.
    pub(super) fn read(&mut self, item: Item) -> Item {
        match item {
            Item::Place(place) => Item::Data(self.load(&place)),
            Item::Tuple(items) => {
                Item::Tuple(items.into_iter().map(|item| self.read(item)).collect())
            }
            Item::Fields(fields) => Item::Fields(
                fields
                    .into_iter()
                    .map(|(name, item)| (name, self.read(item)))
                    .collect(),
            ),
            item => item,
        }
    }

    /// An item as one WGSL value.
    pub(super) fn data(&mut self, item: Item) -> Result<Data> {
        match item {
            Item::Data(data) => Ok(data),
            Item::Wide(wide) => Ok(self.narrow(&wide)),
            Item::Place(place) => Ok(self.load(&place)),
            Item::Reference(referent) => self.data(*referent),
            Item::Tuple(items) => {
                let parts = self.all_data(items)?;
                let fields = parts.iter().enumerate();
                let ty = Ty::Struct(
                    fields
                        .map(|(k, part)| (k.to_string(), part.ty.clone()))
                        .collect(),
                );
                self.construct(ty, parts)
            }
            _ => Err(Refusal::Construct(
                "on a GPU, a view, an iterator or a closure cannot be chosen at run time or stored; \
                 choose or store the values or indices instead",
            )),
        }
    }

    pub(super) fn all_data(&mut self, items: Vec<Item>) -> Result<Vec<Data>> {
        items.into_iter().map(|item| self.data(item)).collect()
    }

    pub(super) fn construct(&mut self, ty: Ty, parts: Vec<Data>) -> Result<Data> {
        let codes = parts.iter().map(|part| part.code.clone());
        let code = self.module.construct(&ty, codes)?;
        let whole = self.value(code, ty);
        for (own, part) in whole
            .parts()
            .iter()
            .zip(&parts)
            .filter(|(own, _)| own.ty == Ty::USIZE)
        {
            self.note_equal(&own.code, &part.code);
        }
        Ok(whole)
    }
}
