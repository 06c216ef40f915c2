//! One dispatch without its types: what every back end starts from.

use std::borrow::Cow;
use std::panic::Location;

use granum_tools_api::{KernelKind, Work};

use crate::backend::Home;
use crate::error::{Error, Kind, Result};
use crate::kernel::{Erased, mix};
use crate::policy::{Geometry, Options, Policy, Space};
use crate::seam::{self, KernelLabel, Launch, Watch};
use crate::{Backend, index};

/// A call of a pattern.
pub(crate) struct Call<'a> {
    label: &'a str,
    site: &'static Location<'static>,
    work: Work,
    pub(crate) kind: KernelKind,
    pub(crate) geometry: Geometry,
    pub(crate) options: Options,
    /// The kernel; for a scan, the contribution.
    pub(crate) kernel: &'a dyn Erased,
    /// A scan's output.
    pub(crate) output: Option<&'a dyn Erased>,
    /// Where a scan starts again.
    pub(crate) restart: Option<&'a dyn Erased>,
    /// What receives the total, at index 0, unless it is returned.
    pub(crate) then: Option<&'a dyn Erased>,
}

impl<'a> Call<'a> {
    #[inline(always)]
    #[track_caller]
    pub(crate) fn new(
        label: &'a impl KernelLabel,
        kind: KernelKind,
        policy: &Policy<impl Space>,
        kernel: &'a dyn Erased,
    ) -> Self {
        Self {
            label: label.text(),
            site: Location::caller(),
            work: label.work(),
            kind,
            geometry: policy.space.geometry(),
            options: policy.options,
            kernel,
            output: None,
            restart: None,
            then: None,
        }
    }

    /// The user's label, or else the kernel's name, or else the call site.
    #[inline]
    pub(crate) fn label(&self) -> Cow<'a, str> {
        if !self.label.is_empty() {
            return self.label.into();
        }
        match self.kernel.origin().name {
            "" => self.site.to_string().into(),
            name => name.into(),
        }
    }

    #[cold]
    pub(crate) fn error(&self, error: impl Into<Error>) -> Error {
        error.into().about(&*self.label())
    }

    /// The kernels that run at each index.
    #[inline(always)]
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &'a dyn Erased> + use<'a> {
        [Some(self.kernel), self.output, self.restart]
            .into_iter()
            .flatten()
    }

    /// The policy's back end, or else the one that the data is on, or else the default one.
    /// Closures are never sent to a GPU unasked.
    #[inline(always)]
    pub(crate) fn backend(&self) -> Result<Backend> {
        if let Some(backend) = self.options.backend {
            return Ok(backend);
        }
        let is_portable = |kernel: &dyn Erased| kernel.origin().is_portable;
        if !self.kernels().chain(self.then).all(is_portable) {
            return Ok(Backend::for_host_data());
        }
        // Any back end can deliver a total to the host.
        let then = self.then.map(Erased::home);
        let homes = self.kernels().map(Erased::home);
        let homes = homes.chain(then.filter(|&home| home != Home::Host));
        match homes.fold(Home::Anywhere, Home::and) {
            Home::Anywhere => Backend::from_env().map_err(|error| self.error(error)),
            Home::Host => Ok(Backend::for_host_data()),
            #[cfg(feature = "gpu")]
            Home::Gpu(gpu) => Ok(Backend::Gpu(gpu)),
        }
    }

    /// The number of indices.
    #[inline(always)]
    pub(crate) fn items(&self) -> Result<usize> {
        let extents = self.geometry.extents();
        index::count(extents).ok_or_else(|| {
            let extents = extents.to_vec();
            self.error(Kind::TooManyIndices { extents })
        })
    }

    /// Tells this kernel, with what the user fixed, from others of the same label in any run.
    pub(crate) fn identity(&self) -> u64 {
        let (scratch, options) = (self.kernel.scratch(), self.options);
        let settings = [
            options.dynamic.into(),
            options.chunk.unwrap_or(0),
            scratch.per_team,
            scratch.per_member,
            self.kernel.value_bytes(),
        ];
        // Two plain folds, unlike one over a chain, unroll and overlap.
        let fixed = self.geometry.fixed().map(|size| size as u64);
        self.kernel.origin().identity(settings) ^ fixed.into_iter().fold(0, mix)
    }

    /// Tells the tools that the kernel begins.
    #[inline(always)]
    pub(crate) fn begin(&self, backend: Backend) -> Watch {
        let mut label = Cow::Borrowed("");
        let slot = &mut label;
        seam::begin(move || {
            *slot = self.label();
            let label: &Cow<'_, str> = slot;
            Launch {
                label,
                fallback: "",
                kind: self.kind,
                device: backend.device(),
                extents: self.geometry.extents(),
                work: self.work,
            }
        })
    }
}
