//! Checks of the printed WGSL, for properties that results on one driver could not show.

use super::{Part, Target, TeamShape, Wgsl, pack, translate};
use crate::kernel::Erased;
use crate::prelude::*;

fn print(kernel: impl Erased) -> Wgsl {
    let (shader, arguments) = (kernel.origin().shader.unwrap(), kernel.arguments());
    let target = Target {
        i64: true,
        subgroup: Some(32),
        team: Some(TeamShape {
            size: 4,
            vector_length: 8,
            lanes: 8,
        }),
        ..Target::default()
    };
    let inputs = pack([Part::Kernel(shader, &arguments)]).unwrap();
    translate(&["body"], &inputs.key, target).unwrap()
}

fn view<T: Value>() -> View<T, 1> {
    View::new_on(Backend::Serial, "", [8]).unwrap()
}

#[kernel]
fn triad(_: usize, a: &mut f32, b: &f32, c: &f32, scale: f32) {
    *a = *b + scale * *c;
}

#[kernel]
fn three_terms(_: usize, a: &f32, b: f32) -> f32 {
    *a + b + *a
}

#[kernel(fast_math)]
fn three_fast_terms(_: usize, a: &f32, b: f32) -> f32 {
    *a + b + *a
}

#[test]
fn a_float_is_hidden_only_where_one_operation_feeds_another() {
    let hidden = |wgsl: Wgsl| wgsl.items.matches("params.zero").count();
    assert_eq!(hidden(print(triad(&mut view(), &view(), &view(), 3.0))), 0);
    assert_eq!(hidden(print(three_terms(&view(), 1.0))), 1);
    assert_eq!(hidden(print(three_fast_terms(&view(), 1.0))), 0);
}

#[kernel]
fn row_sums(team: Team, sums: RowMut<u64>) {
    team.threads(2).for_each(sums, |_, sum| {
        *sum += team.vector(8).reduce(Sum, (), |k, ()| k as u64);
    });
}

#[kernel]
fn writes_then_reads(team: Team, mut x: RowMut<u32>) {
    team.threads(1)
        .for_each(x.view_mut().chunks(8), |_, mut x| {
            team.vector(8).for_each(&mut x, |k, x| *x = k as u32);
            assert!(x[7] == 7);
        });
}

#[kernel]
fn writes_in_turns(team: Team, mut x: RowMut<u32>) {
    team.threads(1)
        .for_each(x.view_mut().chunks(8), |_, mut x| {
            for start in 0..2 {
                team.vector(4)
                    .for_each(x.view_mut().slice(0, start..8), |k, x| *x = k as u32);
            }
        });
}

#[test]
fn lanes_share_a_buffer_only_after_a_write_to_it() {
    assert!(!print(row_sums(view().view_mut().chunks(2))).lanes_share_buffers);
    assert!(print(writes_then_reads(view().view_mut().chunks(8))).lanes_share_buffers);
    assert!(print(writes_in_turns(view().view_mut().chunks(8))).lanes_share_buffers);
}

#[test]
fn wide_integers_are_shuffled_in_halves() {
    let items = print(row_sums(view().view_mut().chunks(2))).items;
    let shuffles = Vec::from_iter(
        items
            .lines()
            .filter(|line| line.contains("subgroupShuffle")),
    );
    assert_eq!(shuffles.len(), 8_usize.ilog2() as usize);
    assert!(
        shuffles.iter().all(|line| line.contains("Xor(vec2(u32(")),
        "{shuffles:?}"
    );
}
