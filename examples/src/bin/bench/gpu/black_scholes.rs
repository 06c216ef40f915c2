//! The prices of European options in `f64`, which are bound by `exp`, `ln` and division.

use anyhow::Result;
use granum::prelude::*;
use rayon::prelude::*;

use super::works::uniform;

const RATE: f64 = 0.02;
const VOLATILITY: f64 = 0.3;

/// How many options there are: an even number, and a quarter of the other works' items.
pub(super) fn options(side: usize) -> usize {
    side * side / 8 * 2
}

/// The spot price, the strike price and the years to expiry of one option.
#[kernel(helper)]
fn terms(i: usize) -> (f64, f64, f64) {
    (
        5.0 + 96.0 * f64::from(uniform(i, 3)),
        1.0 + 88.0 * f64::from(uniform(i, 4)),
        0.25 + 9.0 * f64::from(uniform(i, 5)),
    )
}

#[kernel]
fn draw(i: usize, spot: &mut f64, strike: &mut f64, years: &mut f64) {
    (*spot, *strike, *years) = terms(i);
}

/// The normal distribution function, by Abramowitz and Stegun's approximation.
#[kernel(helper)]
fn normal_below(d: f64) -> f64 {
    let k = 1.0 / (1.0 + 0.2316419 * d.abs());
    let series =
        0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)));
    let tail = 0.3989422804014327 * (-0.5 * d * d).exp() * k * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

/// The prices of the call and of the put. The put's comes from the textbook's formula, which takes
/// two more calls of `normal_below`, or else from put-call parity, as the peer's always does.
#[kernel(helper)]
fn price<const TEXTBOOK: bool>(
    (spot, strike, years): (f64, f64, f64),
    rate: f64,
    volatility: f64,
) -> (f64, f64) {
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
    let d2 = d1 - spread;
    let present = strike * (-rate * years).exp();
    let call = spot * normal_below(d1) - present * normal_below(d2);
    let put = if TEXTBOOK {
        present * normal_below(-d2) - spot * normal_below(-d1)
    } else {
        call - spot + present
    };
    (call, put)
}

#[kernel]
fn prices<const TEXTBOOK: bool>(
    _i: usize,
    call: &mut f64,
    put: &mut f64,
    spot: &f64,
    strike: &f64,
    years: &f64,
    (rate, volatility): (f64, f64),
) {
    (*call, *put) = price::<TEXTBOOK>((*spot, *strike, *years), rate, volatility);
}

/// The options' terms and prices.
pub(super) struct Market {
    terms: [View<f64, 1>; 3],
    prices: [View<f64, 1>; 2],
}

impl Market {
    pub(super) fn new(side: usize) -> Result<Self> {
        let view = |label| View::new(label, [options(side)]);
        let mut terms = [view("spot")?, view("strike")?, view("years")?];
        let [spot, strike, years] = &mut terms;
        parallel_for("bench::draw", options(side), draw(spot, strike, years))?;
        let prices = [view("call")?, view("put")?];
        Ok(Self { terms, prices })
    }

    pub(super) fn price<const TEXTBOOK: bool>(&mut self) -> granum::Result<()> {
        let ([spot, strike, years], [call, put]) = (&self.terms, &mut self.prices);
        let kernel = prices::<TEXTBOOK>(call, put, spot, strike, years, (RATE, VOLATILITY));
        parallel_for("bench::black_scholes", spot.len(), kernel)
    }

    /// Whether every price is the one that the host's maths library gives.
    pub(super) fn is_right(&self) -> Result<bool> {
        let found = (self.prices[0].to_vec()?, self.prices[1].to_vec()?);
        Ok(found.into_par_iter().enumerate().all(|(i, found)| {
            let (call, put) = price::<false>(terms(i), RATE, VOLATILITY);
            (found.0 - call).abs() < 1e-12 && (found.1 - put).abs() < 1e-12
        }))
    }

    /// The sum of the last option's two prices.
    pub(super) fn result(&self) -> Result<f64> {
        let last = self.prices[0].len() - 1;
        let of = |prices: &View<f64, 1>| Ok(prices.view().slice(0, last..=last).to_vec()?[0]);
        self.prices.iter().map(of).sum()
    }
}
