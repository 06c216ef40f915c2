//! Integers as affine forms of symbols, and what is known of those symbols.

use std::ops::{Add, BitOr, Neg, Sub};

/// A test is taken to hold if it does for at least this part of the iterations.
const NEARLY_ALL: f64 = 0.85;

/// Numbers beyond this are hashes, whose wrapping is not followed.
const LARGEST: i128 = 1 << 62;

/// `constant + Σ coefficient × symbol`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Affine {
    pub(super) constant: i128,
    /// In the order of their symbols. No coefficient is 0.
    pub(super) terms: Vec<(Symbol, i128)>,
    /// The [bits](super::bit_of) of the arguments that it was computed from.
    pub(super) uses: u64,
}

/// An integer, or `None` for one that depends on data.
pub(super) type Integer = Option<Affine>;

/// A place in [`Symbols`].
pub(super) type Symbol = usize;

impl From<i128> for Affine {
    fn from(constant: i128) -> Self {
        Self {
            constant,
            ..Self::default()
        }
    }
}

impl Affine {
    pub(super) fn of(len: usize) -> Self {
        Self::from(len as i128)
    }

    pub(super) fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(super) fn scaled(mut self, factor: i128) -> Self {
        self.constant = self.constant.saturating_mul(factor);
        for (_, coefficient) in &mut self.terms {
            *coefficient = coefficient.saturating_mul(factor);
        }
        self.terms.retain(|&(_, coefficient)| coefficient != 0);
        self
    }

    /// `None` unless one of the two is a constant.
    pub(super) fn times(self, other: Self) -> Integer {
        let uses = self.uses | other.uses;
        let product = match (self.as_constant(), other.as_constant()) {
            (_, Some(factor)) => self.scaled(factor),
            (Some(factor), _) => other.scaled(factor),
            _ => return None,
        };
        Self { uses, ..product }.if_small()
    }

    pub(super) fn if_small(self) -> Integer {
        let mut numbers = self.terms.iter().map(|term| term.1).chain([self.constant]);
        numbers
            .all(|number| (-LARGEST..LARGEST).contains(&number))
            .then_some(self)
    }
}

impl Add for Affine {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        for (symbol, more) in other.terms {
            match self.terms.binary_search_by_key(&symbol, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.saturating_add(more),
                Err(at) => self.terms.insert(at, (symbol, more)),
            }
        }
        self.constant = self.constant.saturating_add(other.constant);
        self.uses = self.uses.bitor(other.uses);
        self.scaled(1)
    }
}

impl Neg for Affine {
    type Output = Self;

    fn neg(self) -> Self {
        self.scaled(-1)
    }
}

impl Sub for Affine {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

/// Where a symbol's values come from.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
    /// An axis of the index space, or of a team's phase. A GPU spreads these over its threads.
    Axis,
    /// A loop in the body.
    Loop,
    Quotient(Affine, i128),
    Remainder(Affine, i128),
}

/// A symbol takes the values from 0 to `last`.
#[derive(Clone, Debug)]
struct Range {
    last: f64,
    /// How many it takes on average, which is fewer where a loop's length follows another symbol.
    count: f64,
    origin: Origin,
}

/// The symbols of one walk. Those of inner loops come later.
#[derive(Debug, Default)]
pub(super) struct Symbols(Vec<Range>);

impl Symbols {
    /// A new symbol that counts up to `len`.
    pub(super) fn counter(&mut self, len: &Affine, origin: Origin) -> Affine {
        let (most, count) = (self.bounds(len).1, self.mean(len));
        self.add(most, count, origin)
    }

    fn add(&mut self, most: f64, count: f64, origin: Origin) -> Affine {
        self.0.push(Range {
            last: (most - 1.0).max(0.0),
            count: count.max(0.0),
            origin,
        });
        Affine {
            terms: vec![(self.0.len() - 1, 1)],
            ..Affine::default()
        }
    }

    /// The symbol of a quotient or a remainder, which is the same wherever that is computed.
    fn derived(&mut self, len: f64, origin: Origin) -> Affine {
        match self.0.iter().position(|range| range.origin == origin) {
            Some(symbol) => Affine {
                terms: vec![(symbol, 1)],
                ..Affine::default()
            },
            None => self.add(len, len, origin),
        }
    }

    pub(super) fn count(&self, symbol: Symbol) -> f64 {
        self.0[symbol].count
    }

    /// The least and the greatest value.
    pub(super) fn bounds(&self, form: &Affine) -> (f64, f64) {
        let reaches = (form.terms.iter()).map(|&(it, by)| self.0[it].last * by as f64);
        let start = (form.constant as f64, form.constant as f64);
        reaches.fold(start, |(low, high), reach| {
            (low + reach.min(0.0), high + reach.max(0.0))
        })
    }

    pub(super) fn mean(&self, form: &Affine) -> f64 {
        let (low, high) = self.bounds(form);
        low.midpoint(high)
    }

    /// Whether `form` is below 0, if nearly all iterations agree.
    pub(super) fn is_negative(&self, form: &Affine) -> Option<bool> {
        let (low, high) = self.bounds(form);
        let part = (-low / (high - low + 1.0)).clamp(0.0, 1.0);
        (part.max(1.0 - part) >= NEARLY_ALL).then_some(part > 0.5)
    }

    /// Whether `form` is 0, if nearly all iterations agree.
    pub(super) fn is_zero(&self, form: &Affine) -> Option<bool> {
        let (low, high) = self.bounds(form);
        let is_rare = low > 0.0 || high < 0.0 || 1.0 / (high - low + 1.0) <= 1.0 - NEARLY_ALL;
        (is_rare || low == high).then_some(!is_rare)
    }

    /// The quotient and the remainder of a division by a positive constant.
    pub(super) fn divide(&mut self, form: Affine, by: &Affine) -> Option<[Affine; 2]> {
        let divisor = by.as_constant().filter(|&divisor| divisor > 0)?;
        let uses = form.uses | by.uses;
        let (low, high) = self.bounds(&form);
        let usual = (low.midpoint(high) / divisor as f64).floor() as i128;
        let rest = form.clone() - Affine::from(usual.saturating_mul(divisor));
        let is_within = self.is_negative(&rest) == Some(false)
            && self.is_negative(&(rest.clone() - divisor.into())) == Some(true);
        let parts = if is_within {
            [usual.into(), rest]
        } else {
            let [first, last] = [low, high].map(|end| (end / divisor as f64).floor());
            let quotient = Origin::Quotient(form.clone(), divisor);
            let remainders = (high - low + 1.0).min(divisor as f64);
            [
                self.derived(last - first + 1.0, quotient) + (first as i128).into(),
                self.derived(remainders, Origin::Remainder(form, divisor)),
            ]
        };
        Some(parts.map(|part| Affine { uses, ..part }))
    }

    /// How much `form` usually grows from one value of the symbol `along` to the next.
    pub(super) fn rate(&self, form: &Affine, along: Symbol) -> i128 {
        let of_symbol = |symbol: Symbol| match &self.0[symbol].origin {
            Origin::Quotient(form, by) => self.rate(form, along) / by,
            Origin::Remainder(form, by) => self.rate(form, along) % by,
            Origin::Axis | Origin::Loop => (symbol == along).into(),
        };
        let rates = (form.terms.iter()).map(|&(symbol, by)| of_symbol(symbol).saturating_mul(by));
        rates.fold(0, i128::saturating_add)
    }

    /// The symbols of the loops in the body, innermost first.
    pub(super) fn loops(&self) -> impl Iterator<Item = Symbol> {
        let is_loop = |&symbol: &Symbol| self.0[symbol].origin == Origin::Loop;
        (0..self.0.len()).rev().filter(is_loop)
    }
}
