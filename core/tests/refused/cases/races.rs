#![allow(warnings)]

use granum::prelude::*;

fn captures_a_mutable_borrow(mut y: Vec<usize>) {
    parallel_for("race", 9, each_index(|i: usize| y[0] += i));
}

fn reads_what_it_zips_mutably(mut y: Vec<usize>) {
    parallel_for("race", 1..9, (&mut y).each(|i, out| *out = y[i - 1]));
}

fn zips_twice(mut y: Vec<usize>) {
    parallel_for("race", 9, (&mut y, &mut y).each(|_, (a, b)| *a = *b));
}

fn writes_to_a_whole_view(y: Vec<usize>) {
    parallel_for("race", 9, y.into_view().whole().each(|i: usize, mut y| y[0] = i));
}

#[kernel]
fn reads_scratch_in_the_phase_that_writes_it(team: Team, mut scratch: Scratch<u32>) {
    team.members().for_each(&mut scratch, |_, mine| *mine = scratch[0]);
}

#[kernel]
fn reads_the_private_value_of_another_index(team: Team) {
    let values = team.private(4, 0_u32);
    team.threads(4).for_each((), |_, ()| team.vector(4).for_each(&values, |_, _| ()));
}

fn main() {}
