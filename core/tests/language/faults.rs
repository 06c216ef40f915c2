//! What panics on the CPU is an error on the GPU, and what a GPU cannot do is refused by name.

use std::panic::{AssertUnwindSafe, catch_unwind};

use granum::prelude::*;

use crate::both_sides::{gpu, on_both, plain_gpu, view_of};

/// The message that `scenario` ends in, and what it left in the last two of four cells, which are
/// not its to write.
fn error_of(
    scenario: impl FnOnce(Backend, &mut View<u32, 1>) -> granum::Result<()>,
) -> (String, granum::Result<Vec<u32>>) {
    let backend = plain_gpu();
    let mut cells = view_of(backend, &[0; 4]);
    let error = scenario(backend, &mut cells)
        .and_then(|()| fence(backend))
        .unwrap_err();
    assert_eq!(error.label(), Some("doomed"), "{error}");
    (error.to_string(), cells.view().slice(0, 2..4).to_vec())
}

fn fence(backend: Backend) -> granum::Result<()> {
    match backend {
        Backend::Gpu(gpu) => gpu.fence(),
        _ => Ok(()),
    }
}

/// A test that a body fails on the GPU with this message. It owns the first two of four cells.
macro_rules! fails {
    ($($name:ident: $message:literal, $panics_on_cpu:literal, |$row:ident, $two:ident| $body:expr;)*) => {$(
        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn $name() {
            #[kernel]
            fn doomed(_: usize, mut $row: RowMut<u32>, $two: usize) {
                $body;
            }

            let run = |backend, cells: &mut View<u32, 1>| parallel_for("", 1.on(backend), doomed(cells.view_mut().chunks(2), 2));
            let (error, cells) = error_of(run);
            assert!(error.contains($message), "{error}");
            assert_eq!(cells.unwrap(), [0, 0], "a write went astray");
            let on_cpu = catch_unwind(AssertUnwindSafe(|| run(Backend::Serial, &mut view_of(Backend::Serial, &[0; 4]))));
            assert_eq!(on_cpu.is_err(), $panics_on_cpu);
        }
    )*};
}

fails! {
    a_read_past_the_end: "index 2 was out of range for axis 0 of view \"values\", whose extent is 2", true, |row, two| row[0] = row[two];
    a_write_past_the_end: "out of range", true, |row, two| row[two] = 1;
    an_index_that_wraps_into_range: "out of range", true, |row, two| row[(two as i32 - 3) as usize ^ 0xffff_fffe] = 1;
    an_index_below_zero: "out of range", true, |row, two| row[two - 3] = 1;
    an_atomic_past_the_end: "out of range", true, |row, two| row.view_mut().atomic()[two].fetch_add(1);
    an_array_index: "index 2 was out of range for an array, whose length is 2", true, |row, two| row[0] = [1, 2][two];
    a_slice_to_the_greatest: "out of range", true, |row, two| row[0] = row.view().slice(0, 0..=two.wrapping_sub(3)).len() as u32;
    a_slice_past_the_end: "out of range", true, |row, two| row.view_mut().slice(0, 1..two + 1)[1] = 1;
    a_division_by_zero: "divided by zero", true, |row, two| row[0] = two as u32 / row[1];
    a_remainder_that_overflows: "overflowed", true, |row, two| row[0] = (i32::MIN % (1 - two as i32)) as u32;
    an_assertion: "assertion failed", true, |row, two| { row[0] = 1; assert!(two == 3, "two is {two}") };

    a_sum_past_32_bits: "32 bits", false, |row, two| row[0] = ((0xffff_fffe + two) / 8) as u32;
    a_product_past_32_bits: "32 bits", false, |row, two| row[0] = (0x8000_0000 * two / 8) as u32;
    a_shift_past_32_bits: "32 bits", false, |row, two| row[0] = (two << 31 >> 8) as u32;
    a_float_past_32_bits: "32 bits", false, |row, two| row[0] = ((two as f32 * 4e9) as usize / 8) as u32;
    a_float_below_32_bits: "32 bits", false, |row, two| row[0] = ((two as f32 * -4e9) as isize / 8) as u32;
    an_unsigned_past_31_bits: "32 bits", false, |row, two| row[0] = ((two as u32 * 0x6000_0000) as isize / 8) as u32;
    an_index_past_31_bits: "32 bits", false, |row, two| row[0] = ((two * 0x6000_0000) as isize / 8) as u32;
    a_constant_past_32_bits: "8589934592 does not fit", false, |row, two| row[0] = (0x2_0000_0000 / two / 8) as u32;

    a_double_power_without_its_bits: "no `u64`", false, |row, two| row[0] = 1.5_f64.powf(two as f64) as u32;
    a_type_that_the_device_lacks: "no `u64`", false, |row, two| row[0] = (two as u64 * 3) as u32;
    an_unwrapped_none: "assertion failed", true, |row, two| row[0] = two.checked_sub(3).expect("it is three") as u32;
    a_panic_in_a_loop: "assertion failed", true, |row, two| loop { row[0] += 1; if row[0] > 1 { unreachable!("{two}") } };
    unequal_values: "assertion failed", true, |row, two| { row[0] = 0; assert_eq!([row[0], 2], [1, two as u32]) };
    an_array_slice_past_the_end: "out of range", true, |row, two| row[0] = [1, 2][1..two + 1].iter().sum();
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_phase_checks_that_its_data_contains_its_range() {
    #[kernel]
    fn doomed(team: Team, row: RowMut<u32>) {
        team.threads(3).for_each(row, |_, cell| *cell = 1);
    }

    let (error, cells) = error_of(|backend, cells| {
        parallel_for(
            "",
            Teams::new(1).on(backend),
            doomed(cells.view_mut().chunks(2)),
        )
    });
    assert!(error.contains("out of range"), "{error}");
    assert_eq!(cells.unwrap(), [0, 0]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_phase_near_32_bits_is_not_cut_short() {
    #[kernel]
    fn doomed(team: Team, start: usize) -> u32 {
        team.threads(start..start + 9).reduce(Sum, (), |_, ()| 1)
    }

    let run = |backend, start| parallel_reduce("", Teams::new(1).on(backend), Sum, doomed(start));
    assert_eq!(on_both(|backend| run(backend, 0xffff_0000 - 9).unwrap()), 9);
    let (error, _) = error_of(|backend, _| run(backend, 0xffff_0000 - 8).map(drop));
    assert!(error.contains("32 bits"), "{error}");
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_wide_number_becomes_an_index_only_if_it_fits() {
    #[kernel]
    fn narrow(_: usize, wide: (u64, i64, u64), none: usize) -> i32 {
        let signed = wide.0 as isize / 2 + none as isize;
        signed as i32 + (wide.1 as usize).min(5) as i32 + (wide.2 as usize >> 30) as i32
    }

    let run = |backend, wide| parallel_reduce("", 1.on(backend), Sum, narrow(wide, usize::MAX));
    let fitting = (-8_i64 as u64, -1, 3 << 30);
    assert_eq!(on_both(|backend| run(backend, fitting).unwrap()), 3);
    assert_eq!(on_both(|backend| run(backend, (0, 1 << 32, 0)).unwrap()), 4);
    for wide in [(1 << 31, 0, 0), (0, 0, 1 << 32)] {
        let error = run(gpu(), wide).unwrap_err();
        assert!(error.to_string().contains("32 bits"), "{error}");
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_total_past_32_bits_is_an_error() {
    #[kernel]
    fn doomed(i: usize) -> usize {
        i
    }

    let (error, _) =
        error_of(|backend, _| parallel_reduce("", 100_000.on(backend), Sum, doomed()).map(drop));
    assert!(error.contains("32 bits"), "{error}");
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_long_loop_is_finished_or_reported() {
    #[kernel]
    fn count(_: usize, cell: &mut u32, turns: u32) {
        for turn in 0..turns {
            *cell ^= turn;
        }
    }

    let backend = plain_gpu();
    let mut cell = view_of(backend, &[0]);
    parallel_for("", 1.on(backend), count(&mut cell, 200_001)).unwrap();
    match cell.to_vec() {
        Ok(cell) => assert_eq!(cell, [200_000]),
        Err(error) => assert!(error.to_string().contains("ended a loop early"), "{error}"),
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_double_sum_keeps_all_its_digits() {
    #[kernel]
    fn nearly_one(i: usize) -> f64 {
        1.0 + i as f64 / 1_073_741_824.0
    }

    let sum = on_both(|backend| parallel_reduce("", 4096.on(backend), Sum, nearly_one()).unwrap());
    assert_eq!(sum, 4096.0 + 4095.0 / 524_288.0);
}
