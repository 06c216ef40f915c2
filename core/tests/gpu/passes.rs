//! An application's own compute and render passes.

use granum::gpu::wgpu::{self, Features, Limits};
use granum::prelude::*;
use granum::tool::{KernelKind, NoTime};

use crate::support::{child, device, device_times, lines, role};

/// A program that knows wgpu alone.
struct Application {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    target: wgpu::TextureView,
}

impl Application {
    fn new(features: Features) -> Self {
        let (device, queue) = device(features, Limits::default());
        let source = wgpu::ShaderSource::Wgsl("@compute @workgroup_size(1) fn main() {}".into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source,
            }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d {
                width: 64,
                height: 64,
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        Self {
            device,
            queue,
            pipeline,
            target: texture.create_view(&Default::default()),
        }
    }

    fn frame(&self) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder
            .labelled("simulate".with_bytes(64))
            .begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.dispatch_workgroups(4, 1, 1);
        drop(pass);
        let target = wgpu::RenderPassColorAttachment {
            view: &self.target,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        drop(
            encoder
                .labelled("")
                .begin_render_pass(&wgpu::RenderPassDescriptor {
                    label: Some("draw"),
                    color_attachments: &[Some(target)],
                    ..Default::default()
                }),
        );
        encoder.finish()
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn passes_are_kernels_with_device_times() {
    let application = Application::new(Features::TIMESTAMP_QUERY);
    let events = granum::record(|| {
        (0..200).for_each(|_| _ = application.queue.submit([application.frame()]))
    });
    let frame = [
        "begin compute_pass simulate",
        "end compute_pass simulate",
        "begin render_pass draw",
        "end render_pass draw",
    ];
    assert_eq!(lines(&events), frame.repeat(200));

    let mut times = device_times(&events);
    times.sort_by_key(|time| time.launched);
    assert_eq!(times.len(), 400);
    assert_eq!(
        (times[0].kernel.work.bytes, times[1].kernel.kind),
        (64, KernelKind::RenderPass)
    );
    assert!(
        times
            .iter()
            .all(|time| time.launched <= time.span.unwrap().start)
    );
    let mut spans: Vec<_> = times.iter().map(|time| time.span.unwrap()).collect();
    spans.sort_by_key(|span| (span.start, span.end));
    assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start));
    assert!(spans.iter().any(|span| span.nanos() > 0));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_pass_that_cannot_be_timed_is_counted_and_says_why() {
    let (timed, untimed) = (
        Application::new(Features::TIMESTAMP_QUERY),
        Application::new(Features::empty()),
    );
    let reasons = |work: &dyn Fn()| -> Vec<_> {
        device_times(&granum::record(work))
            .iter()
            .map(|time| time.span.unwrap_err())
            .collect()
    };
    assert_eq!(
        reasons(&|| _ = untimed.queue.submit([untimed.frame()])),
        [NoTime::Unsupported; 2]
    );
    assert_eq!(
        reasons(&|| drop(timed.frame())),
        [NoTime::Lost("its encoder was never submitted"); 2]
    );

    let query_set = &timed.device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count: 1,
    });
    let own = wgpu::ComputePassTimestampWrites {
        query_set,
        beginning_of_pass_write_index: Some(0),
        end_of_pass_write_index: None,
    };
    let [reason] = reasons(&|| {
        let mut encoder = timed.device.create_command_encoder(&Default::default());
        let pass = wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(own.clone()),
        };
        drop(encoder.labelled("own").begin_compute_pass(&pass));
        timed.queue.submit([encoder.finish()]);
    })
    .try_into()
    .unwrap();
    assert!(reason.to_string().contains("of its own"));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn the_last_passes_are_timed_after_the_application_has_dropped_its_device() {
    if role().is_some() {
        let application = Application::new(Features::TIMESTAMP_QUERY);
        return (0..3).for_each(|_| _ = application.queue.submit([application.frame()]));
    }
    let folder = tempfile::tempdir().unwrap();
    let variables = [
        ("GRANUM_TOOLS", "timer"),
        ("GRANUM_RUN", folder.path().to_str().unwrap()),
    ];
    let (code, stderr) = child("passes", &variables, folder.path());
    assert_eq!(code, Some(0), "{stderr}");
    let profile = std::fs::read_to_string(folder.path().join("profile.json")).unwrap();
    let kernels = granum_tools::format::Profile::from_json(&profile)
        .unwrap()
        .kernels();
    let counts = |kernel: &granum_tools::format::Kernel| {
        (kernel.calls(), kernel.on_device.as_ref().unwrap().missing)
    };
    assert_eq!(kernels.iter().map(counts).collect::<Vec<_>>(), [(3, 0); 2]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn passes_use_eight_query_sets_over_and_over() {
    let application = Application::new(Features::TIMESTAMP_QUERY);
    let pairs = 8 * wgpu::QUERY_SET_MAX_QUERIES as usize / 2;
    let timed = |events: &[_]| {
        device_times(events)
            .iter()
            .filter(|time| time.span.is_ok())
            .count()
    };
    let record = |passes| {
        let mut encoder = application
            .device
            .create_command_encoder(&Default::default());
        (0..passes).for_each(|_| {
            drop(
                encoder
                    .labelled("p")
                    .begin_compute_pass(&Default::default()),
            )
        });
        application.queue.submit([encoder.finish()]);
    };
    let at_once = granum::record(|| record(pairs + 100));
    assert!(
        (pairs * 9 / 10..=pairs).contains(&timed(&at_once)),
        "{}",
        timed(&at_once)
    );
    assert_eq!(device_times(&at_once).len(), pairs + 100);

    let in_turns = granum::record(|| {
        for _ in 0..20 {
            record(1000);
            application
                .device
                .poll(wgpu::PollType::wait_indefinitely())
                .unwrap();
        }
    });
    assert_eq!(timed(&in_turns), 20_000);
}
