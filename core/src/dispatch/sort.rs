//! Sorts, and the temporary views that they work in.

use std::any::Any;
use std::fmt;

use granum_tools_api::KernelKind;

use super::{KernelLabel, header, run_plan};
use crate::backend::{Backend, BackendInterface, Header, Pairs, Sorting, with_backend};
use crate::data::{IntoView, SortKey, Value, View, ViewMut};
use crate::error::{Result, error, name_view};

/// Puts `keys` in ascending order. It runs where they are, and on a GPU it is only queued. Tools
/// see it as one `parallel_for`.
///
/// It makes a temporary view as large as the keys. A [`Sorter`] keeps that for the next sort.
///
/// # Errors
///
/// If there is no room for the temporary views, or the back end fails.
///
/// ```
/// use granum::prelude::*;
///
/// let mut depths = View::from_fn("depths", [4], |[i]| [2.5_f32, -1.0, f32::INFINITY, 0.0][i])?;
/// sort("by depth", &mut depths)?;
/// assert_eq!(depths.to_vec()?, [-1.0, 0.0, 2.5, f32::INFINITY]);
///
/// // A reversed view gives descending order.
/// let mut scores = [3, 9, 4];
/// sort("best first", (&mut scores).into_view().reversed(0))?;
/// assert_eq!(scores, [9, 4, 3]);
/// # Ok::<(), granum::Error>(())
/// ```
#[track_caller]
pub fn sort<'a, K: SortKey>(
    label: impl KernelLabel,
    keys: impl IntoView<View = ViewMut<'a, K, 1>>,
) -> Result<()> {
    Sorter::new().sort(label, keys)
}

/// As [`sort`], and moves each element of `values` with its key. The values of equal keys keep
/// their order, so every back end gives the same result.
///
/// # Errors
///
/// As for [`sort`], and if the two differ in length or are not in the same memory.
///
/// ```
/// use granum::prelude::*;
///
/// let (mut cells, mut masses) = ([7_u32, 2, 7, 2], [0.1, 0.2, 0.3, 0.4]);
/// sort_by_key("by cell", &mut cells, &mut masses)?;
/// assert_eq!((cells, masses), ([2, 2, 7, 7], [0.2, 0.4, 0.1, 0.3]));
/// # Ok::<(), granum::Error>(())
/// ```
#[track_caller]
pub fn sort_by_key<'k, 'v, K: SortKey, V: Value>(
    label: impl KernelLabel,
    keys: impl IntoView<View = ViewMut<'k, K, 1>>,
    values: impl IntoView<View = ViewMut<'v, V, 1>>,
) -> Result<()> {
    Sorter::new().sort_by_key(label, keys, values)
}

/// Keeps the temporary views of one sort for the next, which saves allocating them in a loop.
///
/// It replaces a view that is too short, of another type or in another memory, and frees them all
/// when it is dropped. Tools see each under the label of the sort that made it.
///
/// ```
/// use granum::{Sorter, prelude::*};
///
/// let mut sorter = Sorter::new();
/// for mut keys in [[3_u64, 1, 2], [2, 3, 1]] {
///     sorter.sort("step", &mut keys)?;
///     assert_eq!(keys, [1, 2, 3]);
/// }
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Default)]
pub struct Sorter {
    keys: Spare,
    values: Spare,
    counts: Spare,
}

impl Sorter {
    /// A sorter that holds no memory yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// As [`sort`].
    #[track_caller]
    pub fn sort<'a, K: SortKey>(
        &mut self,
        label: impl KernelLabel,
        keys: impl IntoView<View = ViewMut<'a, K, 1>>,
    ) -> Result<()> {
        let header = header(&label, "sort", KernelKind::For);
        let (keys, values) = (keys.into_view(), empty::<()>());
        let outcome = self.run(&header, Pairs { keys, values });
        outcome.map_err(|error| error.about(header.label))
    }

    /// As [`sort_by_key`].
    #[track_caller]
    pub fn sort_by_key<'k, 'v, K: SortKey, V: Value>(
        &mut self,
        label: impl KernelLabel,
        keys: impl IntoView<View = ViewMut<'k, K, 1>>,
        values: impl IntoView<View = ViewMut<'v, V, 1>>,
    ) -> Result<()> {
        let header = header(&label, "sort_by_key", KernelKind::For);
        let outcome = pair(keys.into_view(), values.into_view());
        let outcome = outcome.and_then(|pairs| self.run(&header, pairs));
        outcome.map_err(|error| error.about(header.label))
    }

    fn run<K: SortKey, V: Value>(
        &mut self,
        header: &Header<'_>,
        pairs: Pairs<'_, K, V>,
    ) -> Result<()> {
        let (home, label) = (Backend::at(pairs.keys.layout().home()), header.label);
        let extents = pairs.keys.extents();
        let lens = with_backend!(home, |backend| backend.spare_lens(&pairs))?;
        let sorting = Sorting {
            pairs,
            spare: Pairs {
                keys: self.keys.view(home, label, "keys", lens.keys)?,
                values: self.values.view(home, label, "values", lens.values)?,
            },
            counts: self.counts.view(home, label, "counts", lens.counts)?,
        };
        let outcome = with_backend!(home, |backend| {
            let checked = backend.check_sort(label, sorting);
            run_plan(checked, header, backend.device(), &extents, |_| ())
        });
        outcome.map(drop)
    }
}

impl fmt::Debug for Sorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sorter").finish_non_exhaustive()
    }
}

/// Checks that there is a value for each key, in the same memory.
fn pair<'a, K, V>(keys: ViewMut<'a, K, 1>, values: ViewMut<'a, V, 1>) -> Result<Pairs<'a, K, V>> {
    if keys.len() != values.len() {
        return Err(error!(
            Mismatch,
            "there are {} keys in {} and {} values in {}; slice one of them to match",
            keys.len(),
            name_view(keys.label()),
            values.len(),
            name_view(values.label())
        ));
    }
    if Backend::at(keys.layout().home()) != Backend::at(values.layout().home()) {
        return Err(error!(
            WrongMemory,
            "the keys in {} and the values in {} are not in the same memory; `deep_copy` one of \
             them into a view on the other's back end",
            name_view(keys.label()),
            name_view(values.label())
        ));
    }
    let values = if size_of::<V>() == 0 { empty() } else { values };
    Ok(Pairs { keys, values })
}

fn empty<'a, T>() -> ViewMut<'a, T, 1> {
    <&mut [T]>::default().into_view()
}

/// A temporary view of rank 1, of the type that was last asked for.
#[derive(Default)]
struct Spare(Option<Box<dyn Any + Send + Sync>>);

impl Spare {
    /// `len` elements on `home`, for the sort called `label`.
    fn view<T: Value>(
        &mut self,
        home: Backend,
        label: &str,
        role: &str,
        len: usize,
    ) -> Result<ViewMut<'_, T, 1>> {
        if len == 0 {
            return Ok(empty());
        }
        let suits = |view: &View<T, 1>| view.len() >= len && Backend::at(view.home()) == home;
        // A view that does not suit is freed before its successor is made.
        let kept = self.0.take().and_then(|view| view.downcast().ok());
        let view: Box<View<T, 1>> = match kept.filter(|view: &Box<_>| suits(view)) {
            Some(view) => view,
            None => View::new_on(home, format!("{label}_spare_{role}"), [len])
                .map_err(|error| error.during(label))?
                .into(),
        };
        let view: Option<&mut View<T, 1>> = self.0.insert(view).downcast_mut();
        Ok(view.expect("it was just stored").view_mut().slice(0, ..len))
    }
}
