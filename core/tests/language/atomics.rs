//! Each atomic operation on each type.

use granum::prelude::*;

use crate::both_sides::{on_both, view_of};

macro_rules! numbers {
    ($($ty:ident)*) => {$(
        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn $ty() {
            #[kernel]
            fn contend(i: usize, ticket: &mut $ty, cells: ViewRef<Atomic<$ty>, 1>) {
                let x = (i * 37 % 1000) as $ty;
                *ticket = cells[0].fetch_add(1 as $ty);
                cells[1].fetch_sub(2 as $ty);
                cells[2].fetch_min(x + 5 as $ty);
                cells[3].fetch_max(x);
                if cells[4].compare_exchange(3000 as $ty, 1 as $ty) == 3000 as $ty {
                    cells[5].store(cells[6].swap(8 as $ty) + cells[5].load());
                }
            }

            let (cells, tickets) = on_both(|backend| {
                let mut cells = view_of(backend, &[0, 3000, 77, 77, 3000, 1, 6].map(|x| x as $ty));
                let mut tickets = View::new_on(backend, "tickets", [1000]).unwrap();
                parallel_for("contend", 1000.on(backend), contend(&mut tickets, cells.view_mut().atomic())).unwrap();
                let mut tickets = Vec::from_iter(tickets.to_vec().unwrap().into_iter().map(|x| x as i16));
                tickets.sort();
                (cells.to_vec().unwrap(), tickets)
            });
            assert_eq!(cells, [1000, 1000, 5, 999, 1, 7, 8].map(|x| x as $ty));
            assert_eq!(tickets, Vec::from_iter(0..1000));
        }
    )*};
}

numbers!(u32 i32 u64 i64 usize f32 f64);

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn bitwise() {
    #[kernel]
    fn flip(i: usize, cells: ViewRef<Atomic<u32>, 1>) {
        cells[0].fetch_and(!(1 << i));
        cells[1].fetch_or(1 << i);
        cells[2].fetch_xor(3 << i);
    }

    let cells = on_both(|backend| {
        let mut cells = view_of(backend, &[0xfff, 0x100, 0]);
        parallel_for("flip", 8.on(backend), flip(cells.view_mut().atomic())).unwrap();
        cells.to_vec().unwrap()
    });
    assert_eq!(cells, [0xf00, 0x1ff, 0x101]);
}
