//! Labelled `join` and `scope`.

use granum_host::Carried;
use granum_tools_api::KernelKind;

use super::{Tag, share};
use crate::backend::pool;
use crate::dispatch::KernelLabel;

/// [`rayon::join`], shown to the tools as one kernel.
///
/// Calls inside a join of the same label are counted, and their time is not added again.
///
/// ```
/// fn sum(xs: &[u64]) -> u64 {
///     if xs.len() <= 1000 {
///         return xs.iter().sum();
///     }
///     let (left, right) = xs.split_at(xs.len() / 2);
///     let (left, right) = granum::join("sum", || sum(left), || sum(right));
///     left + right
/// }
///
/// assert_eq!(sum(&[2; 5000]), 10_000);
/// ```
#[track_caller]
pub fn join<A: Send, B: Send>(
    label: impl KernelLabel,
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (_open, carried) = Tag::new(label).start(KernelKind::Join, None);
    pool::note_use();
    rayon::join(|| share(carried, a), || share(carried, b))
}

/// [`rayon::scope`], shown to the tools as one kernel that lasts until every task has ended.
///
/// ```
/// let (mut left, mut right) = (0, 0);
/// granum::scope("halves", |scope| {
///     scope.spawn(|_| left = 1);
///     scope.spawn(|_| right = 2);
/// });
/// assert_eq!(left + right, 3);
/// ```
#[track_caller]
pub fn scope<'scope, R: Send>(
    label: impl KernelLabel,
    body: impl FnOnce(&Scope<'_, 'scope>) -> R + Send,
) -> R {
    let (_open, carried) = Tag::new(label).start(KernelKind::Scope, None);
    pool::note_use();
    rayon::scope(|base| share(carried, || body(&Scope { base, carried })))
}

/// Spawns the tasks of a labelled [`scope`].
#[derive(Debug)]
pub struct Scope<'a, 'scope> {
    base: &'a rayon::Scope<'scope>,
    carried: Option<Carried>,
}

impl<'scope> Scope<'_, 'scope> {
    /// [`rayon::Scope::spawn`], with the task as a part of the scope's kernel.
    pub fn spawn(&self, task: impl FnOnce(&Scope<'_, 'scope>) + Send + 'scope) {
        let carried = self.carried;
        self.base
            .spawn(move |base| share(carried, || task(&Scope { base, carried })));
    }

    /// [`rayon::Scope::spawn_broadcast`], with each thread's task as a part of the scope's kernel.
    pub fn spawn_broadcast(
        &self,
        task: impl Fn(&Scope<'_, 'scope>, rayon::BroadcastContext<'_>) + Send + Sync + 'scope,
    ) {
        let carried = self.carried;
        self.base.spawn_broadcast(move |base, context| {
            share(carried, || task(&Scope { base, carried }, context));
        });
    }
}
