//! What every back end must do. Each test body runs on all of them, and takes its expected values
//! from a formula or a plain loop.

#![forbid(unsafe_code)]

use granum::prelude::*;

type Outcome = anyhow::Result<()>;

/// Makes a test of each function on each back end.
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {
        mod serial {
            $(#[test] fn $test() -> crate::Outcome { super::$test(granum::Backend::Serial) })*
        }
        mod threads {
            $(#[test] fn $test() -> crate::Outcome {
                crate::pool(3).install(|| super::$test(granum::Backend::Cpu))
            })*
        }
        mod gpu {
            $(#[test]
            #[ignore = "needs a GPU, or mesa-vulkan-drivers"]
            fn $test() -> crate::Outcome {
                super::$test(granum::Backend::Gpu(granum::gpu::Gpu::get()?))
            })*
        }
    };
}

#[cfg(target_os = "linux")]
mod c_tool;
mod dispatch;
mod fills;
mod hierarchy;
mod locations;
mod operands;
mod programs;
mod reducers;
mod reductions;
mod scans;
mod sorts;
mod stencils;
mod work;

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}

/// `values` in the memory of `backend`.
fn upload<T: Value>(backend: Backend, values: &[T]) -> granum::Result<View<T, 1>> {
    let mut view = View::new_on(backend, "input", [values.len()])?;
    deep_copy(&mut view, values)?;
    Ok(view)
}

/// A view in which every element is `value`.
fn filled<T: Value, const R: usize>(
    backend: Backend,
    shape: [usize; R],
    value: T,
) -> granum::Result<View<T, R>> {
    View::from_fn_on(backend, "output", shape, |_| value)
}

/// Both schedules, with and without a chunk size.
fn schedules<P: IntoPolicy + Clone>(
    backend: Backend,
    policy: P,
) -> [granum::generic::Policy<P::Space>; 4] {
    let policy = policy.on(backend);
    [
        policy,
        policy.chunk(16),
        policy.dynamic(),
        policy.dynamic().chunk(16),
    ]
}

fn is_cpu(backend: Backend) -> bool {
    matches!(backend, Backend::Serial | Backend::Cpu)
}

/// As `assert_eq!`, but names only the first difference.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if found != expected {
        let i = (0..found.len()).find(|&i| found[i] != expected[i]).unwrap();
        panic!(
            "{:?} is not {:?}, at {i} of {}",
            found[i],
            expected[i],
            found.len()
        );
    }
}
