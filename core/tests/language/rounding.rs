//! Algorithms that depend on how each float operation rounds.

macro_rules! floats {
    ($($ty:ident $large:literal)*) => {$(mod $ty {
        use granum::prelude::*;

        use crate::both_sides::{gpu, on_both, plain_gpu, view_of};

        /// So large that adding 1 changes nothing.
        const LARGE: $ty = $large;

        #[kernel]
        fn kahan(_: usize, x: ViewRef<$ty, 1>) -> $ty {
            let (mut sum, mut lost) = (0.0, 0.0);
            for term in x {
                let y = *term - lost;
                let t = sum + y;
                lost = (t - sum) - y;
                sum = t;
            }
            sum
        }

        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn a_compensated_sum_keeps_its_small_terms() {
            let terms = Vec::from_iter([LARGE].into_iter().chain([1.0; 2000]));
            for backend in [Backend::Serial, gpu(), plain_gpu()] {
                let sum = parallel_reduce("", 1, Sum, kahan(&view_of(backend, &terms)));
                assert_eq!(sum.unwrap(), LARGE + 2000.0);
            }
        }

        struct TwoSum;

        #[kernel]
        impl Reducer<[$ty; 2]> for TwoSum {
            fn identity(&self) -> [$ty; 2] {
                [0.0; 2]
            }

            fn join(&self, a: [$ty; 2], b: [$ty; 2]) -> [$ty; 2] {
                let sum = a[0] + b[0];
                let part = sum - a[0];
                [sum, a[1] + b[1] + ((a[0] - (sum - part)) + (b[0] - part))]
            }
        }

        #[kernel]
        fn exact(_: usize, x: &$ty) -> [$ty; 2] {
            [*x, 0.0]
        }

        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn a_reducer_keeps_what_its_sums_lose() {
            let total = on_both(|backend| {
                let x = view_of(backend, &[LARGE, 1.0, -LARGE].repeat(5000));
                let [high, low] = parallel_reduce("", x.len(), TwoSum, exact(&x)).unwrap();
                high + low
            });
            assert_eq!(total, 5000.0);
        }

        #[derive(Clone, Copy, Value)]
        struct Held($ty);

        #[kernel(helper)]
        fn plus(a: $ty, b: $ty) -> $ty {
            a + b
        }

        /// Each is 0 or false in floats, and 1 or true in real numbers.
        #[kernel]
        fn absorbed(_: usize, cell: &mut $ty, large: $ty, one: $ty) -> ([$ty; 7], [bool; 2]) {
            *cell = large + one;
            let (held, mut changed) = (Held(large + one), large);
            changed += one;
            let differences = [
                *cell - large,
                held.0 - large,
                changed - large,
                plus(large, one) - large,
                large - (large - one),
                -(large + one) + large,
                (one + LARGE) - LARGE,
            ];
            (differences, [large + one > large, one + large != large])
        }

        #[kernel]
        fn keep(_: usize, to: &mut ([$ty; 7], [bool; 2]), #[result] all: ([$ty; 7], [bool; 2])) {
            *to = all;
        }

        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn a_sum_is_rounded_wherever_it_passes() {
            let found = on_both(|backend| {
                let (mut cell, mut all) = (view_of(backend, &[0.0]), view_of(backend, &[Value::ZERO]));
                let kernel = absorbed(&mut cell, LARGE, 1.0).then(keep(&mut all));
                parallel_reduce("", 1, ([Sum; 7], [granum::Any; 2]), kernel).unwrap();
                all.to_vec().unwrap()
            });
            assert_eq!(found, [([0.0; 7], [false; 2])]);
        }

        #[kernel(fast_math)]
        fn loose(_: usize, x: &$ty) -> [$ty; 2] {
            [*x * 2.0 + *x * 3.0, rounded_away(*x)]
        }

        #[kernel(helper)]
        fn rounded_away(x: $ty) -> $ty {
            (x + LARGE) - LARGE
        }

        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn fast_maths_does_not_reach_into_a_helper() {
            let run = |backend| parallel_reduce("", 1, [Sum; 2], loose(&view_of(backend, &[1.0])));
            assert_eq!(on_both(|backend| run(backend).unwrap()), [5.0, 0.0]);
        }
    })*};
}

floats!(f32 1e8 f64 3.2e16);
