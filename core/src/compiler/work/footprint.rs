//! From the accesses of a walk to the elements that a dispatch touches in each view.

use super::affine::{Affine, Integer, Symbol, Symbols};
use crate::data::Layout;

/// What a dispatch does with one argument, in elements.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub(crate) read: f64,
    pub(crate) written: f64,
    /// The distance between the accesses of neighbouring iterations, if they skip most of it.
    pub(crate) stride: Option<u64>,
    /// Whether some index depends on data, so that more may be touched.
    pub(crate) is_gathered: bool,
    /// How many offsets or indices are read to find the elements.
    pub(crate) listed: f64,
}

/// A place in a view that a typical iteration reads or writes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Access {
    pub(super) argument: usize,
    pub(super) index: Vec<Integer>,
    pub(super) writes: bool,
    /// The axis along which neighbouring threads of a GPU differ here, as do the CPU's iterations.
    pub(super) lane: Option<Symbol>,
}

/// The accesses to one view, with what their symbols stand for.
pub(super) struct Footprint<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) layout: Layout<'a>,
    pub(super) accesses: Vec<&'a Access>,
}

impl Footprint<'_> {
    pub(super) fn traffic(&self, is_on_device: bool) -> Traffic {
        let [read, written] = [false, true].map(|writes| {
            let accesses = self.accesses.iter().filter(|it| it.writes == writes);
            self.union(&Vec::from_iter(accesses.copied()))
        });
        let strides = (self.accesses.iter()).map(|access| self.stride(access, is_on_device));
        // Accesses that lie side by side, as the parts of a short row do, skip nothing.
        let stride = strides
            .max()
            .filter(|&it| it >= 4 * self.accesses.len() as u64);
        Traffic {
            read,
            written,
            stride,
            is_gathered: self.accesses.iter().any(|it| it.index.contains(&None)),
            listed: 0.0,
        }
    }

    /// The elements that any of `accesses` touches. Neighbours overlap, so the box around them all
    /// bounds that as well as their sum does.
    fn union(&self, accesses: &[&Access]) -> f64 {
        let apart = accesses.iter().map(|access| self.count(access)).sum();
        self.box_around(accesses).min(apart)
    }

    /// An index that depends on data need touch only one element.
    fn count(&self, access: &Access) -> f64 {
        let terms = access.index.iter().flatten().flat_map(|form| &form.terms);
        let mut symbols = Vec::from_iter(terms.map(|&(symbol, _)| symbol));
        symbols.sort_unstable();
        symbols.dedup();
        let combinations = symbols.iter().map(|&it| self.symbols.count(it)).product();
        self.box_around(&[access]).min(combinations)
    }

    fn box_around(&self, accesses: &[&Access]) -> f64 {
        let side = |(axis, &extent): (usize, &usize)| {
            let forms = accesses.iter().filter_map(|it| it.index[axis].as_ref());
            let bounds = forms.map(|form| self.symbols.bounds(form));
            let (low, high) =
                (bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))).unwrap_or_default();
            (high.min(extent as f64 - 1.0) - low.max(0.0) + 1.0).max(0.0)
        };
        self.layout.extents.iter().enumerate().map(side).product()
    }

    /// The elements between one execution of `access` and the next on a CPU, or on a GPU between
    /// those of neighbouring threads.
    fn stride(&self, access: &Access, is_on_device: bool) -> u64 {
        let axes = access.index.iter().zip(self.layout.strides);
        let forms = axes.filter_map(|(form, &stride)| Some(form.clone()?.scaled(stride as i128)));
        let offset = forms.fold(Affine::default(), |sum, form| sum + form);
        let loops = self.symbols.loops().filter(|_| !is_on_device);
        let mut rates = (loops.chain(access.lane)).map(|along| self.symbols.rate(&offset, along));
        let rate = rates.find(|&rate| rate != 0).unwrap_or(0);
        rate.unsigned_abs().try_into().unwrap_or(u64::MAX)
    }
}
