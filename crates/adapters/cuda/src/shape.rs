//! Chooses the grid and the block of a launch.

use falx_hal::{Error, ErrorKind, Result};
use falx_image::{KernelKind, abi::Launch};

const WARP: u64 = 32;
/// The threads in a range kernel's block: enough to fill a multiprocessor with whole blocks, and
/// few enough to spread a small launch over many.
const RANGE_THREADS: u32 = 256;
const MAX_BLOCK_Z: u64 = 64;
const MAX_GRID: [u64; 3] = [i32::MAX as u64, u16::MAX as u64, u16::MAX as u64];

#[derive(Debug, PartialEq, Eq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

impl Shape {
    /// `max_threads` is the largest block that the kernel's registers allow.
    pub fn choose(kind: KernelKind, launch: &Launch, max_threads: u32) -> Result<Self> {
        let refuse = |why: String| Error::new(ErrorKind::LaunchShape, why);
        match kind {
            KernelKind::Single => Ok(Self { grid: [1; 3], block: [1; 3] }),
            KernelKind::Range => Ok(Self::of_range(launch.global, max_threads)),
            KernelKind::NdRange => {
                let items: u64 = launch.local.iter().product();
                if items > max_threads.into() {
                    return Err(refuse(format!(
                        "a work-group of {items} work-items needs more registers than the GPU \
                         has; use at most {max_threads} for this kernel"
                    )));
                }
                let too_many = || refuse(format!("a GPU runs at most {} work-groups", MAX_GRID[0]));
                let grid = launch.nvptx_grid().ok_or_else(too_many)?;
                Ok(Self { grid, block: launch.local.map(|size| size as u32) })
            }
        }
    }

    /// The kernel strides over whatever a capped grid does not cover.
    fn of_range(global: [u64; 3], max_threads: u32) -> Self {
        let threads = 1 << max_threads.clamp(1, RANGE_THREADS).ilog2();
        let fit = |size: u64, room: u64| size.min(room).next_power_of_two();
        let mut x = fit(global[0], threads);
        // Every row ends in a partly idle block, so rows take narrower blocks if that saves much.
        let is_wasteful = |x: u64| global[0].wrapping_neg() % x > global[0] / 8;
        while global[1..] != [1, 1] && x > WARP && is_wasteful(x) {
            x /= 2;
        }
        let y = fit(global[1], threads / x);
        let block = [x, y, fit(global[2], (threads / x / y).min(MAX_BLOCK_Z))];
        let grid = [0, 1, 2].map(|axis| global[axis].div_ceil(block[axis]).min(MAX_GRID[axis]));
        Self { grid: grid.map(|size| size as u32), block: block.map(|size| size as u32) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_gets_blocks_that_suit_its_rows() {
        for (global, grid, block) in [
            ([1, 1, 1], [1, 1, 1], [1, 1, 1]),
            ([1000, 1, 1], [4, 1, 1], [256, 1, 1]),
            ([300, 300, 1], [5, 75, 1], [64, 4, 1]),
            ([3, 1000, 1], [1, 16, 1], [4, 64, 1]),
            ([1, 1, 1000], [1, 1, 16], [1, 1, 64]),
        ] {
            assert_eq!(Shape::of_range(global, 1024), Shape { grid, block });
        }
    }

    #[test]
    fn a_range_of_any_size_stays_within_the_limits() {
        let grid = MAX_GRID.map(|size| size as u32);
        assert_eq!(Shape::of_range([u64::MAX; 3], 96), Shape { grid, block: [64, 1, 1] });
    }

    #[test]
    fn a_work_group_that_the_registers_cannot_hold_is_refused_with_the_limit() {
        let launch = Launch { local: [32, 32, 1], groups: [1; 3], ..Launch::default() };
        let error = Shape::choose(KernelKind::NdRange, &launch, 640).unwrap_err();
        assert_eq!(error.kind, ErrorKind::LaunchShape);
        assert!(error.message.contains("at most 640"), "{error}");
    }
}
