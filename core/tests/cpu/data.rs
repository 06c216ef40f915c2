//! Borrowed data is used where it lies, and mistakes with it are named.

use granum::prelude::*;

use crate::panic_of;

#[test]
fn a_vec_of_any_type_is_not_copied() {
    let mut words = vec![String::new(); 1000];
    let first = words.as_ptr().addr();
    parallel_for(
        "words",
        1000,
        (&mut words).each(|i, word| {
            assert_eq!(
                std::ptr::from_ref(word).addr(),
                first + i * size_of::<String>()
            );
            *word = i.to_string();
        }),
    );
    assert_eq!(words[999], "999");
}

#[test]
fn a_line_iterates_from_both_ends_along_its_stride() {
    let mut data: Vec<_> = (0..10).collect();
    let mut line = (&mut data).into_view().step_by(0, 2).reversed(0);
    assert!(line.iter().eq(&[8, 6, 4, 2, 0]));

    let mut each = line.iter_mut();
    let (second, last) = (each.nth(1).unwrap(), each.next_back().unwrap());
    assert_eq!(each.len(), 2);
    each.for_each(|x| *x = -*x);
    std::mem::swap(second, last);
    assert_eq!(line.slice(0, 5..).into_iter().next(), None);
    assert_eq!(data, [6, 1, -2, 3, -4, 5, 0, 7, 8, 9]);
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarray_in_any_layout() {
    use ndarray::{Array2, ShapeBuilder, s};

    let from = Array2::from_shape_fn((40, 30).f(), |(i, j)| 100 * i + j);
    let (upside_down, mut to) = (from.slice(s![..;-2, ..]), Array2::zeros((20, 30)));
    parallel_for(
        "copy",
        [20, 30],
        (&mut to, upside_down).each(|_, (to, from)| *to = *from),
    );
    assert_eq!(to, upside_down);
    let columns = MdRange::new([0, 0], [40, 30]).column_major();
    assert_eq!(
        parallel_reduce("sum", columns, Sum, (&from).each(|_, x| *x)),
        from.sum()
    );
    parallel_for("clear", 30, to.row_mut(3).each(|_, x| *x = 0));
    assert_eq!(to.row(3).sum(), 0);
}

#[test]
fn a_closures_mismatch_is_a_panic_with_the_label_and_both_shapes() {
    let message = panic_of(|| parallel_for("short", 5, [1, 2, 3].each(|_, _| ())));
    assert!(
        message.starts_with(
            "\"short\": borrowed data zips as shape [3], but the range needs shape [5]"
        )
    );
}

#[test]
fn a_closure_with_no_label_is_named_by_its_call_site() {
    let (events, line) = (
        granum::record(|| parallel_for("", 0, each_index(|_: usize| ()))),
        line!(),
    );
    let begin = events[0].to_string();
    let found = (line - 3..=line).any(|line| begin.contains(&format!("{}:{line}:", file!())));
    assert!(found, "{begin}");
}

#[test]
fn an_index_out_of_range_names_the_view_and_the_axis() {
    let grid = View::<u8, 2>::new_on(Backend::Cpu, "grid", [3, 4]).unwrap();
    let read = grid.view().whole().each(|i: usize, grid| _ = grid[[0, i]]);
    let message = panic_of(|| parallel_for("read", 5, read));
    assert_eq!(
        message,
        "index 4 is out of range for axis 1 of view \"grid\", whose extent is 4"
    );
}

#[test]
fn a_phase_checks_its_data() {
    let kernel = each_index(|team: Team| team.threads(4).for_each(&[1, 2, 3], |_, _| ()));
    let message = panic_of(|| parallel_for("team", Teams::new(1), kernel));
    assert!(
        message.contains("shape [3]") && message.contains("shape [4]"),
        "{message}"
    );
}

#[test]
fn sizes_past_what_memory_or_a_count_can_hold_are_refused() {
    for shape in [[usize::MAX, 2], [1 << 30, 1 << 28]] {
        let error = View::<f64, 2>::new_on(Backend::Cpu, "huge", shape).unwrap_err();
        assert_eq!(error.label(), Some("huge"));
    }
    let endless = || parallel_for("endless", [usize::MAX; 2], each_index(|_: [usize; 2]| ()));
    assert!(panic_of(endless).contains("more indices than a usize can count"));
    let empty = View::<f64, 3>::new_on(Backend::Cpu, "empty", [usize::MAX, usize::MAX, 0]).unwrap();
    assert!(empty.to_vec().unwrap().is_empty());
}

#[test]
fn a_range_may_end_at_the_greatest_index() {
    let from_the_end = each_index(|i: usize| usize::MAX - i);
    assert_eq!(
        parallel_reduce("end", usize::MAX - 1000..usize::MAX, Sum, from_the_end),
        500_500
    );
    let corner = MdRange::new([usize::MAX - 30; 2], [usize::MAX; 2]).tile([7, usize::MAX]);
    assert_eq!(
        parallel_reduce("corner", corner, Sum, each_index(|_: [usize; 2]| 1)),
        900
    );
}

#[test]
fn a_chunk_of_zero_is_refused() {
    let message = panic_of(|| parallel_for("zero", 5.chunk(0), each_index(|_: usize| ())));
    assert!(
        message.starts_with("\"zero\": the chunk size is 0"),
        "{message}"
    );
}
