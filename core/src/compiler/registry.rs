//! Every `#[kernel] impl` of a trait in the program, by the names of its types.
//!
//! Generic code knows only that `T: Shape`, and a trait cannot be given items from outside. So each
//! such `impl` registers itself before `main`, and a [`Call`] is looked up when it is printed.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::LazyLock;

use super::{Call, Fallback, Function, Refusal};
use crate::data::{Scalar, Type};

/// One `impl` of a trait, for one choice of its generic arguments.
#[derive(Debug)]
pub struct Implementation {
    /// The trait's name, without a path.
    pub of_trait: &'static str,
    /// The name of the type.
    pub owner: &'static str,
    /// Its methods.
    pub entries: Vec<Entry>,
}

/// One method of an [`Implementation`].
#[derive(Debug)]
pub struct Entry {
    /// Its name.
    pub name: &'static str,
    /// The name of each parameter's type, where that tells it from another `impl`'s.
    pub parameters: Vec<Option<&'static str>>,
    /// Its code, unless it has generic parameters of its own.
    pub function: Option<fn() -> Function>,
}

/// The type that stands for an `impl` with some generic arguments, if they meet its bounds.
pub trait Listed {
    /// Describes the `impl`.
    fn list() -> Implementation;
}

/// Describes `T` if it is [`Listed`]. If not, `list` resolves through `Deref` to [`Unlisted`].
#[derive(Debug)]
pub struct Instance<T>(pub PhantomData<T>);

/// See [`Instance`].
#[derive(Debug)]
pub struct Unlisted;

impl<T: Listed> Instance<T> {
    /// Describes the `impl`.
    pub fn list(&self) -> Option<Implementation> {
        Some(T::list())
    }
}

impl Unlisted {
    /// There is no such `impl`.
    pub fn list(&self) -> Option<Implementation> {
        None
    }
}

impl<T> Deref for Instance<T> {
    type Target = Unlisted;

    fn deref(&self) -> &Unlisted {
        &Unlisted
    }
}

/// Lists the instances of one `impl`.
#[derive(Debug)]
pub struct Registered(pub fn() -> Vec<Option<Implementation>>);

inventory::collect!(Registered);

/// Declares some items, and registers those of the types after them that are [`Listed`].
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ({ $($item:item)* } $($instance:ty),*) => {
        $($item)*
        $crate::__private::submit! {
            $crate::__private::Registered(|| ::std::vec![$(
                $crate::__private::Instance::<$instance>(::core::marker::PhantomData).list()
            ),*])
        }
    };
}

static ALL: LazyLock<Vec<Implementation>> = LazyLock::new(|| {
    let lists = inventory::iter::<Registered>.into_iter();
    lists.flat_map(|list| list.0()).flatten().collect()
});

impl Call {
    /// The program's own code for this call, or `None` if it can only be a standard one.
    pub(crate) fn resolve(&self) -> Result<Option<fn() -> Function>, Refusal> {
        let referent = self
            .owner
            .trim_start_matches("&mut ")
            .trim_start_matches('&');
        let of_trait = match self.fallback {
            Fallback::Provided(name, _) => Some(name),
            _ => None,
        };
        let of_owner = || {
            ALL.iter().filter(move |each| {
                [self.owner, referent].contains(&each.owner)
                    && of_trait.is_none_or(|name| name == each.of_trait)
            })
        };
        if matches!(self.fallback, Fallback::Slice) {
            let mut entries = of_owner().flat_map(|each| &each.entries);
            return match entries.find(|entry| entry.name == self.method) {
                Some(_) => Err(self.refusal(
                    "a trait of yours and slices both have it; rename yours, or call it as in \
                     `<[f32; 3] as Trait>::name(..)`",
                )),
                None => Ok(None),
            };
        }
        let mut fitting = Vec::from_iter(of_owner().flat_map(|each| {
            let entries = each.entries.iter().filter(|entry| self.fits(entry));
            entries.map(|entry| (each.owner != self.owner, entry.function))
        }));
        fitting.sort_by_key(|&(is_referent, _)| is_referent);
        match (&*fitting, self.fallback) {
            ([(first, _), (second, _), ..], _) if first == second => {
                Err(self.refusal("several traits have it; give it another name in one of them"))
            }
            ([(_, Some(function)), ..], _) => Ok(Some(*function)),
            ([_, ..], _) => Err(self
                .refusal("it has generic parameters of its own; call it where the type is known")),
            ([], Fallback::Provided(_, function)) if of_owner().next().is_some() => {
                Ok(Some(function))
            }
            ([], Fallback::Provided(..)) => Err(self.unregistered()),
            ([], Fallback::Equality(ty, is_structural))
                if has_part_with_own_eq(ty) || !is_structural() =>
            {
                Err(self.refusal(
                    "it does not compare field by field; write `#[kernel]` above its `impl \
                     PartialEq`, and compare the parts that have one themselves",
                ))
            }
            ([], _) => Ok(None),
        }
    }

    fn fits(&self, entry: &Entry) -> bool {
        let mut types = entry.parameters.iter().zip(&self.arguments);
        entry.name == self.method
            && entry.parameters.len() == self.arguments.len()
            && types.all(|(wanted, &given)| wanted.is_none_or(|wanted| wanted == given))
    }

    pub(crate) fn unregistered(&self) -> Refusal {
        self.refusal(
            "no `impl` with `#[kernel]` for this very type has it; mark the `impl`, and if it is \
             generic, write one without parameters",
        )
    }

    fn refusal(&self, why: &'static str) -> Refusal {
        Refusal::Call {
            method: self.method,
            owner: self.owner,
            why,
        }
    }
}

/// Whether some type inside `ty` has the name of one with a `#[kernel] impl PartialEq`.
fn has_part_with_own_eq(ty: Type) -> bool {
    let has_own = |part: Type| {
        let owners = ALL.iter().filter(|each| each.of_trait == "PartialEq");
        let mut paths = owners.filter_map(|each| each.owner.split('<').next());
        matches!(part, Type::Struct { name, .. } if paths.any(|it| it.rsplit("::").next() == Some(name)))
            || has_part_with_own_eq(part)
    };
    match ty {
        Type::Scalar(_) => false,
        Type::Array(&item, _) => has_own(item),
        // The struct of a variant's fields is named for the variant, and is no type of Rust's.
        Type::Struct {
            fields: [(_, Type::Scalar(Scalar::Tag(_))), variants @ ..],
            ..
        } => variants.iter().any(|&(_, it)| has_part_with_own_eq(it)),
        Type::Struct { fields, .. } => fields.iter().any(|&(_, field)| has_own(field)),
    }
}
