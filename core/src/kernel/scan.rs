//! What a scan reads, what it writes, and where it starts again.

use super::{Anywhere, Delivery, Erased, Receives, Return, Returns, Then, builtin};
use crate::data::{Hint, IntoView, Prefix, Value, ViewMut, ViewRef};

/// The work of a [`parallel_scan`](crate::parallel_scan): a contribution for each index, and an
/// output that is given each index's [`Prefix`].
///
/// ```
/// use granum::prelude::*;
///
/// let (keys, counts, mut before) = ([7, 7, 7, 2, 2], [1_u8, 2, 3, 4, 5], [0_u32; 5]);
/// let scan = Scan::exclusive(&mut before, &counts).starting_at(100).by_key(&keys);
/// parallel_scan("offsets", 5, Sum, scan)?;
/// assert_eq!(before, [100, 101, 103, 100, 104]);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a scan does nothing until it is passed to `parallel_scan`"]
pub struct Scan<V, C, O, K = Continuous> {
    pub(crate) contribution: C,
    pub(crate) output: O,
    pub(crate) restart: K,
    pub(crate) initial: Option<V>,
}

impl<V, C, O> Scan<V, C, O>
where
    C: Returns<Index = usize, Value = V>,
    O: Receives<Value = Prefix<V>>,
{
    /// The general form. `contribution` must be pure, since a GPU runs it twice. `output` runs
    /// once for each index.
    ///
    /// ```
    /// use granum::{Prefix, prelude::*};
    ///
    /// let (words, mut spans) = (["par", "al", "lel"], [0..0, 0..0, 0..0]);
    /// let lengths = words.each(|_, word| word.len());
    /// let place = (&mut spans).each_with(|_, span, at: Prefix<_>| *span = at.before..at.after);
    /// assert_eq!(parallel_scan("layout", 3, Sum, Scan::new(lengths, place)), 8);
    /// assert_eq!(spans, [0..3, 3..5, 5..8]);
    /// ```
    pub fn new(contribution: C, output: O) -> Self {
        Self {
            contribution,
            output,
            restart: Continuous,
            initial: None,
        }
    }
}

/// The type of a scan that is made of built-in kernels.
macro_rules! built_in {
    () => {
        Scan<
            V,
            impl Returns<Index = usize, Value = V, Reach = Anywhere>,
            impl Receives<Value = Prefix<V>>,
        >
    };
}

/// The usual scans, on any back end. Values are widened to the output's type before they combine.
impl<V: Value> Scan<V, (), ()> {
    /// Writes to `to[i]` the combination of `from` up to and including `i`.
    pub fn inclusive<'a, 'b, T: Value + Into<V>>(
        to: impl IntoView<View = ViewMut<'a, V, 1>>,
        from: impl IntoView<View = ViewRef<'b, T, 1>>,
    ) -> built_in!() {
        Scan::new(
            builtin::read(from.into_view()),
            builtin::write_after(to.into_view()),
        )
    }

    /// Writes to `to[i]` the combination of `from` before `i`.
    pub fn exclusive<'a, 'b, T: Value + Into<V>>(
        to: impl IntoView<View = ViewMut<'a, V, 1>>,
        from: impl IntoView<View = ViewRef<'b, T, 1>>,
    ) -> built_in!() {
        Scan::new(
            builtin::read(from.into_view()),
            builtin::write_before(to.into_view()),
        )
    }

    /// As [`inclusive`](Self::inclusive), from `data` into itself.
    pub fn inclusive_in_place<'a>(data: impl IntoView<View = ViewMut<'a, V, 1>>) -> built_in!() {
        let (from, to) = in_place(data.into_view());
        Scan::new(builtin::read(from), builtin::write_after(to))
    }

    /// As [`exclusive`](Self::exclusive), from `data` into itself.
    pub fn exclusive_in_place<'a>(data: impl IntoView<View = ViewMut<'a, V, 1>>) -> built_in!() {
        let (from, to) = in_place(data.into_view());
        Scan::new(builtin::read(from), builtin::write_before(to))
    }
}

/// `data` as both the input and the output of built-in kernels.
fn in_place<V>(data: ViewMut<'_, V, 1>) -> (ViewRef<'_, V, 1>, ViewMut<'_, V, 1>) {
    // SAFETY: Those kernels touch only their own element and keep no reference to it, and a scan
    // takes an index's contribution before it gives that index's output.
    (unsafe { data.alias(None) }.read_only(), data)
}

impl<V, C, O, K> Scan<V, C, O, K> {
    /// Starts from `initial` instead of the reducer's identity, at every restart too.
    pub fn starting_at(self, initial: V) -> Self {
        Self {
            initial: Some(initial),
            ..self
        }
    }

    /// Starts again wherever a key differs from the one before it.
    pub fn by_key<'a, T: Value + PartialEq>(
        self,
        keys: impl IntoView<View = ViewRef<'a, T, 1>>,
    ) -> Scan<V, C, O, impl Returns<Index = usize, Value = bool>> {
        self.restart_where(builtin::key_changes(keys.into_view()))
    }

    /// Starts again at each index for which `restart` returns true. This is a scan by key with your
    /// own comparison: `restart` is never asked about the range's first index, so it may look at
    /// the one before. It must be pure. The total counts from the last restart.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let (years, mut counts) = ([1998, 1999, 2000, 2001], [1; 4]);
    /// let new_century = each_index(|i: usize| years[i] / 100 != years[i - 1] / 100);
    /// let scan = Scan::inclusive_in_place(&mut counts).restart_where(new_century);
    /// parallel_scan("counts", 4, Sum, scan)?;
    /// assert_eq!(counts, [1, 2, 1, 2]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn restart_where<L>(self, restart: L) -> Scan<V, C, O, L>
    where
        L: Returns<Index = usize, Value = bool>,
    {
        Scan {
            contribution: self.contribution,
            output: self.output,
            restart,
            initial: self.initial,
        }
    }

    /// Gives the total to `output`, which runs once at index 0, instead of returning it. A GPU
    /// then does not wait.
    pub fn then<T: Receives<Value = V>>(self, output: T) -> Then<Self, T> {
        Then::new(self, output)
    }
}

impl<V, C, O, K> Delivery for Scan<V, C, O, K> {
    seal!();

    type Work = Self;
    type To = Return;

    fn split(self) -> (Self, Return) {
        (self, Return)
    }
}

/// Marks a scan that never starts again.
#[derive(Debug)]
pub struct Continuous;

/// Says where a scan starts again: [`Continuous`], or a kernel that returns `bool`.
pub trait Restart: Sync {
    sealed!();

    /// `bool`, or `()` for a flag that is never set and takes no room.
    #[doc(hidden)]
    type Flag: Flag;

    #[doc(hidden)]
    fn kernel(&self) -> Option<&dyn Erased>;

    /// # Safety
    ///
    /// As for [`Returns::call`].
    #[doc(hidden)]
    unsafe fn at(&self, index: usize, hint: Hint) -> Self::Flag;
}

pub trait Flag: Copy + Default + Send + Sync {
    fn is_set(self) -> bool;
}

impl Flag for () {
    fn is_set(self) -> bool {
        false
    }
}

impl Flag for bool {
    fn is_set(self) -> bool {
        self
    }
}

impl Restart for Continuous {
    seal!();

    type Flag = ();

    fn kernel(&self) -> Option<&dyn Erased> {
        None
    }

    #[inline]
    unsafe fn at(&self, _index: usize, _hint: Hint) {}
}

impl<K: Returns<Index = usize, Value = bool>> Restart for K {
    seal!();

    type Flag = bool;

    fn kernel(&self) -> Option<&dyn Erased> {
        Some(self)
    }

    #[inline]
    unsafe fn at(&self, index: usize, hint: Hint) -> bool {
        // SAFETY: The caller passes each covered index once, with a hint that fits the data.
        unsafe { self.call(index, hint) }
    }
}
