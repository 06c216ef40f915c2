//! Granum's calls from inside the application's wgpu callbacks.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use granum::gpu::wgpu::{Features, PollType};
use granum::prelude::*;

use crate::support::{add_one, private, view};

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn inside_granums_own_calls_they_are_errors() {
    let gpu = private(Features::all());
    let backend = Backend::Gpu(gpu);
    let (mut x, (sender, outcomes)) = (view(backend, "x", &[0]), mpsc::channel());
    let callback = || {
        let (mut own, sender) = (view(backend, "own", &[0]), sender.clone());
        move || {
            assert!(own.wgpu_buffer().is_some());
            let launched = parallel_for("inside", 1, add_one(&mut own));
            sender
                .send([gpu.fence(), own.to_vec().map(drop), launched])
                .unwrap();
        }
    };
    // The callback runs on Granum's thread unless this one waits.
    for waits in [false, true] {
        let encoder = gpu.device().create_command_encoder(&Default::default());
        encoder.on_submitted_work_done(callback());
        let mut slow = View::new_on(backend, "slow", [1 << 22]).unwrap();
        parallel_for("slow", slow.len(), add_one(&mut slow)).unwrap();
        gpu.queue().submit([encoder.finish()]);
        parallel_for("after", 1, add_one(&mut x)).unwrap();
        if waits {
            gpu.fence().unwrap();
        }
        // The application's own submission may have run it, and then it may wait.
        let [fenced, read, launched] = outcomes.recv_timeout(PATIENCE).unwrap().map(|outcome| {
            outcome.is_err_and(|error| {
                assert!(error.to_string().contains("wgpu callback"), "{error}");
                true
            })
        });
        assert!(fenced == read && read == launched);
    }
    assert_eq!(x.to_vec().unwrap(), [2]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn inside_the_applications_own_poll_a_read_never_hangs() {
    let gpu = private(Features::all());
    let mut x = view(Backend::Gpu(gpu), "x", &[0]);
    let (sender, outcomes) = mpsc::channel();
    std::thread::spawn(move || {
        for count in 1..=50 {
            parallel_for("add", 1, add_one(&mut x)).unwrap();
            let (shared, (done, finished)) = (Arc::new(x), mpsc::channel());
            let (inside, sender) = (Arc::clone(&shared), sender.clone());
            gpu.queue().on_submitted_work_done(move || {
                sender.send((count, inside.to_vec())).unwrap();
                drop(inside);
                done.send(()).unwrap();
            });
            gpu.device().poll(PollType::wait_indefinitely()).unwrap();
            finished.recv().unwrap();
            x = Arc::into_inner(shared).unwrap();
        }
    });
    for _ in 0..50 {
        match outcomes.recv_timeout(PATIENCE).unwrap() {
            (count, Ok(read)) => assert_eq!(read, [count]),
            // Granum's thread polled first.
            (_, Err(error)) => assert!(error.to_string().contains("wgpu callback"), "{error}"),
        }
    }
}
