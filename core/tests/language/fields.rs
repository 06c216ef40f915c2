//! Structs of views, and kernels with many arguments.

use granum::Number;
use granum::prelude::*;

use crate::both_sides::{on_both, view_of};

#[derive(Clone, Copy, Views)]
struct Inputs<'a, T: Number> {
    left: ViewRef<'a, T, 1>,
    right: ViewRef<'a, T, 1>,
    scale: T,
}

#[kernel]
impl<T: Number> Inputs<'_, T> {
    fn at(&self, i: usize) -> T {
        self.left[i] + self.scale * self.right[i]
    }
}

#[derive(Views)]
struct Outputs<'a> {
    sum: &'a mut u32,
    pair: RowMut<'a, u32>,
    calls: ViewRef<'a, Atomic<u32>, 1>,
    inputs: Inputs<'a, u32>,
}

#[kernel(helper)]
fn write(i: usize, to: &mut Outputs<'_>) {
    *to.sum = to.inputs.at(i);
    to.calls[0].fetch_add(1);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_struct_holds_every_kind_of_parameter() {
    #[kernel]
    fn combine(i: usize, mut outputs: Outputs<'_>, mut other: Inputs<u32>) {
        write(i, &mut outputs);
        other.scale += 1;
        let Outputs { mut pair, sum, .. } = outputs;
        (pair[0], pair[1]) = (other.at(i), *sum + 1);
    }

    let results = on_both(|backend| {
        let (left, right) = (view_of(backend, &[1, 2]), view_of(backend, &[10, 20]));
        let [mut sums, mut pairs, mut calls] = [2, 4, 1].map(|len| view_of(backend, &vec![0; len]));
        let inputs = Inputs {
            left: left.view(),
            right: right.view(),
            scale: 2,
        };
        let outputs = Outputs::zip(
            &mut sums,
            pairs.view_mut().chunks(2),
            calls.view_mut().atomic(),
            inputs,
        );
        parallel_for("", 2, combine(outputs, inputs)).unwrap();
        [sums, pairs, calls].map(|view| view.to_vec().unwrap())
    });
    assert_eq!(results, [&[21, 42][..], &[31, 22, 62, 43], &[2]]);
}

macro_rules! many {
    ($($name:ident)*) => {
        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn a_kernel_takes_any_number_of_arguments() {
            #[kernel]
            fn digits(_: usize, $($name: &u32),*) -> u64 {
                [$(*$name),*].iter().fold(0, |number, &digit| 2 * number + u64::from(digit))
            }

            const NUMBER: u64 = 0x2_5a5a_c3c7;
            let number = on_both(|backend| {
                let bits = View::from_fn_on(backend, "", [35], |[k]| (NUMBER >> (34 - k)) as u32 & 1).unwrap();
                let mut each = (0..35).map(|k| bits.view().slice(0, k..));
                $(let $name = each.next().unwrap();)*
                parallel_reduce("", 1, Sum, digits($($name),*)).unwrap()
            });
            assert_eq!(number, NUMBER);
        }
    };
}

many!(a b c d e f g h i j k l m n o p q r s t u v w x y z aa ab ac ad ae af ag ah ai);
