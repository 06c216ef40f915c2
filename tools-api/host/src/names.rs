//! Kokkos's names for devices, memory spaces and the fences made for tools.
//!
//! Stock tools abort on a space that they do not know, and the only device space that they all
//! know is one whose name starts with `Cuda`. So a GPU of Granum's poses as a Cuda device.

use granum_contract::abi::ShortText;
use granum_contract::{Device, DeviceKind, Label};

/// Kokkos's back ends, by number.
const BACK_ENDS: [(&str, DeviceKind); 9] = [
    ("Serial", DeviceKind::Serial),
    ("OpenMP", DeviceKind::Cpu),
    ("Cuda", DeviceKind::Gpu),
    ("HIP", DeviceKind::Gpu),
    ("OpenMPTarget", DeviceKind::Gpu),
    ("HPX", DeviceKind::Cpu),
    ("Threads", DeviceKind::Cpu),
    ("SYCL", DeviceKind::Gpu),
    ("OpenACC", DeviceKind::Gpu),
];

// A device id is a back end, a device and an instance, in 8, 7 and 17 bits.
const BACK_END_SHIFT: u32 = 24;
const INDEX_SHIFT: u32 = 17;
const INDEX_MASK: u32 = 0x7f;

const DEVICE_SPACE_PREFIX: &str = "Cuda-";

/// The suffix of the reason of a fence made for a tool.
pub(crate) const TOOL_FENCE: &str = "Kokkos Profile Tool Fence";

/// The suffix of the reason of a fence that a tool called for itself.
pub(crate) const REQUESTED_FENCE: &str = "Tool Requested Fence";

/// The tuning inputs that Kokkos sets for every kernel: its label and its pattern.
pub(crate) const KERNEL_INPUTS: [&str; 2] = ["kokkos.kernel_name", "kokkos.kernel_type"];

/// The device with this id. An unknown back end may queue its work, so it counts as a GPU.
pub(crate) fn device(id: u32) -> Device {
    let back_end = BACK_ENDS.get((id >> BACK_END_SHIFT) as usize);
    let &(name, kind) = back_end.unwrap_or(&("Unknown", DeviceKind::Gpu));
    // All ones is the id of Kokkos's stream for copies.
    let index = (id >> INDEX_SHIFT & INDEX_MASK) % INDEX_MASK;
    Device { kind, index, name }
}

/// The first device of the back end with this name.
pub(crate) fn back_end(name: &str) -> Option<Device> {
    let &(name, kind) = BACK_ENDS.iter().find(|&&(known, _)| known == name)?;
    let index = 0;
    Some(Device { kind, index, name })
}

/// Whether a kernel on `device` may still be running when its launch returns.
pub(crate) fn is_asynchronous(device: Device) -> bool {
    device.kind == DeviceKind::Gpu || device.name == "HPX"
}

/// The memory space with this handle.
pub(crate) fn space(handle: &ShortText) -> Label {
    let name = handle.text();
    Label::new(name.strip_prefix(DEVICE_SPACE_PREFIX).unwrap_or(&name))
}

/// The id of the first instance on a device.
#[cfg(feature = "foreign")]
pub(crate) fn device_id(device: Device) -> u32 {
    let by_name = BACK_ENDS.iter().position(|&(name, _)| name == device.name);
    let by_kind = || BACK_ENDS.iter().position(|&(_, kind)| kind == device.kind);
    let back_end = by_name.or_else(by_kind).unwrap_or(BACK_ENDS.len()) as u32;
    back_end << BACK_END_SHIFT | (device.index & INDEX_MASK) << INDEX_SHIFT | 1
}

/// The handle of a memory space. Kokkos's own spaces keep their names.
#[cfg(feature = "foreign")]
pub(crate) fn space_handle(space: Label) -> ShortText {
    let name = space.as_str();
    if name == "Host" || BACK_ENDS.iter().any(|(known, _)| name.starts_with(known)) {
        ShortText::new(name)
    } else {
        ShortText::new(&format!("{DEVICE_SPACE_PREFIX}{name}"))
    }
}

#[cfg(all(test, feature = "foreign"))]
mod tests {
    use super::*;

    #[test]
    fn devices_have_the_ids_of_their_nearest_back_ends() {
        let devices = [Device::SERIAL, Device::CPU, Device::gpu(3, "any")];
        assert_eq!(devices.map(device_id), [1, 0x0100_0001, 0x0206_0001]);
    }

    #[test]
    fn kokkos_ids_pass_through() {
        for id in [0x0302_0001, 0x0600_0001, 0x0700_0001] {
            assert_eq!(device_id(device(id)), id);
        }
        assert_eq!(device(0x02ff_ffff).index, 0);
        assert_eq!(device(0xff00_0001).name, "Unknown");
    }

    #[test]
    fn spaces_pass_through() {
        for (name, posing) in [("Host", "Host"), ("Gpu", "Cuda-Gpu"), ("HIP", "HIP")] {
            let handle = space_handle(name.into());
            assert_eq!(handle.text(), posing);
            assert_eq!(space(&handle), name);
        }
    }
}
