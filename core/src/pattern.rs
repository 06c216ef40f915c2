//! The patterns: each takes a label, a policy and a kernel, and picks a back end.

use granum_tools_api::KernelKind;

use crate::call::Call;
use crate::cpu::{self, Running};
use crate::error::Result;
#[cfg(feature = "gpu")]
use crate::gpu;
use crate::kernel::{
    self, Counted, Delivery, Destination, Folds, Kernel, Outcome, Reach, Receives, Restart,
    Returns, Scan,
};
use crate::policy::{IndexOf, Interval, IntoPolicy, Limits};
use crate::seam::{self, KernelLabel};
use crate::view::{IntoView, ViewMut, ViewRef};
use crate::{Backend, Prefix, Reducer, Sum, Value};

/// Runs `kernel` once for each index of `policy`. On a GPU it is only queued.
///
/// An empty `label` becomes the kernel's name, or a closure's call site.
///
/// # Errors
///
/// If zipped data does not contain the range or is in another memory space, if the policy asks for
/// more than [`limits`] allows, or if the back end fails. With a closure these are panics instead.
///
/// # Panics
///
/// If the kernel does. Other iterations may then have been skipped.
///
/// ```
/// use granum::prelude::*;
///
/// let mut squares = vec![0; 1000];
/// parallel_for("squares", 1000, (&mut squares).each(|i, square| *square = i * i));
/// assert_eq!(squares[12], 144);
/// ```
#[inline]
#[track_caller]
pub fn parallel_for<P, K>(label: impl KernelLabel, policy: P, kernel: K) -> Outcome<K, ()>
where
    P: IntoPolicy,
    K: Returns<Index = IndexOf<P>, Value = ()>,
{
    let policy = policy.into_policy();
    let call = Call::new(&label, KernelKind::For, &policy, &kernel);
    K::Reach::settle(call.backend().and_then(|backend| match backend {
        Backend::Serial | Backend::Cpu => {
            let mut running = Running::default();
            running.begin(&call, backend)?;
            // SAFETY: These are the call's own, and the kernel is consumed.
            unsafe { running.for_each(&policy.space, &kernel) };
            Ok(())
        }
        #[cfg(feature = "gpu")]
        Backend::Gpu(gpu) => gpu::for_each(&call, gpu),
    }))
}

/// Combines with `reducer` the contribution that `kernel` gives for each index of `policy`, and
/// returns the result unless [`then`](Kernel::then) sends it elsewhere.
///
/// On the CPU the order of combining depends only on the index space and on the tile or team
/// shape, so floats give the same bits on any number of threads and any processor.
///
/// It fails and panics as [`parallel_for`] does.
///
/// ```
/// use granum::prelude::*;
///
/// let (x, y) = ([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]);
/// assert_eq!(parallel_reduce("dot", 3, Sum, (&x, &y).each(|_, (x, y)| x * y)), 32.0);
/// assert_eq!(parallel_reduce("both", 3, (Sum, Max), x.each(|_, &x| (x, x))), (6.0, 3.0));
/// ```
#[inline]
#[track_caller]
pub fn parallel_reduce<P, K, T>(
    label: impl KernelLabel,
    policy: P,
    reducer: impl Reducer<K::Value>,
    kernel: impl Delivery<Work = K, To = T>,
) -> Outcome<K, T::Returned>
where
    P: IntoPolicy,
    K: Folds<Index = IndexOf<P>, Value: Send>,
    T: Destination<K::Value>,
{
    let (policy, (kernel, to)) = (policy.into_policy(), kernel.split());
    let mut call = Call::new(&label, KernelKind::Reduce, &policy, &kernel);
    call.then = to.kernel();
    K::Reach::settle(match call.backend() {
        Ok(backend @ (Backend::Serial | Backend::Cpu)) => {
            let mut running = Running::default();
            running.begin(&call, backend).map(|()| {
                // SAFETY: These are the call's own, and the kernel is consumed.
                let total = unsafe { running.reduce(&policy.space, &reducer, &kernel) };
                end_on_host(
                    running,
                    backend,
                    to.deliver(total),
                    "granum::parallel_reduce: result",
                )
            })
        }
        #[cfg(feature = "gpu")]
        Ok(Backend::Gpu(gpu)) => gpu::reduce(&call, gpu, &reducer).map(|total| to.settle(total)),
        Err(error) => Err(error),
    })
}

/// Gives each index of `policy` the combination, by `reducer`, of the contributions up to it, and
/// returns the total unless [`then`](Scan::then) sends it elsewhere.
///
/// It repeats, fails and panics as [`parallel_reduce`] does.
///
/// ```
/// use granum::prelude::*;
///
/// let (counts, mut starts) = ([3_u32, 0, 2], [0_u32; 3]);
/// let total = parallel_scan("starts", 3, Sum, Scan::exclusive(&mut starts, &counts))?;
/// assert_eq!((starts, total), ([0, 3, 3], 5));
/// # Ok::<(), granum::Error>(())
/// ```
#[inline]
#[track_caller]
pub fn parallel_scan<V, C, O, K, T>(
    label: impl KernelLabel,
    policy: impl IntoPolicy<Space = Interval>,
    reducer: impl Reducer<V>,
    scan: impl Delivery<Work = Scan<V, C, O, K>, To = T>,
) -> Outcome<C, T::Returned>
where
    V: Copy + Send + Sync,
    C: Returns<Index = usize, Value = V>,
    O: Receives<Value = Prefix<V>>,
    K: Restart,
    T: Destination<V>,
{
    let (policy, (scan, to)) = (policy.into_policy(), scan.split());
    let mut call = Call::new(&label, KernelKind::Scan, &policy, &scan.contribution);
    call.output = Some(&scan.output);
    call.restart = scan.restart.kernel();
    call.then = to.kernel();
    C::Reach::settle(match call.backend() {
        Ok(backend @ (Backend::Serial | Backend::Cpu)) => {
            let mut running = Running::default();
            running.begin(&call, backend).map(|()| {
                // SAFETY: These are the call's own.
                let total = unsafe { running.scan(policy.space, reducer, scan) };
                end_on_host(
                    running,
                    backend,
                    to.deliver(total),
                    "granum::parallel_scan: total",
                )
            })
        }
        #[cfg(feature = "gpu")]
        Ok(Backend::Gpu(gpu)) => {
            gpu::scan(&call, gpu, &reducer, scan.initial.as_ref()).map(|total| to.settle(total))
        }
        Err(error) => Err(error),
    })
}

/// Ends a kernel whose result is on the host. As on every back end, tools see the wait for it.
#[inline]
fn end_on_host<T>(running: Running, backend: Backend, result: T, reason: &str) -> T {
    drop(running);
    seam::fence(reason, backend.device(), || result)
}

/// Copies to the front of `to`, in order, each element of `from` at whose index `keep` returns
/// true, and returns how many there are. If `to` is shorter than that, it gets the first ones.
///
/// This is one [`parallel_scan`], so `keep` must be pure.
///
/// ```
/// use granum::{compact, prelude::*};
///
/// let (numbers, mut even) = ([5, 8, 3, 4, 6], [0; 2]);
/// let needed = compact("even", 5, numbers.each(|_, n| n % 2 == 0), &mut even, &numbers);
/// assert_eq!((needed, even), (3, [8, 4]));
/// ```
#[inline]
#[track_caller]
pub fn compact<'a, T: Value, K: Returns<Index = usize, Value = bool>>(
    label: impl KernelLabel,
    policy: impl IntoPolicy<Space = Interval>,
    keep: K,
    to: impl IntoView<View = ViewMut<'a, T, 1>>,
    from: impl IntoView<View = ViewRef<'a, T, 1>>,
) -> Outcome<K, usize> {
    // SAFETY: The scan sums a counted kernel. The CPU takes each contribution once, so the places
    // are distinct even if `keep` is not pure.
    let place = unsafe { kernel::compaction(from.into_view(), to.into_view()) };
    parallel_scan(label, policy, Sum, Scan::new(Counted(keep), place))
}

/// The largest and the recommended shapes for `kernel` under `policy`, on the policy's back end.
///
/// # Errors
///
/// If the back end cannot be used, or not even a team of one has room for the kernel's scratch.
///
/// ```
/// use granum::{limits, prelude::*};
///
/// let kernel = |len| Scratch::<f64>::per_member(len).each_team(|_team, _scratch| ());
/// let largest = |len| limits(Teams::new(1), &kernel(len)).map(|limits| limits.largest_team);
/// assert!(largest(1 << 20)? < largest(1)?);
/// # Ok::<(), granum::Error>(())
/// ```
#[track_caller]
pub fn limits<P: IntoPolicy>(
    policy: P,
    kernel: &impl Kernel<Index = IndexOf<P>>,
) -> Result<Limits> {
    let call = Call::new(&"", KernelKind::For, &policy.into_policy(), kernel);
    match call.backend()? {
        Backend::Serial | Backend::Cpu => {
            cpu::limits(&call.geometry, kernel).map_err(|kind| call.error(kind))
        }
        #[cfg(feature = "gpu")]
        Backend::Gpu(gpu) => gpu::limits(&call, gpu),
    }
}
