//! What a kernel can be lowered for. These types are stored in images: only append variants.

use crate::{
    spirv::Spirv,
    vulkan::{self, Vulkan},
};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// A level of the instruction set of x86-64, or of 64-bit Arm. Of two that a processor has, the
/// greater is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Isa {
    /// Any x86-64 processor.
    Sse2,
    /// `x86-64-v3`: AVX2, FMA, F16C, BMI1, BMI2, LZCNT and MOVBE.
    Avx2,
    /// `x86-64-v4`: AVX-512 F, BW, CD, DQ and VL.
    Avx512,
    /// Any 64-bit Arm processor.
    Neon,
    /// Armv8.2 with SVE, of whose vectors the first 128 bits are used.
    Sve,
    /// The same, with vectors of exactly 256 bits.
    Sve256,
    /// The same, with vectors of exactly 512 bits.
    Sve512,
}

impl Isa {
    /// The levels of x86-64, lowest first.
    pub const X86: [Self; 3] = [Self::Sse2, Self::Avx2, Self::Avx512];
    /// The levels of Arm, lowest first.
    pub const ARM: [Self; 4] = [Self::Neon, Self::Sve, Self::Sve256, Self::Sve512];
    /// The levels of the kind of processor that this code runs on.
    #[cfg(not(target_arch = "aarch64"))]
    pub const ALL: [Self; 3] = Self::X86;
    /// The levels of the kind of processor that this code runs on.
    #[cfg(target_arch = "aarch64")]
    pub const ALL: [Self; 4] = Self::ARM;

    fn of_every_processor() -> impl Iterator<Item = Self> {
        Self::X86.into_iter().chain(Self::ARM)
    }

    /// The name that `FALX_CPU_ISA` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sse2 => "sse2",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Sve => "sve",
            Self::Sve256 => "sve256",
            Self::Sve512 => "sve512",
        }
    }

    /// How many 32-bit values a vector register holds.
    pub fn lanes(self) -> u32 {
        match self {
            Self::Sse2 | Self::Neon | Self::Sve => 4,
            Self::Avx2 | Self::Sve256 => 8,
            Self::Avx512 | Self::Sve512 => 16,
        }
    }

    /// Whether it is one of Arm's.
    pub fn is_arm(self) -> bool {
        Self::ARM.contains(&self)
    }

    /// Whether a processor of this level runs the code of the `other`.
    pub fn includes(self, other: Self) -> bool {
        self == other || self.is_arm() == other.is_arm() && other < self && other != Self::Sve256
    }

    /// The levels that it includes, lowest first.
    pub fn levels(self) -> impl Iterator<Item = Self> {
        Self::of_every_processor().filter(move |&other| self.includes(other))
    }

    /// Whether masks have registers of their own, which loads, stores and arithmetic take.
    pub fn has_masks(self) -> bool {
        matches!(self, Self::Avx512 | Self::Sve256 | Self::Sve512)
    }

    /// Whether one instruction multiplies and adds with a single rounding.
    pub fn has_fma(self) -> bool {
        self != Self::Sse2
    }
}

/// A name that is not a target's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a CPU level; use sse2, avx2, avx512, neon, sve, sve256 or sve512")]
pub struct TargetError(String);

impl FromStr for Isa {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, TargetError> {
        let named = |isa: &Self| isa.name().eq_ignore_ascii_case(text.trim());
        Self::of_every_processor().find(named).ok_or_else(|| TargetError(text.to_owned()))
    }
}

/// A kind of device, in as much detail as lowering needs.
///
/// Among the targets that a device [accepts](Target::accepts), the greatest is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Target {
    /// The host's processor.
    Cpu {
        /// The instructions that the code may use.
        isa: Isa,
        /// The number of work-items in a vector, one of [`Target::CPU_LANES`]. With `None`, the
        /// compiler chooses for each kernel.
        lanes: Option<u32>,
        /// Whether the code may import the `_ZGV*` functions of glibc's libmvec. Only code in stored
        /// images does.
        libmvec: bool,
    },
    /// An NVIDIA GPU.
    Nvptx {
        /// The compute capability, as in `sm_90`; at least [`Target::MIN_SM`].
        sm: u32,
    },
    /// An OpenCL device that takes SPIR-V.
    Spirv(Spirv),
    /// A Vulkan device.
    Vulkan(Vulkan),
}

impl Target {
    /// Whether the work-items of a sub-group that take the same way are sure to run together.
    pub fn runs_in_lockstep(self) -> bool {
        match self {
            Self::Vulkan(device) => device.features.contains(vulkan::Features::RECONVERGENCE),
            _ => !matches!(self, Self::Nvptx { .. }),
        }
    }

    /// The name of the back end that such code is for, in the first place.
    pub fn backend(self) -> &'static str {
        match self {
            Self::Cpu { .. } => "cpu",
            Self::Nvptx { .. } => "cuda",
            Self::Spirv(_) => "opencl",
            Self::Vulkan(_) => "vulkan",
        }
    }

    /// The products that its driver has said to run on matrix units.
    pub fn matrix_tiles(self) -> Vec<vulkan::Tile> {
        if let Self::Vulkan(device) = self { device.tiles().collect() } else { Vec::new() }
    }

    /// A smaller launch would lose more by looking at its arguments than it could gain. One within the range
    /// loses little by starting without facts. A GPU has none such, as a launch that is too brief for the
    /// tuner would never get them.
    pub fn items_for_facts(self) -> std::ops::Range<u64> {
        if matches!(self, Self::Cpu { .. }) { 256..1 << 16 } else { 4096..4096 }
    }

    /// Whether kernels can read a clock.
    pub fn has_clock(self) -> bool {
        !matches!(self, Self::Spirv(_) | Self::Vulkan(_))
    }

    /// Whether lowering may give a kernel narrower sub-groups than it requires.
    pub fn may_narrow_sub_groups(self) -> bool {
        matches!(self, Self::Cpu { .. })
    }

    /// The sub-group sizes of the CPU device. With one lane, kernels are not widened at all.
    pub const CPU_LANES: [u32; 5] = [1, 4, 8, 16, 32];
    /// The oldest NVIDIA architecture that falx supports.
    pub const MIN_SM: u32 = 70;

    /// Whether a device whose own target is `self` can run code that was lowered for `built`.
    pub fn accepts(self, built: Self) -> bool {
        match (self, built) {
            (Self::Cpu { isa, lanes, .. }, Self::Cpu { isa: i, lanes: l, .. }) => {
                isa.includes(i) && l == lanes
            }
            (Self::Nvptx { sm }, Self::Nvptx { sm: built }) => built <= sm,
            (Self::Spirv(own), Self::Spirv(built)) => own.accepts(built),
            (Self::Vulkan(own), Self::Vulkan(built)) => own.accepts(built),
            _ => false,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu { isa, lanes: None, .. } => write!(f, "{}", isa.name()),
            Self::Cpu { isa, lanes: Some(lanes), .. } => write!(f, "{} x{lanes}", isa.name()),
            Self::Nvptx { sm } => write!(f, "sm_{sm}"),
            Self::Spirv(spirv) => write!(f, "SPIR-V 1.{}", spirv.minor_version),
            Self::Vulkan(_) => write!(f, "SPIR-V for Vulkan"),
        }
    }
}

#[test]
fn a_processor_runs_the_code_of_its_own_kind_and_vector_length_only() {
    use Isa::*;
    assert!(Avx2.levels().eq([Sse2, Avx2]));
    assert!(Sve256.levels().eq([Neon, Sve, Sve256]));
    assert!(Sve512.levels().eq([Neon, Sve, Sve512]));
}
