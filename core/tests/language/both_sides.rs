//! Seeded inputs, and ways to run a kernel on each side.

use std::fmt::Debug;

use fastrand::Rng;
use granum::gpu::Gpu;
use granum::{Backend, Value, View};

pub(crate) fn gpu() -> Backend {
    Backend::Gpu(Gpu::get().unwrap())
}

/// A new device with no subgroups, no `u64` and no float atomics.
pub(crate) fn plain_gpu() -> Backend {
    let mut settings = wgpu::InstanceDescriptor::new_without_display_handle();
    settings.flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(settings);
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let wanted = wgpu::DeviceDescriptor {
        required_features: adapter.features() & wgpu::Features::SHADER_F64,
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
    Backend::Gpu(Gpu::from_wgpu(&device, &queue))
}

pub(crate) fn view_of<T: Value>(backend: Backend, values: &[T]) -> View<T, 1> {
    View::from_fn_on(backend, "values", [values.len()], |[i]| values[i]).unwrap()
}

/// Runs `scenario` on one CPU thread and on the GPU, and returns what both gave.
#[track_caller]
pub(crate) fn on_both<T: Debug + PartialEq>(scenario: impl Fn(Backend) -> T) -> T {
    let on_cpu = scenario(Backend::Serial);
    assert_eq!(scenario(gpu()), on_cpu, "the GPU (left) and the CPU differ");
    on_cpu
}

/// Random values of every magnitude, and often those at the edges.
pub(crate) trait Sample: Value + Debug {
    fn sample(rng: &mut Rng) -> Self;
}

pub(crate) fn samples<T: Sample>(len: usize) -> Vec<T> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| T::sample(&mut rng)).collect()
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        impl Sample for $ty {
            fn sample(rng: &mut Rng) -> Self {
                let edges = [0, 1, 2, !0, !1, $ty::MIN, $ty::MAX, $ty::MAX / 2 + 1];
                let any = rng.$ty(..) >> rng.u32(..$ty::BITS);
                edges.get(rng.usize(..4 * edges.len())).copied().unwrap_or(any)
            }
        }
    )*};
}

macro_rules! floats {
    ($($ty:ident)*) => {$(
        impl Sample for $ty {
            fn sample(rng: &mut Rng) -> Self {
                let edges = [0.0, 0.5, 1.0, 2.5, 3.0, 2_147_483_648.0, 1e19, 1e30, $ty::INFINITY, $ty::NAN];
                let any = rng.$ty() * $ty::powi(2.0, rng.i32(-8..40));
                let size = edges.get(rng.usize(..3 * edges.len())).copied().unwrap_or(any);
                if rng.bool() { size } else { -size }
            }
        }
    )*};
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64);
floats!(f32 f64);

impl Sample for bool {
    fn sample(rng: &mut Rng) -> Self {
        rng.bool()
    }
}

/// Small enough that products fit on a GPU.
impl Sample for usize {
    fn sample(rng: &mut Rng) -> Self {
        rng.usize(..1 << 15) >> rng.u32(..15)
    }
}

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn sample(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::sample(rng))
    }
}

/// The same number, with the same sign of zero; any NaN is as good as another.
pub(crate) fn identical<T: Debug>(left: &T, right: &T) -> bool {
    format!("{left:?}") == format!("{right:?}")
}

pub(crate) fn within<T: Copy + Into<f64>, const N: usize>(
    tolerance: f64,
) -> impl Fn(&[T; N], &[T; N]) -> bool {
    move |left, right| {
        left.iter().zip(right).all(|(&left, &right)| {
            let (left, right): (f64, f64) = (left.into(), right.into());
            identical(&left, &right)
                || (left - right).abs() <= tolerance * right.abs().clamp(1.0, f64::MAX)
        })
    }
}

/// A test that a function gives the same on the GPU as in a plain call, for seeded arguments.
macro_rules! agree {
    ($(#[$meta:meta])* fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty $body:block) => {
        agree!($crate::both_sides::identical, $(#[$meta])* fn $name($($argument: $ty),*) -> $result $body);
    };
    ($same:expr, $(#[$meta:meta])* fn $name:ident($($argument:ident: $ty:ty),*) -> $result:ty $body:block) => {
        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn $name() {
            use $crate::both_sides::{Sample, gpu, view_of};
            use granum::prelude::*;

            type Input = ($($ty,)*);
            type Output = $result;

            #[kernel(helper)]
            $(#[$meta])*
            fn function(($($argument,)*): Input) -> Output $body

            #[kernel]
            fn apply(_: usize, output: &mut Output, input: &Input) {
                *output = function(*input);
            }

            let mut rng = fastrand::Rng::with_seed(line!().into());
            let inputs: Vec<Input> = (0..2000).map(|_| ($(<$ty>::sample(&mut rng),)*)).collect();
            let mut outputs = View::new_on(gpu(), "outputs", [inputs.len()]).unwrap();
            let policy = inputs.len().on(gpu());
            parallel_for(stringify!($name), policy, apply(&mut outputs, &view_of(gpu(), &inputs))).unwrap();
            for (input, on_gpu) in inputs.into_iter().zip(outputs.to_vec().unwrap()) {
                let on_cpu = function(input);
                assert!($same(&on_gpu, &on_cpu), "for {input:?}\nGPU {on_gpu:?}\nCPU {on_cpu:?}");
            }
        }
    };
}
