//! Blocks, branches and loops.

use super::effects::Assigned;
use super::item::{Data, Item, Place};
use super::jumps::{Construct, Jump};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Pattern};
use crate::data::Scalar;

/// Prints some code, and gives its value.
pub(super) type Arm<'f, 'a> = &'f mut dyn FnMut(&mut Printer<'a>) -> Result<Item>;

/// The branches of a choice, of which one runs.
#[derive(Debug, Default)]
struct Branches {
    result: Option<Place>,
    /// What all those that reach their end have assigned, if any does.
    assigned: Option<Assigned>,
}

impl<'a> Printer<'a> {
    /// What is assigned both here and at the end of another branch, if there is one.
    pub(super) fn meet(&self, other: Option<Assigned>) -> Assigned {
        let here = &self.effects.assigned;
        other.map_or_else(|| here.clone(), |other| other.meet(here))
    }

    /// Prints `if condition { .. }`, by which nothing is certainly assigned.
    pub(super) fn when<T>(
        &mut self,
        condition: &str,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.optional_block(&format!("if {condition}"), inside)
    }

    fn optional_block<T>(
        &mut self,
        head: &str,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (before, scope) = (self.effects.assigned.clone(), self.locals.len());
        let result = self.block(head, inside);
        self.effects.assigned = before;
        self.locals.truncate(scope);
        result
    }

    /// Puts the value of one of several paths into the variable that they share.
    pub(super) fn merge(&mut self, result: &mut Option<Place>, value: Item) -> Result<()> {
        if !value.is_nothing() {
            let value = self.data(value)?;
            match result {
                Some(result) => self.write(result, &value)?,
                None => *result = Some(self.variable_from(&value)?),
            }
        }
        Ok(())
    }

    pub(super) fn merged(&mut self, result: Option<Place>) -> Item {
        result.map_or(Item::UNIT, |result| Item::Data(self.load(&result)))
    }

    fn add_branch(&mut self, branches: &mut Branches, value: Item) -> Result<()> {
        if !matches!(value, Item::Never) {
            branches.assigned = Some(self.meet(branches.assigned.take()));
        }
        self.merge(&mut branches.result, value)
    }

    fn join_branches(&mut self, branches: Branches) -> Item {
        branches.assigned.map_or(Item::Never, |assigned| {
            self.effects.assigned = assigned;
            self.merged(branches.result)
        })
    }

    pub(super) fn statements(&mut self, statements: &[Expr], value: &Expr) -> Result<Item> {
        let scope = self.locals.len();
        let mut last = Item::UNIT;
        for statement in statements.iter().chain([value]) {
            last = self.operand(statement)?;
            if matches!(last, Item::Never) {
                break;
            }
        }
        self.locals.truncate(scope);
        Ok(last)
    }

    pub(super) fn labelled(&mut self, label: &'static str, block: &Expr) -> Result<Item> {
        let whole = self.frames.len();
        self.breakable(Construct::Block, |printer| {
            printer.targeted(Some(label), whole, block)
        })
    }

    /// Evaluates `right` only if `left` compares with zero by `test`.
    pub(super) fn short_circuit(&mut self, left: &Expr, test: &str, right: &Expr) -> Result<Item> {
        let left = self.evaluate(left)?;
        let mut result = Some(self.variable_from(&left)?);
        self.when(&format!("{} {test} 0u", left.code), |printer| {
            let right = printer.operand(right)?;
            printer.merge(&mut result, right)
        })?;
        Ok(self.merged(result))
    }

    /// The value of the first arm where `condition` holds, and else of the second.
    pub(super) fn either(&mut self, condition: &str, arms: [Arm<'_, 'a>; 2]) -> Result<Item> {
        let mut branches = Branches::default();
        for (head, arm) in [&*format!("if {condition}"), "else"].into_iter().zip(arms) {
            self.optional_block(head, |printer| {
                let value = arm(printer)?;
                printer.add_branch(&mut branches, value)
            })?;
        }
        Ok(self.join_branches(branches))
    }

    pub(super) fn branch(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
    ) -> Result<Item> {
        if has_test(condition) {
            return self.first_of([(Some(condition), then), (None, otherwise)]);
        }
        let condition = format!("{} != 0u", self.evaluate(condition)?.code);
        self.either(
            &condition,
            [&mut |printer| printer.operand(then), &mut |printer| {
                printer.operand(otherwise)
            }],
        )
    }

    /// A `match`, whose arms know its value by `name`.
    pub(super) fn choose(
        &mut self,
        name: &'static str,
        value: &Expr,
        arms: &[(Expr, Expr)],
    ) -> Result<Item> {
        let (scope, value) = (self.locals.len(), self.expr(value)?);
        self.locals.push((name, value));
        let result = self.first_of(
            arms.iter()
                .map(|(condition, value)| (Some(condition), value)),
        );
        self.locals.truncate(scope);
        result
    }

    /// The value of the first arm whose condition holds. They are not nested, for there may be many.
    fn first_of<'e>(
        &mut self,
        arms: impl IntoIterator<Item = (Option<&'e Expr>, &'e Expr)>,
    ) -> Result<Item> {
        let (mut branches, taken) = (Branches::default(), self.flag()?.code);
        for (condition, value) in arms {
            let mut arm = |printer: &mut Self| {
                printer.line(format!("{taken} = 1u;"));
                let value = printer.operand(value)?;
                printer
                    .add_branch(&mut branches, value)
                    .map(|()| Item::UNIT)
            };
            self.when(&format!("{taken} == 0u"), |printer| match condition {
                Some(condition) => printer.provided(condition, &mut arm),
                None => arm(printer),
            })?;
        }
        Ok(self.join_branches(branches))
    }

    /// Prints `then` where `condition` holds, with the names that it binds.
    fn provided(&mut self, condition: &Expr, then: Arm<'_, 'a>) -> Result<Item> {
        match condition {
            Expr::And(left, right) => {
                self.provided(left, &mut |printer| printer.provided(right, then))
            }
            Expr::Test(pattern, value) => {
                let value = self.expr(value)?;
                let test = self.test(pattern, &value)?;
                self.when(&test, |printer| {
                    printer.bind(pattern, value)?;
                    then(printer)
                })
            }
            condition => {
                let condition = self.evaluate(condition)?;
                self.when(&format!("{} != 0u", condition.code), then)
            }
        }
    }

    pub(super) fn let_else(
        &mut self,
        pattern: &Pattern,
        value: &Expr,
        otherwise: &Expr,
    ) -> Result<Item> {
        let value = self.expr(value)?;
        let test = self.test(pattern, &value)?;
        self.when(&format!("!({test})"), |printer| printer.expr(otherwise))?;
        self.bind(pattern, value).map(|()| Item::UNIT)
    }

    /// Loops from `start` up to `end`, which `step` must not carry past the type's greatest value.
    /// This invocation runs some of the indices in `whole`, and other invocations run the rest.
    pub(super) fn count_part(
        &mut self,
        [start, end, step]: [&str; 3],
        whole: [&str; 2],
        ty: Ty,
        body: impl FnOnce(&mut Self, Data) -> Result<()>,
    ) -> Result<String> {
        let (counter, jumps) = (self.module.fresh("n"), self.effects.jumps);
        let mut filled = Assigned::default();
        self.line(format!("var {counter} = {start};"));
        let head = format!("for (; {counter} < {end}; {counter} += {step})");
        self.breakable(Construct::Loop(&head), |printer| {
            let index = printer.value(&counter, ty);
            let code = index.code.clone();
            printer.note_index(&code, whole);
            body(printer, index)?;
            if printer.effects.jumps == jumps && printer.effects.meaning(whole[0]) == "0" {
                filled = printer.effects.lines_assigned_at(&code, whole[1]);
            }
            Ok(Item::UNIT)
        })?;
        self.effects.assign_all(filled);
        Ok(counter)
    }

    /// Loops over a whole range, and returns the variable in which the count stopped.
    pub(super) fn count(
        &mut self,
        [start, end]: [&str; 2],
        scalar: Scalar,
        body: impl FnOnce(&mut Self, Data) -> Result<()>,
    ) -> Result<String> {
        self.count_part(
            [start, end, &scalar.literal(1)],
            [start, end],
            Ty::Scalar(scalar),
            body,
        )
    }

    pub(super) fn while_loop(
        &mut self,
        label: Option<&'static str>,
        condition: Option<&Expr>,
        body: &Expr,
    ) -> Result<Item> {
        self.module.output.unbounded_loop = true;
        let whole = self.frames.len();
        self.breakable(Construct::Forever, |printer| match condition {
            Some(condition) if has_test(condition) => {
                printer.provided(condition, &mut |printer| match printer
                    .targeted(label, whole, body)?
                {
                    Item::Never => Ok(Item::Never),
                    _ => printer.jump(whole, Jump::Continue),
                })?;
                printer.jump(whole, Jump::Break)
            }
            Some(condition) => {
                let condition = printer.evaluate(condition)?;
                printer.break_if(&format!("{} == 0u", condition.code))?;
                printer.targeted(label, whole, body)
            }
            None => printer.targeted(label, whole, body),
        })
    }

    pub(super) fn for_loop(
        &mut self,
        label: Option<&'static str>,
        pattern: &Pattern,
        over: &Expr,
        body: &Expr,
    ) -> Result<Item> {
        let over = self.operand(over)?;
        let (stream, whole) = (self.stream(over)?, self.frames.len());
        let run = |printer: &mut Self| {
            printer.each(&stream, &[], &mut |printer, item| {
                printer.bind(pattern, item)?;
                printer.targeted(label, whole, body).map(drop)
            })?;
            Ok(Item::UNIT)
        };
        if stream.is_one_loop() {
            run(self)
        } else {
            self.breakable(Construct::Block, run)
        }
    }
}

/// Whether a condition binds names.
fn has_test(condition: &Expr) -> bool {
    match condition {
        Expr::And(left, right) => has_test(left) || has_test(right),
        condition => matches!(condition, Expr::Test(..)),
    }
}
