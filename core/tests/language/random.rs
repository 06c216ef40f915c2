//! Philox gives its published numbers, and the same ones everywhere.

use granum::Philox;
use granum::prelude::*;

use crate::both_sides::{gpu, plain_gpu};

/// The known answers that its authors give with Random123: a counter, a key and the block.
const KNOWN: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    (
        [0; 4],
        [0; 2],
        [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8],
    ),
    (
        [!0; 4],
        [!0; 2],
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd],
    ),
    (
        [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344],
        [0xa409_3822, 0x299f_31d0],
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    ),
];

#[test]
fn blocks_are_the_published_ones() {
    for (counter, key, block) in KNOWN {
        assert_eq!(Philox::block(counter, key), block);
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn every_back_end_draws_the_blocks_of_its_stream() {
    #[kernel]
    fn draw(i: usize, out: &mut ([u32; 5], f32, f64), random: Philox) {
        let mut random = random.stream(i);
        *out = (
            std::array::from_fn(|_| random.next_u32()),
            random.next_f32(),
            random.next_f64(),
        );
    }

    let expected = Vec::from_iter((0..3000).map(|i| {
        let [[a, b, c, d], [e, f, g, h]] =
            [0, 1].map(|block| Philox::block([block, 0, i, 0], [9, 7]));
        let double = (u64::from(h) << 21 | u64::from(g >> 11)) as f64 / 2_f64.powi(53);
        ([a, b, c, d, e], (f >> 8) as f32 / 2_f32.powi(24), double)
    }));
    for backend in [Backend::Serial, Backend::Cpu, gpu(), plain_gpu()] {
        let mut out = View::new_on(backend, "out", [3000]).unwrap();
        parallel_for(
            "",
            3000.on(backend),
            draw(&mut out, Philox::new(7 << 32 | 9)),
        )
        .unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
    }
}

agree! {
    fn a_kernel_can_seed_it(seed: u64) -> u64 {
        granum::Philox::new(seed).next_u64()
    }
}
