//! The names that tables show: short, distinct ones for C++ kernels that go by their type's name,
//! and a label with its device where that tells two rows apart.

use std::collections::{HashMap, HashSet};

/// A name with template arguments is taken for a type's from this length.
const LONG: usize = 60;
/// Longer labels are left as they are.
const TOO_LONG: usize = 16 << 10;

/// How much of a name to keep, in the order in which it is tried: the depth of template
/// arguments, and whether lambdas keep their parameters. The last keeps everything.
const LEVELS: [(usize, bool); 7] = [
    (0, false),
    (1, false),
    (2, false),
    (0, true),
    (3, false),
    (2, true),
    (usize::MAX, true),
];

/// The wrappers that Kokkos puts around a functor, as their first argument, from the outside in.
const WRAPPERS: [&str; 5] = [
    "ParallelFor<",
    "ParallelReduce<",
    "ParallelScan<",
    "CombinedFunctorReducer<",
    "CombinedReductionFunctorWrapper<",
];

/// The name to show for each label.
#[derive(Debug, Default)]
pub struct Names {
    /// For the labels that are C++ types' names.
    short: HashMap<String, String>,
    on_several_devices: HashSet<String>,
}

impl Names {
    /// Gives each label the shortest name that no other has.
    pub fn new<'a>(labels: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut types, mut seen, mut taken) = (Vec::new(), HashSet::new(), HashSet::new());
        for label in labels.into_iter().filter(|&label| seen.insert(label)) {
            match type_name(label) {
                Some(full) => types.push((label, full)),
                None => _ = taken.insert(label.to_owned()),
            }
        }
        let mut names = Self::default();
        for (depth, parameters) in LEVELS {
            // A function that many kernels share is told by its arguments, which name the functor.
            let least = |full: &str| usize::from(full.starts_with("void "));
            let short = (types.iter()).map(|(_, it)| abridge(it, depth.max(least(it)), parameters));
            let short: Vec<String> = short.collect();
            let mut uses = HashMap::<&str, usize>::new();
            for name in &short {
                *uses.entry(name).or_default() += 1;
            }
            for ((label, _), name) in types.iter().zip(&short) {
                let is_free = uses[&**name] == 1 && !name.is_empty() && !taken.contains(name);
                if is_free && !names.short.contains_key(*label) {
                    taken.insert(name.clone());
                    names.short.insert((*label).to_owned(), name.clone());
                }
            }
        }
        names
    }

    /// As [`new`](Self::new), for rows that each have a label and a device.
    pub fn of_rows<'a>(rows: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Self {
        let mut names = Self::new(rows.clone().map(|(label, _)| label));
        let mut devices = HashMap::new();
        for (label, device) in rows.filter(|(_, device)| !device.is_empty()) {
            if *devices.entry(label).or_insert(device) != device {
                names.on_several_devices.insert(label.to_owned());
            }
        }
        names
    }

    /// The name of a label.
    pub fn of<'a>(&'a self, label: &'a str) -> &'a str {
        self.short.get(label).map_or(label, String::as_str)
    }

    /// The name of a label's row for one device.
    pub fn on(&self, label: &str, device: &str) -> String {
        if self.on_several_devices.contains(label) && !device.is_empty() {
            format!("{} ({device})", self.of(label))
        } else {
            self.of(label).to_owned()
        }
    }
}

/// The readable name of the functor, if `label` is one that Kokkos made from a type.
fn type_name(label: &str) -> Option<String> {
    if label.len() > TOO_LONG {
        return None;
    }
    // Kokkos appends `/` and the policy's work tag.
    let demangled: Option<Vec<String>> = label.split('/').map(demangle).collect();
    let is_readable_type = label.contains("<lambda(")
        || label.contains("(lambda at ")
        || (label.len() > LONG && label.contains('<') && label.contains("::"));
    let name = match demangled {
        Some(parts) => parts.join("/"),
        None if is_readable_type => label.to_owned(),
        None => return None,
    };
    let name = launched(&name).map_or_else(|| name.clone(), str::to_owned);
    let name = WRAPPERS.into_iter().fold(name, unwrap_functor);
    Some(nvcc_lambda(&name).unwrap_or_else(|| spell_lambdas(&name)))
}

/// Demangles what `typeid` gives for a class, or a function's symbol, and nothing else: `f` is a
/// label, not `float`.
fn demangle(text: &str) -> Option<String> {
    let is_class = text.starts_with(|first: char| matches!(first, 'N' | 'Z' | '1'..='9'));
    let text = Some(text).filter(|text| (is_class || text.starts_with("_Z")) && text.len() > 4)?;
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let symbol = cpp_demangle::Symbol::new(text).ok()?;
    // An empty parameter pack leaves its comma behind.
    Some(
        symbol
            .demangle_with_options(&options)
            .ok()?
            .replace(", >", ">"),
    )
}

/// What one of Kokkos's device entry points runs: the first argument of the function's template.
fn launched(name: &str) -> Option<&str> {
    let (function, arguments) = name.split_once('<')?;
    let is_entry = function.contains("Kokkos::") && function.contains("_parallel_launch_");
    let ends = [',', '>'].map(|end| find_outside_brackets(arguments, end));
    let end = ends.into_iter().flatten().min().filter(|_| is_entry)?;
    Some(arguments[..end].trim())
}

/// Takes the user's functor out of `wrapper`, if it is in one.
fn unwrap_functor(name: String, wrapper: &str) -> String {
    let bare = name.trim_start_matches("Kokkos::Impl::");
    let unwrapped = bare.strip_prefix(wrapper).and_then(|inside| {
        let functor = &inside[..find_outside_brackets(inside, ',')?];
        let tag = &inside[find_outside_brackets(inside, '>')? + 1..];
        Some(format!("{functor}{tag}"))
    });
    unwrapped.unwrap_or(name)
}

/// Names one of nvcc's device lambdas by the function and the number in its tag, which reads
/// `__nv_dl_tag<TYPE, &FUNCTION, NUMBER>`.
fn nvcc_lambda(name: &str) -> Option<String> {
    let (_, tag) = name.strip_prefix("__nv_")?.split_once("__nv_dl_tag<")?;
    let tag = &tag[..find_outside_brackets(tag, '>')?];
    let (function, number) = tag[find_outside_brackets(tag, ',')? + 1..].rsplit_once(',')?;
    let function = function.trim().trim_start_matches('&');
    let bracketed = function
        .strip_prefix('(')
        .and_then(|it| it.strip_suffix(')'));
    let number = number.trim_matches(|c: char| !c.is_ascii_digit());
    Some(format!(
        "{}::lambda#{number}",
        bracketed.unwrap_or(function)
    ))
}

fn find_outside_brackets(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0_usize;
    text.find(|c: char| {
        let found = c == wanted && depth == 0;
        match c {
            '<' | '(' | '{' => depth += 1,
            '>' | ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        found
    })
}

/// Rewrites `{lambda(int)#2}`, GCC's `<lambda(int)>` and Clang's `(lambda at src/a.cpp:1:2)`
/// without their outer brackets, so that abridging keeps what tells them apart.
fn spell_lambdas(name: &str) -> String {
    let mut name = name.replace("(anonymous namespace)::", "");
    for (opening, close) in [("{lambda(", '}'), ("<lambda(", '>'), ("(lambda at ", ')')] {
        let starts: Vec<usize> = name.match_indices(opening).map(|(at, _)| at).collect();
        for start in starts.into_iter().rev() {
            if let Some(length) = find_outside_brackets(&name[start + 1..], close) {
                let inside = &name[start + 1..][..length];
                let spelt = match inside.rsplit_once('/') {
                    Some((_, file)) if close == ')' => format!("lambda at {file}"),
                    _ => inside.to_owned(),
                };
                name.replace_range(start..start + length + 2, &spelt);
            }
        }
    }
    name
}

/// Drops template arguments deeper than `keep`, and the parameters of functions, though perhaps
/// not those of lambdas.
fn abridge(name: &str, keep: usize, lambda_parameters: bool) -> String {
    if keep == usize::MAX {
        return name.to_owned();
    }
    let (mut angles, mut rounds, mut shows_parameters) = (0_usize, 0_usize, false);
    let mut short = String::new();
    for c in name.chars() {
        if c == '(' && rounds == 0 {
            shows_parameters = lambda_parameters && short.ends_with("lambda");
        }
        angles += usize::from(c == '<');
        rounds += usize::from(c == '(');
        if angles <= keep && (shows_parameters || rounds == 0) {
            short.push(c);
        }
        angles = angles.saturating_sub(usize::from(c == '>'));
        rounds = rounds.saturating_sub(usize::from(c == ')'));
    }
    short.replace(" >", ">").replace("Kokkos::", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(cases: &[(&str, &str)]) {
        let names = Names::new(cases.iter().map(|&(label, _)| label));
        for (label, expected) in cases {
            assert_eq!(names.of(label), *expected);
        }
    }

    #[test]
    fn mangled_lambdas_stay_distinct() {
        check(&[
            ("Z4mainEUliE_", "main::lambda#1"),
            ("Z4mainEUliE0_", "main::lambda#2"),
            (
                "ZN3app5solveIN6Kokkos4ViewIPdJEEEEEvT_iEUliE_",
                "app::solve<View<double*>>::lambda#1",
            ),
            (
                "ZN3app5solveIN6Kokkos4ViewIPfJEEEEEvT_iEUliE_",
                "app::solve<View<float*>>::lambda#1",
            ),
            (
                "ZN3app5solveIN6Kokkos4ViewIPdJEEEEEvT_iEUliRdE1_",
                "app::solve::lambda#3",
            ),
            ("N3app6SmoothIN6Kokkos4ViewIPdJEEELi3EEE", "app::Smooth"),
            (
                "N3app6SmoothIN6Kokkos4ViewIPdJEEELi3EEE/4TagA",
                "app::Smooth/TagA",
            ),
        ]);
    }

    #[test]
    fn readable_type_names_are_shortened() {
        let reduction = "CombinedFunctorReducer<app::dot<Kokkos::View<double*> >(Kokkos::View<\
            double*>, int)::<lambda(int, double&)>, FunctorAnalysis<FunctorPatternInterface::\
            REDUCE, Kokkos::RangePolicy<Kokkos::OpenMP>, double>::Reducer, void>";
        check(&[
            (reduction, "app::dot::lambda"),
            ("main(int, char**)::<lambda(int)>", "main::lambda(int)"),
            ("main(int, char**)::<lambda(long)>", "main::lambda(long)"),
            (
                "(lambda at /src/app/solve.cpp:12:5)",
                "lambda at solve.cpp:12:5",
            ),
        ]);
    }

    #[test]
    fn wrappers_do_not_hide_the_function() {
        let device = |function: &str| {
            format!(
                "__nv_hdl_wrapper_t<false, true, false, __nv_dl_tag<double (Stream<double>::*)(), \
                 &Stream<double>::{function}, 1>, void (long), Kokkos::View<double*> >"
            )
        };
        let reduction = format!("CombinedFunctorReducer<{}, Reducer, void>", device("dot"));
        let several = "Kokkos::Impl::CombinedFunctorReducer<Kokkos::Impl::\
            CombinedReductionFunctorWrapper<app::Bounds<float>, Kokkos::HostSpace>, Reducer, void>";
        check(&[
            (&device("triad"), "Stream::triad::lambda#1"),
            (&reduction, "Stream::dot::lambda#1"),
            (several, "app::Bounds"),
        ]);
    }

    #[test]
    fn a_device_function_keeps_what_it_runs() {
        let kokkos = "void Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::\
            ParallelFor<md::Pair<Kokkos::Cuda, 1>, Kokkos::RangePolicy<Kokkos::Cuda> > >(int)";
        let shared = "void ops::elementwise<4, ops::Add<float>, ops::Array<char*, 3> >(int, char*)";
        check(&[
            (kokkos, "md::Pair"),
            (shared, "void ops::elementwise<4, ops::Add, ops::Array>"),
            ("_Z10dot_kernelIdEvPKT_S2_PS0_i", "dot_kernel"),
        ]);
    }

    #[test]
    fn only_a_label_on_several_devices_shows_them() {
        let rows = [("a", "cpu"), ("a", "gpu"), ("a", ""), ("b", "gpu")];
        let names = Names::of_rows(rows.into_iter());
        let shown = rows.map(|(label, device)| names.on(label, device));
        assert_eq!(shown, ["a (cpu)", "a (gpu)", "a", "b"]);
    }

    #[test]
    fn labels_that_people_chose_are_kept() {
        let labels = [
            "f",
            "2dx",
            "Norm",
            "Zero",
            "3d/fft",
            "heat::step",
            "axpy<f32>",
            "a < b",
            "",
        ];
        check(&labels.map(|label| (label, label)));
    }

    #[test]
    fn a_name_never_takes_another_kernels_label() {
        check(&[("4Fill", "4Fill"), ("Fill", "Fill")]);
    }
}
