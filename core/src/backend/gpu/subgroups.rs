//! What Granum's shaders need of subgroups and WGSL does not promise.
//!
//! They take neighbours in `local_invocation_index` to be neighbours in a subgroup. No API says so,
//! and the ids that WGSL offers do not number a workgroup whose subgroups are not full. So a device
//! is asked once how it forms subgroups, and one that differs is used as if it had none.
//!
//! They also use `subgroupBarrier()` to pass values through memory, though naga gives that no
//! effect on buffers, and on Vulkan none on workgroup memory either.

use wgpu::naga::{self, Barrier, Statement};
use wgpu::{Backend, BufferUsages, Features};

use super::device::{Device, Readback, create_buffer};
use super::exit;
use super::tiling::max_threads;

/// The least size of a subgroup, if shaders can use subgroups. This waits for the device.
pub(super) fn usable_size(device: &Device) -> Option<u32> {
    let size = device.info.subgroup_min_size;
    if !device.features.contains(Features::SUBGROUP) || !size.is_power_of_two() {
        return None;
    }
    // A usual workgroup, and one whose last subgroup is not full.
    let workgroups =
        [256, 2 * size + size / 2].map(|threads| threads.min(max_threads(&device.limits)));
    let is_in_order =
        |threads| seats(device, threads).is_some_and(|seats| are_in_order(&seats, size));
    workgroups.into_iter().all(is_in_order).then_some(size)
}

/// Where an invocation is: the lowest index in its subgroup, and its own id in that.
type Seat = [u32; 2];

/// Whether each aligned run of `size` invocations lies in one subgroup, in order.
fn are_in_order(seats: &[Seat], size: u32) -> bool {
    let mut numbered = (0..).zip(seats);
    numbered.all(|(index, &[first, id])| first.is_multiple_of(size) && first + id == index)
}

/// The seat of each invocation of a workgroup.
fn seats(device: &Device, threads: u32) -> Option<Vec<Seat>> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> seats: array<vec2<u32>>;
         @compute @workgroup_size({threads})
         fn main(
             @builtin(local_invocation_index) index: u32,
             @builtin(subgroup_invocation_id) id: u32,
         ) {{
             seats[index] = vec2(subgroupMin(index), id);
         }}"
    );
    let (label, bytes) = (
        "granum::subgroups",
        u64::from(threads) * size_of::<Seat>() as u64,
    );
    let queued = device.checked(|raw| {
        let module = raw.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(label),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline = raw.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(label),
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let seats = create_buffer(
            raw,
            label,
            bytes,
            BufferUsages::STORAGE | BufferUsages::COPY_SRC,
        );
        let group = raw.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: seats.as_entire_binding(),
            }],
        });
        let (mut encoder, mut answer) = (
            raw.create_command_encoder(&Default::default()),
            Readback::new(raw, bytes),
        );
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&seats, 0, &answer.buffer, 0, bytes);
        let submission = device.submit(encoder.finish());
        answer.request();
        (submission, answer)
    });
    let (submission, answer) = queued.ok()?;
    device.wait(submission).ok()?;
    exit::precede_driver();
    answer.read(device, bytemuck::pod_collect_to_vec).ok()
}

/// Whether a barrier among a member's lanes can order what they need: workgroup memory, and
/// perhaps buffers. Metal's orders only the first. Mesa's software driver takes one that orders
/// buffers for a barrier of the whole workgroup, and then confuses it with the team's.
pub(super) fn can_order_lanes(device: &Device, shares_buffers: bool) -> bool {
    let orders_buffers = device.info.backend == Backend::Vulkan && !device.is_software();
    device.features.contains(Features::SUBGROUP_BARRIER) && (orders_buffers || !shares_buffers)
}

/// One of Granum's shaders, with barriers among lanes that order what [`can_order_lanes`] says.
pub(super) fn with_lane_barriers<'a>(
    backend: Backend,
    source: &'a str,
    shares_buffers: bool,
) -> Result<wgpu::ShaderSource<'a>, String> {
    if backend != Backend::Vulkan || !source.contains("subgroupBarrier") {
        return Ok(wgpu::ShaderSource::Wgsl(source.into()));
    }
    let mut module =
        naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    // In SPIR-V these flags add memory to the barrier, and it still holds up only the subgroup.
    let mut memory = Barrier::WORK_GROUP;
    memory.set(Barrier::STORAGE, shares_buffers);
    for (_, function) in module.functions.iter_mut() {
        strengthen(&mut function.body, memory);
    }
    Ok(wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module)))
}

fn strengthen(block: &mut naga::Block, memory: Barrier) {
    for statement in block.iter_mut() {
        let inner = match statement {
            Statement::ControlBarrier(flags) if flags.contains(Barrier::SUB_GROUP) => {
                *flags |= memory;
                continue;
            }
            Statement::Block(block) => vec![block],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop {
                body, continuing, ..
            } => vec![body, continuing],
            Statement::Switch { cases, .. } => {
                cases.iter_mut().map(|case| &mut case.body).collect()
            }
            _ => continue,
        };
        inner
            .into_iter()
            .for_each(|block| strengthen(block, memory));
    }
}

#[cfg(test)]
mod tests {
    use naga::back::spv;
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;

    #[test]
    fn subgroups_in_any_other_order_are_not_used() {
        let are_usable =
            |seat: fn(u32) -> Seat| are_in_order(&Vec::from_iter((0..40).map(seat)), 8);
        assert!(are_usable(|i| [i / 8 * 8, i % 8]));
        assert!(
            are_usable(|i| [i / 16 * 16, i % 16]),
            "larger than the least"
        );
        assert!(!are_usable(|i| [i % 5, i / 5]), "interleaved");
        assert!(!are_usable(|i| [i / 8 * 8, 7 - i % 8]), "reversed");
        assert!(!are_usable(|i| [i / 4 * 4, i % 4]), "not full");
    }

    /// The execution scope and the memory semantics of the one barrier in the SPIR-V.
    fn barrier_in_spirv(shares_buffers: bool) -> [u32; 2] {
        const CONSTANT: u32 = 43;
        const CONTROL_BARRIER: u32 = 224;
        let source = "fn body(n: u32) {
                for (var k = 0u; k < n; k++) { switch k { default { if k > 1u { subgroupBarrier(); } } } }
            }
            @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) n: u32) { body(n); }";
        let shader = with_lane_barriers(Backend::Vulkan, source, shares_buffers).unwrap();
        let wgpu::ShaderSource::Naga(module) = shader else {
            panic!("the barrier was left as it is");
        };
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        let info = validator.validate(&module).unwrap();
        let options = spv::Options {
            lang_version: (1, 3),
            ..Default::default()
        };
        let words = spv::write_vec(&module, &info, &options, None).unwrap();
        let mut rest = &words[5..];
        let instructions = Vec::from_iter(std::iter::from_fn(|| {
            rest.split_off(..(rest.first()? >> 16) as usize)
        }));
        let with_code = |code| {
            instructions
                .iter()
                .filter(move |words| words[0] & 0xffff == code)
        };
        let value = |id| with_code(CONSTANT).find(|words| words[2] == id).unwrap()[3];
        let barrier = with_code(CONTROL_BARRIER).next().unwrap();
        [value(barrier[1]), value(barrier[3])]
    }

    #[test]
    fn on_vulkan_a_barrier_among_lanes_orders_their_memory() {
        // From the SPIR-V specification.
        let (subgroup, acquire_release) = (3, 0x8);
        let (uniform_memory, subgroup_memory, workgroup_memory) = (0x40, 0x80, 0x100);
        let always = acquire_release | subgroup_memory | workgroup_memory;
        assert_eq!(barrier_in_spirv(false), [subgroup, always]);
        assert_eq!(barrier_in_spirv(true), [subgroup, always | uniform_memory]);
    }
}
