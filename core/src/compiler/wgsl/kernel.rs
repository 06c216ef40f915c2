//! The functions that a skeleton calls: they get each parameter's item, and run the body.

use std::rc::Rc;
use std::slice;

use super::Use;
use super::effects::Source;
use super::inputs::{Form, SelectForm, ViewForm};
use super::item::{Axis, Data, Item, Memory, Place, View};
use super::module::Module;
use super::printer::{Printer, Result};
use super::reducer::Reducer;
use crate::compiler::{Role, Shader};
use crate::data::{Packing, Prefix, Type, Value};

/// Prints every part into `module`.
pub(super) fn print(names: &[&str], key: &[Form], mut module: Module) -> Result<Module> {
    let mut inputs = Inputs {
        key,
        at: 0,
        declared: 0,
        buffers: Vec::new(),
    };
    let parts = key.chunk_by(|_, next| !matches!(next, Form::Kernel(_) | Form::Reducer { .. }));
    for (name, forms) in names.iter().zip(parts) {
        match forms[0] {
            Form::Kernel(shader) => inputs.kernel(&mut module, name, shader(), &forms[1..])?,
            Form::Reducer { shader, initial } => {
                inputs.at = inputs.at.next_multiple_of(2);
                let reducer = Reducer::new(shader, |ty| inputs.take(&mut module, ty))?;
                let initial = initial
                    .then(|| inputs.take(&mut module, reducer.value))
                    .transpose()?;
                reducer.declare(name, initial, &mut module)?;
            }
            _ => unreachable!("a key starts with a part"),
        }
    }
    inputs.pad(&mut module, inputs.at);
    module.declare_faults();
    Ok(module)
}

/// Reads a dispatch's inputs, in the order in which [`pack`](super::pack) wrote them.
struct Inputs<'a> {
    key: &'a [Form],
    /// The next word.
    at: usize,
    /// How many words have a member of `params`.
    declared: usize,
    buffers: Vec<Rc<Memory>>,
}

impl Inputs<'_> {
    fn kernel(
        &mut self,
        module: &mut Module,
        name: &str,
        shader: Shader,
        forms: &[Form],
    ) -> Result<()> {
        let mut printer = Printer::new(module);
        let (mut forms, mut index) = (forms.iter(), Vec::new());
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for role in shader.roles {
            arguments.push(match role {
                Role::Index(ty) => {
                    let whole = Data {
                        code: "index".to_owned(),
                        ty: ty.into(),
                    };
                    let alias =
                        format!("alias {name}_index = {};", printer.module.name(&whole.ty)?);
                    printer.module.declare(alias);
                    parameters.push(format!("index: {name}_index"));
                    index = whole.coordinates();
                    Item::Data(whole)
                }
                Role::Team(ty) => {
                    parameters.push("rank: u32, local: u32".to_owned());
                    let team = printer.start_team(ty.size(Packing::Words) / 4)?;
                    if let Item::Team(position) = &team {
                        index.clone_from(position);
                    }
                    team
                }
                role @ (Role::Argument(_) | Role::Fields(_)) => {
                    self.parameter(&mut printer, name, role, &mut forms, &index)?
                }
                Role::Fold(ty) => {
                    let name = printer.module.name(&ty.into())?;
                    parameters.push(format!("fold: ptr<function, {name}>"));
                    printer.module.output.accumulator = Some(name);
                    Item::Place(Place::private("(*fold)".to_owned(), ty.into())).borrowed()
                }
                Role::Result(ty) => match prefix_of(ty) {
                    Some(value) => {
                        parameters.push(format!(
                            "before: {0}, after: {0}",
                            printer.module.name(&value.into())?
                        ));
                        let code = printer
                            .module
                            .construct(&ty.into(), ["before", "after"].map(String::from))?;
                        Item::Data(printer.value(code, ty.into()))
                    }
                    None => {
                        parameters.push(format!("total: {}", printer.module.name(&ty.into())?));
                        Item::data("total", ty.into())
                    }
                },
            });
        }
        let mut result = printer.inline(shader.function, arguments)?;
        printer.end_team();
        printer.note_overwrites();
        if !result.is_nothing() {
            let value = printer.data(result)?;
            let ty = printer.module.name(&value.ty)?;
            printer
                .module
                .declare(format!("alias {name}_value = {ty};"));
            result = Item::Data(value);
        }
        printer.finish(name, &parameters, result)
    }

    /// An argument, or a struct of them, each with the next of `forms`.
    fn parameter(
        &mut self,
        printer: &mut Printer<'_>,
        kernel: &str,
        role: Role,
        forms: &mut slice::Iter<'_, Form>,
        index: &[String],
    ) -> Result<Item> {
        match role {
            Role::Fields(fields) => {
                let field =
                    |(name, role)| Ok((name, self.parameter(printer, kernel, role, forms, index)?));
                fields
                    .into_iter()
                    .map(field)
                    .collect::<Result<_>>()
                    .map(Item::Fields)
            }
            Role::Argument(ty) => {
                let form = *forms.next().expect("an argument for each parameter");
                self.argument(printer, kernel, form, ty, index)
            }
            _ => unreachable!("a field is an argument"),
        }
    }

    /// What the iteration at `index` gets. The host has checked that it is in range.
    fn argument(
        &mut self,
        printer: &mut Printer<'_>,
        kernel: &str,
        form: Form,
        ty: Type,
        index: &[String],
    ) -> Result<Item> {
        let (view, select) = match form {
            Form::View { view, select, .. } => (self.view(printer.module, view, ty)?, select),
            Form::Scratch {
                extents,
                rank,
                per_member,
            } => {
                return printer.scratch(kernel, ty, &extents[..rank.into()], per_member);
            }
            _ => {
                let code = self.take(printer.module, ty)?;
                return Ok(Item::Data(printer.uniform(&code, ty.into())));
            }
        };
        let mut listed =
            |printer: &mut Printer<'_>, list: ViewForm| self.view(printer.module, list, u32::TYPE);
        let number = view.source.view.expect("an argument has a number");
        let item = match select {
            SelectForm::Whole => return Ok(Item::View(view)),
            SelectForm::Window => {
                return Ok(Item::View(View {
                    is_checked: false,
                    ..view
                }));
            }
            SelectForm::Tiles => {
                let sides = view
                    .axes
                    .iter()
                    .map(|_| self.take(printer.module, u32::TYPE));
                let sides = sides.collect::<Result<Vec<_>>>()?;
                return Ok(printer.tile(&view, &sides, index).into());
            }
            SelectForm::Element => Item::Place(printer.element(&view, index)),
            SelectForm::Rows(axis) => {
                let mut across = view.clone();
                let along = across.axes.remove(axis.into());
                Item::View(View {
                    offset: printer.offset(&across, index),
                    axes: vec![along],
                    ..view
                })
            }
            SelectForm::Chunks => {
                let len = self.take(printer.module, u32::TYPE)?;
                Item::View(printer.chunk(&view, &len, &index[0]))
            }
            SelectForm::Segments(offsets) => {
                let offsets = listed(printer, offsets)?;
                let [start, end] = ["", " + 1u"]
                    .map(|next| printer.position(&offsets, format!("({}{next})", index[0])));
                let len = printer.define(format!("{end} - {start}"));
                Item::View(printer.line_of(&view, start, len))
            }
            SelectForm::Scatter(indices) => {
                let indices = listed(printer, indices)?;
                let position = printer.position(&indices, index[0].clone());
                Item::Place(printer.element(&view, &[position]))
            }
        };
        let source = Source::item(number);
        Ok(match item {
            Item::Place(element) => {
                printer.effects.add_element(number, &element.ty);
                Item::Place(Place { source, ..element }).borrowed()
            }
            Item::View(row) => {
                printer
                    .effects
                    .add_row(number, &row.axes[0].extent, &row.element);
                Item::View(View { source, ..row })
            }
            _ => unreachable!("an item is an element or a row"),
        })
    }

    fn view(&mut self, module: &mut Module, form: ViewForm, element: Type) -> Result<View> {
        if usize::from(form.binding) == self.buffers.len() {
            let memory = self.bind(module, form.binding, element)?;
            self.buffers.push(Rc::new(memory));
        }
        let offset = self.take(module, u32::TYPE)?;
        let mut axes = Vec::new();
        for axis in 0..form.rank {
            let extent = self.take(module, u32::TYPE)?;
            let stride = if form.unit_axis == Some(axis) {
                "1u".to_owned()
            } else {
                self.take(module, u32::TYPE)?
            };
            axes.push(Axis {
                greatest: (!form.is_empty).then(|| module.fresh("k_greatest")),
                ..Axis::new(extent, stride)
            });
        }
        module.output.uses.push(Use::default());
        Ok(View {
            memory: Rc::clone(&self.buffers[usize::from(form.binding)]),
            source: Source::item(module.output.uses.len() - 1).somewhere(),
            element: element.into(),
            is_checked: true,
            offset,
            axes,
        })
    }

    fn bind(&self, module: &mut Module, binding: u16, element: Type) -> Result<Memory> {
        let writes = |form: &Form| match form {
            Form::View { view, writes, .. } => *writes && view.binding == binding,
            _ => false,
        };
        let (memory, element) = module.memory(
            format!("k_buffer{binding}"),
            element,
            self.key.iter().any(writes),
            None,
        )?;
        let access = if memory.written { "read_write" } else { "read" };
        let number = module.target.first_binding + u32::from(binding);
        module.declare(format!(
            "@group(0) @binding({number}) var<storage, {access}> {}: array<{element}>;",
            memory.name
        ));
        module.output.written.push(memory.written);
        Ok(memory)
    }

    /// The next value of the parameter block.
    fn take(&mut self, module: &mut Module, ty: Type) -> Result<String> {
        let mut at = self.at;
        let code = module.unpack(ty, &mut at, &mut |module, scalar, word| {
            self.pad(module, word);
            module.output.fields += &format!("a{word}: {}, ", scalar.wgsl());
            self.declared = word + scalar.words();
            Ok(format!("params.a{word}"))
        });
        self.at = at;
        code
    }

    fn pad(&mut self, module: &mut Module, end: usize) {
        for word in self.declared..end {
            module.output.fields += &format!("a{word}: u32, ");
        }
    }
}

/// The `V` of a `Prefix<V>`.
fn prefix_of(ty: Type) -> Option<Type> {
    let Type::Struct { name: prefix, .. } = Prefix::<()>::TYPE else {
        return None;
    };
    match ty {
        Type::Struct {
            name,
            fields: &[("before", value), ("after", _)],
        } if name == prefix => Some(value),
        _ => None,
    }
}
