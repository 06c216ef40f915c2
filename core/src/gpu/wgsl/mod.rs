//! Hand-written WGSL, dispatched through the same seam and queue as any kernel.

mod interface;
mod workgroups;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use granum_tools_api::{KernelKind, Shape};

use super::buffer::Buffer;
use super::context::Gpu;
use super::exit::Permit;
use super::failure::Failure;
use super::faults::{Access, Footprint};
use super::memo::Memo;
use super::pipeline::{Author, Dispatch, Pipeline, Shader, Slot};
use super::queue::Job;
use super::timing::Stopwatch;
use crate::error::{Result, name_view};
use crate::seam::{self, KernelLabel, Launch, Tunable, Watch};
use crate::shader::{Packer, Refusal};
use crate::{Value, View};
use interface::Interface;
use workgroups::Workgroups;

/// A compute shader of your own, which tools see as a `parallel_for`.
///
/// Its storage buffers are views, all in group 0, and it may have one `uniform` or `immediate`
/// variable. A size in `@workgroup_size` that is the name of an `override` may be chosen by the
/// tuner, among the powers of two. The shader is compiled once for each size.
///
/// ```no_run
/// use granum::gpu::{Gpu, Wgsl};
/// use granum::{Backend, View};
///
/// static SCALE: Wgsl = Wgsl::new(
///     "@group(0) @binding(0) var<storage, read_write> x: array<f32>;
///      @group(0) @binding(1) var<uniform> factor: f32;
///      override threads = 256u;
///
///      @compute @workgroup_size(threads)
///      fn main(@builtin(global_invocation_id) id: vec3<u32>) {
///          if id.x < arrayLength(&x) { x[id.x] *= factor; }
///      }",
/// );
///
/// let mut x = View::from_fn_on(Backend::Gpu(Gpu::get()?), "x", [1000], |[i]| i as f32)?;
/// SCALE.bind().write(0, &mut x).values(2.0_f32).dispatch("scale", [1000])?;
/// assert_eq!(x.to_vec()?[21], 42.0);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Debug)]
pub struct Wgsl {
    source: Cow<'static, str>,
    entry_point: Option<&'static str>,
    parsed: OnceLock<Result<Parsed, String>>,
}

#[derive(Debug)]
struct Parsed {
    interface: Interface,
    /// The same in every run of the same source.
    identity: u64,
    pipelines: Memo<(Gpu, [u32; 3]), Result<Arc<Pipeline>, String>>,
}

impl Wgsl {
    /// A shader with one `@compute` function. It is checked at its first dispatch. For source that
    /// is made at run time, use [`From<String>`].
    pub const fn new(source: &'static str) -> Self {
        Self {
            source: Cow::Borrowed(source),
            entry_point: None,
            parsed: OnceLock::new(),
        }
    }

    /// Names the function to run, in a shader that has several.
    #[must_use]
    pub const fn entry_point(mut self, name: &'static str) -> Self {
        self.entry_point = Some(name);
        // What an earlier dispatch compiled was another function. A `const fn` cannot drop it.
        std::mem::forget(std::mem::replace(&mut self.parsed, OnceLock::new()));
        self
    }

    /// Starts to gather the arguments of one dispatch.
    pub fn bind(&self) -> BoundWgsl<'_> {
        BoundWgsl {
            shader: self,
            views: Vec::new(),
            values: Vec::new(),
            mistake: None,
        }
    }

    fn parsed(&self) -> Result<&Parsed, Failure> {
        let parse = || {
            let interface = Interface::parse(&self.source, self.entry_point)?;
            let text = self.source.bytes().chain(interface.entry_point.bytes());
            let identity = text.fold(0, |hash, byte| crate::kernel::mix(hash, byte.into()));
            Ok(Parsed {
                interface,
                identity,
                pipelines: Memo::default(),
            })
        };
        self.parsed
            .get_or_init(parse)
            .as_ref()
            .map_err(|message| Failure::Shader(message.clone()))
    }
}

impl From<String> for Wgsl {
    fn from(source: String) -> Self {
        Self {
            source: source.into(),
            ..Self::new("")
        }
    }
}

/// A [`Wgsl`] shader with some of the arguments of a dispatch.
#[derive(Debug)]
#[must_use = "a shader does nothing until it is dispatched"]
pub struct BoundWgsl<'a> {
    shader: &'a Wgsl,
    /// Each with its binding, and whether it may be written.
    views: Vec<(u32, &'a Buffer, bool)>,
    values: Vec<u32>,
    mistake: Option<Failure>,
}

impl<'a> BoundWgsl<'a> {
    /// Gives `view` to a `var<storage, read>`.
    pub fn read<T: Value, const R: usize>(self, binding: u32, view: &'a View<T, R>) -> Self {
        self.view(binding, view, false)
    }

    /// Gives `view` to a `var<storage, read_write>`.
    pub fn write<T: Value, const R: usize>(self, binding: u32, view: &'a mut View<T, R>) -> Self {
        self.view(binding, view, true)
    }

    /// Gives `values` to the `var<uniform>` or `var<immediate>`. They are laid out as in C, so a
    /// WGSL vector, which is aligned more strictly, may need padding before it.
    pub fn values(mut self, values: impl Value) -> Self {
        self.values.clear();
        if let Err(index) = Packer::fill(&mut self.values, |to| to.put(&values)) {
            self.mistake = Some(Failure::Refused(Refusal::TooWide(index)));
        }
        self
    }

    fn view<T: Value, const R: usize>(
        mut self,
        binding: u32,
        view: &'a View<T, R>,
        writable: bool,
    ) -> Self {
        let gpu = self.views.first().map(|(_, buffer, _)| buffer.gpu());
        match view
            .buffer()
            .filter(|buffer| gpu.is_none_or(|gpu| gpu == buffer.gpu()))
        {
            Some(buffer) => return self.buffer(binding, buffer, writable),
            None => {
                self.mistake = Some(Failure::Elsewhere {
                    view: name_view(Some(view.label())),
                })
            }
        }
        self
    }

    pub(super) fn buffer(mut self, binding: u32, buffer: &'a Buffer, writable: bool) -> Self {
        self.views.push((binding, buffer, writable));
        self
    }

    /// Queues at least `extents` invocations along x, y and z, on the GPU that the views are on.
    ///
    /// Workgroups are whole, so the shader must ignore invocations past its data. As in any WGSL,
    /// an index out of range is no error, and reads or writes no other buffer.
    ///
    /// # Errors
    ///
    /// If the shader does not compile, does not match its arguments, or needs too many workgroups.
    pub fn dispatch<const R: usize>(
        self,
        label: impl KernelLabel,
        extents: [usize; R],
    ) -> Result<()> {
        const { assert!(1 <= R && R <= 3, "a shader has one to three axes") };
        let entry_point = self
            .shader
            .parsed()
            .map_or("", |parsed| &parsed.interface.entry_point);
        let (text, work) = (
            if label.text().is_empty() {
                entry_point
            } else {
                label.text()
            },
            label.work(),
        );
        let begin = |gpu: Gpu| {
            seam::begin(|| Launch {
                label: text,
                fallback: "",
                kind: KernelKind::For,
                device: gpu.identity(),
                extents: &extents,
                work,
            })
        };
        self.launch(text, &extents, None, &begin)
            .map_err(|error| error.about(text))
    }

    /// Queues the shader as the kernel that `begin` begins. Unless its `accesses` are given, it
    /// may touch any element of its views, and is not known to overwrite one.
    pub(super) fn launch(
        mut self,
        label: &str,
        extents: &[usize],
        accesses: Option<Vec<Access>>,
        begin: &dyn Fn(Gpu) -> Watch,
    ) -> Result<()> {
        let permit = Permit::new()?;
        let parsed = self.shader.parsed()?;
        let buffers = self.check(&parsed.interface)?;
        let gpu = self
            .views
            .first()
            .map_or_else(Gpu::get, |(_, buffer, _)| Ok(buffer.gpu()))?;
        let context = gpu.context();
        let extents = [0, 1, 2].map(|axis| extents.get(axis).map_or(1, |&extent| extent as u64));
        let workgroups = Workgroups {
            sizes: &parsed.interface.sizes,
            extents,
            limits: &context.device.limits,
        };
        let mut compiling = Duration::ZERO;
        let mut compile =
            |sizes| self.compile(label, gpu, parsed, &workgroups, sizes, &mut compiling);
        let default = workgroups.default_sizes()?;
        let fallback = compile(default).map_err(Failure::Shader)?;
        let group = context.bind(&fallback, buffers.iter().copied())?;

        let mut watch = begin(gpu);
        let legal = || workgroups.offered(default);
        let is_legal = |shape: &Shape| {
            Workgroups::sizes(shape).is_some_and(|sizes| workgroups.is_legal(sizes))
        };
        let tunable = Tunable {
            identity: parsed.identity,
            policy: "wgsl",
            threads: 0,
            legal: &legal,
            is_legal: &is_legal,
        };
        let mut shape = workgroups.shape(default);
        watch.shape(&mut shape, || workgroups.is_automatic().then_some(tunable));
        let chosen = Workgroups::sizes(&shape).unwrap_or(default);
        // Whether its workgroup memory fits, at another size, shows only when it is compiled.
        let (pipeline, sizes) =
            compile(chosen).map_or((fallback, default), |pipeline| (pipeline, chosen));
        let stopwatch = Stopwatch::new(&context.device, watch.on_device(), compiling);
        let stopwatch = match stopwatch {
            Some(stopwatch) if sizes != chosen => {
                stopwatch.missing("the tuner's workgroup size did not compile, so the default ran");
                None
            }
            stopwatch => stopwatch,
        };

        let accesses = accesses.unwrap_or_else(|| {
            let uses = parsed.interface.uses.iter().zip(buffers);
            uses.map(|(&how, buffer)| buffer.spoilage.access(Footprint::ALL, how))
                .collect()
        });
        let dispatches = vec![Dispatch {
            pipeline,
            group,
            values: self.values,
            grid: workgroups.grid(sizes),
        }];
        let items = extents.into_iter().fold(1, u64::saturating_mul);
        gpu.enqueue(&permit, |tail| {
            tail.launch(
                Job {
                    label,
                    dispatches,
                    accesses,
                    items,
                    stopwatch,
                },
                None,
            )
        })
    }

    /// The buffer for each of the shader's slots.
    fn check(&mut self, interface: &Interface) -> Result<Vec<&'a Buffer>, Failure> {
        self.mistake.take().map_or(Ok(()), Err)?;
        let (given, wanted) = (4 * self.values.len(), interface.value_bytes.end());
        if !interface.value_bytes.contains(&given) {
            return Err(Failure::Shader(format!(
                "the shader takes {wanted} bytes of values, but `values` gave {given}"
            )));
        }
        self.values.resize(wanted / 4, 0);
        let slots = interface.signature.slots.iter();
        slots.map(|&slot| self.buffer_for(slot)).collect()
    }

    fn buffer_for(
        &self,
        Slot {
            binding, writable, ..
        }: Slot,
    ) -> Result<&'a Buffer, Failure> {
        let mut views = self.views.iter();
        let view =
            views.rfind(|&&(bound, _, may_write)| bound == binding && (may_write || !writable));
        let method = if writable { "write" } else { "read" };
        view.map(|&(_, buffer, _)| buffer).ok_or_else(|| {
            Failure::Shader(format!(
                "the shader uses binding {binding}; give it a view with `{method}({binding}, ..)`"
            ))
        })
    }

    fn compile(
        &self,
        label: &str,
        gpu: Gpu,
        parsed: &Parsed,
        workgroups: &Workgroups<'_>,
        sizes: [u32; 3],
        compiling: &mut Duration,
    ) -> Result<Arc<Pipeline>, String> {
        parsed.pipelines.get(&(gpu, sizes), || {
            let (start, context) = (Instant::now(), gpu.context());
            let shader = Shader {
                source: &self.shader.source,
                entry_point: &parsed.interface.entry_point,
                signature: parsed.interface.signature.clone(),
                constants: &workgroups.constants(sizes).collect::<Vec<_>>(),
                author: Author::User,
            };
            let pipeline = context.bindings.compile(&context.device, label, shader);
            *compiling += start.elapsed();
            pipeline.map(Arc::new)
        })
    }
}
