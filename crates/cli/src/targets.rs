//! The systems that `--target=` names, and the names that `-fsycl-targets=` takes.

use anyhow::{Result, bail};
use falx_image::{Isa, Target, spirv::Spirv, vulkan::Vulkan};

/// What a program is built for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    /// The one that the compiler runs on.
    Own,
    /// Windows on x86-64, with MinGW.
    Windows,
    /// Linux on 64-bit Arm, from another kind of processor.
    Arm,
}

impl System {
    /// The one that clang's `triple` stands for.
    pub fn of(triple: &str) -> Self {
        let is_arm = triple.starts_with("aarch64-") || triple.starts_with("arm64-");
        if triple.contains("mingw") || triple.contains("windows") {
            Self::Windows
        } else if is_arm && !cfg!(target_arch = "aarch64") {
            Self::Arm
        } else {
            Self::Own
        }
    }

    /// Its triple, as LLVM writes it.
    pub fn triple(self) -> &'static str {
        match self {
            Self::Windows => "x86_64-w64-windows-gnu",
            Self::Own if !cfg!(target_arch = "aarch64") => "x86_64-pc-linux-gnu",
            Self::Own | Self::Arm => "aarch64-unknown-linux-gnu",
        }
    }

    /// Puts the levels of its processor in the place of this machine's.
    pub fn with_own_levels(self, mut targets: Vec<Target>) -> Vec<Target> {
        let levels: &[Isa] = match self {
            Self::Own => return targets,
            Self::Windows => &Isa::X86,
            Self::Arm => &Isa::ARM,
        };
        if targets.extract_if(.., |target| matches!(target, Target::Cpu { .. })).count() != 0 {
            let cpu = |&isa| Target::Cpu { isa, lanes: None, libmvec: false };
            targets.splice(..0, levels.iter().map(cpu));
        }
        targets
    }
}

/// The targets in a list with commas.
pub fn parse(list: &str, for_windows: bool) -> Result<Vec<Target>> {
    let cpu = |isa| Target::Cpu { isa, lanes: None, libmvec: false };
    let mut targets = Vec::new();
    for written in list.split(',') {
        let name = written.trim().to_ascii_lowercase();
        let architecture =
            name.strip_prefix("nvidia_gpu_sm_").map(|sm| sm.trim_end_matches('a').parse());
        match (name.trim_end_matches("-unknown"), architecture) {
            ("cpu" | "native_cpu" | "spir64_x86_64", _) => targets.extend(Isa::ALL.map(cpu)),
            ("cuda" | "nvptx64-nvidia-cuda", _) => {
                targets.push(Target::Nvptx { sm: Target::MIN_SM })
            }
            ("vulkan", _) => targets.extend(Vulkan::PORTABLE.map(Target::Vulkan)),
            // Windows has no `falx-jit`.
            ("spir64", _) if for_windows => targets.extend(Spirv::PORTABLE.map(Target::Spirv)),
            // As in DPC++, this one leaves lowering to run time.
            ("spir64", _) => {}
            // So do Intel's GPUs, whose driver alone can compile for them.
            (other, _)
                if !for_windows && (other == "spir64_gen" || other.starts_with("intel_gpu_")) => {}
            (_, Some(Ok(sm))) if sm >= Target::MIN_SM => targets.push(Target::Nvptx { sm }),
            _ => bail!(
                "`{written}` in -fsycl-targets is not a target of falx\n\
                 help: use native_cpu, nvptx64-nvidia-cuda, nvidia_gpu_sm_NN (from {}), spir64 or vulkan",
                Target::MIN_SM
            ),
        }
    }
    Ok(targets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cpu_stands_for_every_level_in_any_letter_case() {
        let levels = Isa::ALL.map(|isa| Target::Cpu { isa, lanes: None, libmvec: false });
        assert_eq!(parse("Native_CPU", true).unwrap(), levels);
    }

    #[test]
    fn the_cpu_of_a_program_for_arm_has_arms_levels() {
        let targets = System::Arm.with_own_levels(parse("cpu,cuda", false).unwrap());
        let names: Vec<_> = targets.iter().map(Target::to_string).collect();
        assert_eq!(names, ["neon", "sve", "sve256", "sve512", "sm_70"]);
    }

    #[test]
    fn gpus_are_named_as_in_dpcpp() {
        let targets = parse(
            "spir64-unknown-unknown,spir64_gen,intel_gpu_pvc,nvidia_gpu_sm_90a,nvptx64-nvidia-cuda",
            false,
        );
        assert_eq!(targets.unwrap(), [Target::Nvptx { sm: 90 }, Target::Nvptx { sm: 70 }]);
    }

    #[test]
    fn only_an_opencl_device_that_loops_over_work_items_gets_the_code_for_that() {
        let targets = parse("spir64", true).unwrap();
        for loops in [false, true] {
            let mut device = Spirv::portable(1);
            device.features = device.features.with(falx_image::spirv::Features::ITEM_LOOPS, loops);
            let device = Target::Spirv(device);
            assert_eq!(targets.iter().filter(|&&built| device.accepts(built)).max(), Some(&device));
        }
    }

    #[test]
    fn an_unknown_target_is_named_in_the_error() {
        for name in ["amdgcn-amd-amdhsa", "nvidia_gpu_sm_50", ""] {
            let error = parse(&format!("cpu,{name}"), false).unwrap_err().to_string();
            assert!(error.starts_with(&format!("`{name}` in")), "{error}");
        }
    }
}
