//! The least and the greatest value that an index can have, where the printer can tell.
//!
//! A tile's indices come from constants and loops over them. Knowing that, the printer leaves out
//! their checks for overflow and for bounds, which a driver cannot always remove.

use std::collections::HashMap;

use super::item::{Data, Item};
use super::printer::Printer;
use super::ty::Ty;

/// Both ends are included, and are below the greatest word.
type Span = [u32; 2];

/// The spans of unsigned words, by name.
#[derive(Debug, Default)]
pub(super) struct Spans(HashMap<String, Span>);

impl Spans {
    fn of(&self, code: &str) -> Option<Span> {
        let literal = code
            .strip_suffix('u')
            .and_then(|digits| digits.parse().ok());
        let span = literal
            .map(|value| [value; 2])
            .or(self.0.get(code).copied());
        span.filter(|&[_, greatest]| greatest < u32::MAX)
    }

    pub(super) fn constant(&self, code: &str) -> Option<u32> {
        self.of(code)
            .and_then(|[least, greatest]| (least == greatest).then_some(least))
    }

    pub(super) fn greatest(&self, code: &str) -> Option<u32> {
        self.of(code).map(|[_, greatest]| greatest)
    }

    /// Notes that `name` is at most `greatest`.
    pub(super) fn limit(&mut self, name: &str, greatest: u32) {
        let [least, known] = self.of(name).unwrap_or([0, greatest]);
        self.0
            .insert(name.to_owned(), [least.min(greatest), known.min(greatest)]);
    }
}

impl Printer<'_> {
    /// A constant `usize`.
    pub(super) fn size(&mut self, value: usize) -> Data {
        self.uniform(&format!("{value}u"), Ty::USIZE)
    }

    /// Notes that `name` has the value of `code`.
    pub(super) fn note_equal(&mut self, name: &str, code: &str) {
        let span = self.spans.of(code);
        self.spans
            .0
            .extend(span.map(|span| (name.to_owned(), span)));
        self.effects.add_meaning(name, code);
    }

    /// Notes that a loop's `index` is from `start` up to `end`.
    pub(super) fn note_index(&mut self, index: &str, [start, end]: [&str; 2]) {
        self.effects.add_index(index, end);
        let least = self.spans.of(start).map_or(0, |[least, _]| least);
        if let Some(end) = self.spans.greatest(end).filter(|&end| end > least) {
            self.spans.0.insert(index.to_owned(), [least, end - 1]);
        }
    }

    pub(super) fn is_below(&self, index: &str, extent: &str) -> bool {
        let spans = self.spans.of(index).zip(self.spans.of(extent));
        spans.is_some_and(|([_, greatest], [least, _])| greatest < least)
            || self.effects.is_below(index, extent)
    }

    /// An operation on `usize`s with no check, if their spans show that it needs none.
    pub(super) fn within_spans(&mut self, operator: &str, operands: &[Item]) -> Option<Data> {
        let [Item::Data(a), Item::Data(b)] = operands else {
            return None;
        };
        let ([a0, a1], [b0, b1]) = (self.spans.of(&a.code)?, self.spans.of(&b.code)?);
        let span = match operator {
            "+" => [a0 + b0.min(!a0), a1.checked_add(b1)?],
            "-" => [a0.checked_sub(b1)?, a1 - b0],
            "*" => [a0.checked_mul(b0)?, a1.checked_mul(b1)?],
            "/" => [a0.checked_div(b1)?, a1.checked_div(b0)?],
            "%" if a0 == a1 && b0 == b1 => [a0.checked_rem(b0)?; 2],
            "%" if b0 > 0 => [0, a1.min(b1 - 1)],
            _ => return None,
        };
        match span {
            [_, u32::MAX] => None,
            [least, greatest] if least == greatest => Some(self.size(least as usize)),
            _ => {
                let result = self.value(format!("{} {operator} {}", a.code, b.code), Ty::USIZE);
                self.spans.0.insert(result.code.clone(), span);
                Some(result)
            }
        }
    }
}
