//! Chooses the work-groups of a launch.

use falx_hal::{DeviceInfo, DeviceType};
use falx_image::{abi::Launch, spirv};

/// The most work-items in a range kernel's group on a GPU: enough to fill a compute unit with whole
/// groups, and few enough to spread a small launch over many.
const GPU_RANGE_ITEMS: u64 = 256;
/// The sizes to choose from on a CPU, where a group is one loop that should be long. They are few,
/// because some drivers compile a kernel anew for each.
const CPU_RANGE_ITEMS: [u64; 3] = [32, 512, 4096];
/// The fewest groups that each of a CPU's cores should get, so that uneven work evens out.
const GROUPS_PER_CORE: u64 = 4;

#[derive(Debug, PartialEq, Eq)]
pub struct Shape {
    pub global: [usize; 3],
    pub local: [usize; 3],
}

impl Shape {
    fn new(groups: [u64; 3], local: [u64; 3]) -> Self {
        let global = [0, 1, 2].map(|axis| (groups[axis] * local[axis]) as usize);
        Self { global, local: local.map(|size| size as usize) }
    }

    pub fn of_work_groups(launch: &Launch, sub_group_size: u32) -> Self {
        let is_flat = spirv::is_flat(sub_group_size, launch.local[0]);
        let local = if is_flat { [launch.local.iter().product(), 1, 1] } else { launch.local };
        Self::new(launch.groups, local)
    }

    /// The kernel skips the work-items beyond its range. `max_items` is its largest group.
    pub fn of_range(global: [u64; 3], device: &DeviceInfo, max_items: u32) -> Self {
        let wanted = if device.device_type == DeviceType::Cpu {
            let groups = u64::from(device.compute_units.max(1)) * GROUPS_PER_CORE;
            let share = global.iter().product::<u64>() / groups;
            CPU_RANGE_ITEMS.into_iter().rfind(|&items| items <= share).unwrap_or(1)
        } else {
            GPU_RANGE_ITEMS
        };
        let mut room = wanted.min(max_items.max(1).into());
        let local = [0, 1, 2].map(|axis| {
            let most = 1 << room.min(device.max_group_size[axis].max(1).into()).ilog2();
            let size = global[axis].min(most).next_power_of_two();
            room /= size;
            size
        });
        Self::new([0, 1, 2].map(|axis| global[axis].div_ceil(local[axis])), local)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use falx_image::{Target, spirv::Spirv};

    fn device(device_type: DeviceType) -> DeviceInfo {
        let blank = DeviceInfo::new(device_type, Target::Spirv(Spirv::portable(1)));
        DeviceInfo { compute_units: 2, max_group_size: [8192, 8192, 64], ..blank }
    }

    #[test]
    fn a_range_is_rounded_up_to_groups_that_suit_the_device() {
        use DeviceType::{Cpu, Gpu};
        for (device_type, range, global, local) in [
            (Cpu, [3, 1, 1], [3, 1, 1], [1, 1, 1]),
            (Cpu, [1009, 1, 1], [1024, 1, 1], [32, 1, 1]),
            (Cpu, [1000, 1000, 1], [1024, 1000, 1], [1024, 4, 1]),
            (Gpu, [3, 1000, 1], [4, 1024, 1], [4, 64, 1]),
            (Gpu, [1, 1, 1000], [1, 1, 1024], [1, 1, 64]),
        ] {
            assert_eq!(Shape::of_range(range, &device(device_type), 8192), Shape { global, local });
        }
    }

    #[test]
    fn a_range_stays_within_the_kernels_own_limit() {
        assert_eq!(
            Shape::of_range([1 << 20, 1, 1], &device(DeviceType::Gpu), 96).local,
            [64, 1, 1]
        );
    }

    #[test]
    fn a_group_whose_rows_would_cut_sub_groups_short_is_laid_flat() {
        let launch = Launch { local: [6, 4, 1], groups: [2, 3, 1], ..Launch::default() };
        let flat = Shape { global: [48, 3, 1], local: [24, 1, 1] };
        assert_eq!(Shape::of_work_groups(&launch, 16), flat);
        assert_eq!(Shape::of_work_groups(&launch, 1).local, [6, 4, 1]);
    }
}
