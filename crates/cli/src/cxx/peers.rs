//! The options of DPC++ and AdaptiveCpp, which become targets, options of clang, or nothing.

use anyhow::{Context, Result, bail, ensure};
use falx_cli::onemath::OneMath;
use falx_image::Target;
use std::ffi::OsString;

/// Options for what falx always does or never needs. A name that ends in `=` takes any value, and
/// one that starts with `-f` or `-W` also stands for its `no-` form.
const NO_EFFECT: &[&str] = &[
    "-fsycl",
    "-fsycl-unnamed-lambda",
    "-fsycl-id-queries-fit-in-int",
    "-fsycl-early-optimizations",
    "-fsycl-dead-args-optimization",
    "-fsycl-instrument-device-code",
    "-fsycl-rdc",
    "-fsycl-device-lib=",
    "-fsycl-max-parallel-link-jobs=",
    "-fsycl-range-rounding=",
    "-fsycl-fp32-prec-sqrt",
    "-foffload-fp32-prec-div",
    "-foffload-fp32-prec-sqrt",
    "-Wincorrect-sub-group-size",
    "-ftarget-register-alloc-mode=",
    "-flink-huge-device-code",
    "-fsycl-link-huge-device-code",
    "-Wsycl-strict",
    "-Wsycl-target",
    "-lsycl",
    "-ipo",
    "-no-ipo",
    "-qopt-report",
    "-qopt-report=",
    "-qopt-zmm-usage=",
    "-Rno-debug-disables-optimization",
    "-shared-intel",
    "-static-intel",
    "--acpp-use-accelerated-cpu",
    "--acpp-use-accelerated-cpu=",
    "--acpp-explicit-multipass",
    "--acpp-cuda-path=",
];

/// Options, as in [`NO_EFFECT`], for what falx lacks, each with what to do instead.
const REFUSED: &[(&[&str], &str)] = &[
    (&["-fintelfpga"], "falx has no FPGA back end"),
    (&["--acpp-stdpar"], "falx does not offload the standard library's algorithms"),
    (&["-fsycl-device-only"], "`falx-jit show` prints a kernel's code"),
    (&["-fsycl-link", "-fsycl-link="], "objects hold their own kernels, so link them as they are"),
    (&["-fsycl-host-compiler="], "compile the files without kernels with the other compiler"),
    (&["-fsycl-default-sub-group-size="], "mark the kernels [[sycl::reqd_sub_group_size(N)]]"),
];

/// The options, as in [`NO_EFFECT`], that link oneMKL. So do those that start with `-lmkl_sycl`.
const MKL: &[&str] =
    &["-qmkl", "-qmkl=", "-qmkl-ilp64", "-qmkl-ilp64=", "-qmkl-sycl-impl=", "-mkl", "-mkl="];

/// The options that ask for exact division and square roots, even under `-ffast-math`.
const EXACT: [&str; 3] =
    ["-fsycl-fp32-prec-sqrt", "-foffload-fp32-prec-div", "-foffload-fp32-prec-sqrt"];

/// Intel's spellings of clang's options.
const SYNONYMS: &[(&str, &str)] = &[
    ("-qopenmp", "-fopenmp"),
    ("-fiopenmp", "-fopenmp"),
    ("-qopenmp-simd", "-fopenmp-simd"),
    ("-fiopenmp-simd", "-fopenmp-simd"),
    ("-xHost", "-march=native"),
    ("-xSSE4.2", "-march=nehalem"),
    ("-xAVX", "-march=sandybridge"),
    ("-xCORE-AVX2", "-march=haswell"),
    ("-xCORE-AVX512", "-march=skylake-avx512"),
];

/// The values of `-fp-model`.
const FP_MODELS: &[(&str, &[&str])] = &[
    ("precise", &["-ffp-model=precise"]),
    ("consistent", &["-fno-fast-math", "-ffp-contract=off"]),
    ("strict", &["-ffp-model=strict"]),
    ("fast", &["-ffp-model=fast"]),
    ("fast=1", &["-ffp-model=fast"]),
    ("fast=2", &["-ffp-model=aggressive"]),
];

/// The targets that a command line asks for, as it names them.
#[derive(Default)]
pub struct Targets {
    /// As for `-fsycl-targets`.
    list: Option<String>,
    /// NVIDIA's architectures, such as `sm_80`.
    architectures: Vec<String>,
    /// The `-D` and `-U` options for the device alone.
    pub macros: Vec<String>,
}

impl Targets {
    /// What to lower kernels for ahead of time.
    pub fn resolve(&self, for_windows: bool) -> Result<Vec<Target>> {
        let mut names = Vec::new();
        // Build scripts that join names leave empty ones.
        for name in self.list.iter().flat_map(|list| list.split(',')).filter(|n| !n.is_empty()) {
            if is_nvptx_triple(name) && !self.architectures.is_empty() {
                names.extend(self.architectures.iter().map(|sm| format!("nvidia_gpu_{sm}")));
            } else {
                names.push(name.to_owned());
            }
        }
        // Windows has no `falx-jit`, so the CPU's code is always made ahead of time.
        names.extend(for_windows.then(|| "cpu".into()));
        let mut targets = Vec::new();
        for name in names {
            targets.extend(falx_cli::targets::parse(&name, for_windows)?);
        }
        targets.sort();
        targets.dedup();
        Ok(targets)
    }

    /// Takes the macros from the options for the device's front end. Its others have no effect.
    fn read_frontend_options(&mut self, options: &str) {
        let mut words = shlex::split(options).unwrap_or_default().into_iter();
        while let Some(mut word) = words.next() {
            if word.starts_with("-D") || word.starts_with("-U") {
                word.extend((word.len() == 2).then(|| words.next()).flatten());
                self.macros.push(word);
            }
        }
    }

    /// Takes the architectures from the options for a back end. Its other options have no effect.
    fn read_backend_options(&mut self, options: &str) {
        let named = options.split([' ', '"', '\'']).filter_map(architectures);
        self.architectures.extend(named.flat_map(|list| list.split(',')).map(str::to_owned));
    }
}

fn is_nvptx_triple(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("nvptx64-nvidia-cuda")
}

fn architectures(option: &str) -> Option<&str> {
    option.strip_prefix("--cuda-gpu-arch=").or_else(|| option.strip_prefix("--offload-arch="))
}

fn is_one_of(option: &str, names: &[&str]) -> bool {
    let name = option.split_inclusive('=').next().unwrap_or_default();
    names.contains(&&*name.replacen("-fno-", "-f", 1).replacen("-Wno-", "-W", 1))
}

/// Returns the arguments for clang, and the targets.
pub fn translate(given: Vec<OsString>) -> Result<(Vec<OsString>, Targets)> {
    // Without this, an architecture by itself is meant for clang's own offloading.
    let names_targets = given.iter().any(|a| a.as_encoded_bytes().starts_with(b"-fsycl-targets="));
    let (mut for_clang, mut targets) = (Vec::new(), Targets::default());
    let is_exact = given.iter().any(|argument| EXACT.iter().any(|option| argument == option));
    let is_mkl = |option: &str| is_one_of(option, MKL) || option.starts_with("-lmkl_sycl");
    let mkl = given.iter().filter_map(|a| a.to_str()).find(|a| is_mkl(a)).map(str::to_owned);
    let mut given = given.into_iter();
    while let Some(argument) = given.next() {
        let option = argument.to_str().unwrap_or_default();
        let mut next_word = || {
            let word = given.next().with_context(|| format!("{option} needs a value after it"))?;
            anyhow::Ok(word.to_string_lossy().into_owned())
        };
        if let Some((_, help)) = REFUSED.iter().find(|(names, _)| is_one_of(option, names)) {
            bail!("{option} is not supported\nhelp: {help}");
        }
        match option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value))) {
            _ if is_one_of(option, NO_EFFECT) => {}
            // The other libraries of oneMKL's link line are there for its SYCL interface.
            _ if mkl.is_some() && (is_mkl(option) || option.starts_with("-lmkl_")) => {}
            ("--gcc-toolchain", Some("")) => {}
            ("-sycl-std", Some(version)) => ensure!(
                version == "2020",
                "{option} is not supported\nhelp: use -sycl-std=2020, which keeps most of SYCL 1.2.1"
            ),
            ("-fsycl-device-code-split", value) => ensure!(
                ["auto", "off", "per_kernel", "per_source"].contains(&value.unwrap_or("auto")),
                "{option} is not known\nhelp: use auto, off, per_kernel or per_source"
            ),
            ("-fsycl-targets", Some(list)) => targets.list = Some(list.to_owned()),
            ("--acpp-targets" | "--hipsycl-targets", Some(list)) => {
                targets.list = Some(from_acpp_targets(list)?);
            }
            ("-Xsycl-target-backend", triple) => {
                let options = next_word()?;
                if triple.is_none_or(is_nvptx_triple) {
                    targets.read_backend_options(&options);
                }
            }
            ("-Xs", None) => targets.read_backend_options(&next_word()?),
            ("-Xsycl-target-frontend" | "-Xarch_device", _) => {
                targets.read_frontend_options(&next_word()?);
            }
            ("-Xsycl-target-linker", _) => _ = next_word()?,
            _ if option.starts_with("-Xs") => targets.read_backend_options(&option[3..]),
            _ if names_targets && architectures(option).is_some() => {
                targets.read_backend_options(option);
            }
            ("-fp-model", value) => {
                let model = value.map_or_else(next_word, |value| Ok(value.to_owned()))?;
                for_clang.extend(fp_model(&model)?.iter().map(OsString::from));
            }
            _ => {
                let synonym = SYNONYMS.iter().find(|(intel, _)| *intel == option);
                for_clang.push(synonym.map_or(argument, |(_, clang)| clang.into()));
            }
        }
    }
    if is_exact {
        for_clang.extend(["-fno-reciprocal-math", "-fno-approx-func"].map(OsString::from));
    }
    if let Some(option) = mkl {
        let found = OneMath::find().with_context(|| format!("{option} needs oneMath"))?;
        for_clang.extend(found.link_options());
    }
    Ok((for_clang, targets))
}

fn fp_model(model: &str) -> Result<&'static [&'static str]> {
    let known = FP_MODELS.iter().find(|(name, _)| *name == model);
    known.map(|(_, options)| *options).with_context(|| {
        let names: Vec<_> = FP_MODELS.iter().map(|(name, _)| *name).collect();
        format!("-fp-model={model} is not known\nhelp: use one of {}", names.join(", "))
    })
}

/// Turns `omp;cuda:sm_70,sm_80` into a list for `-fsycl-targets`. A space may stand for `;`.
fn from_acpp_targets(list: &str) -> Result<String> {
    let mut names = vec!["spir64".to_owned()];
    for written in list.split([';', ' ', '"']).filter(|written| !written.is_empty()) {
        let lower = written.to_ascii_lowercase();
        let (flow, architectures) = lower.split_once(':').unwrap_or((&lower, ""));
        match (flow.split('.').next().unwrap_or_default(), architectures) {
            ("generic", "") => {}
            ("omp", "") => names.push("native_cpu".into()),
            ("cuda", "") => names.push("nvptx64-nvidia-cuda".into()),
            ("cuda", _) => {
                names.extend(architectures.split(',').map(|sm| format!("nvidia_gpu_{sm}")));
            }
            _ => bail!(
                "`{written}` in --acpp-targets is not a target of falx\n\
                 help: use generic, omp or cuda:sm_NN"
            ),
        }
    }
    Ok(names.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words of `line` are separated by `|`.
    fn read(line: &str) -> Result<(Vec<OsString>, Vec<Target>)> {
        let (for_clang, targets) = translate(line.split('|').map(OsString::from).collect())?;
        Ok((for_clang, targets.resolve(false)?))
    }

    #[test]
    fn every_way_to_name_an_architecture_replaces_the_default_one() {
        for options in [
            "-Xsycl-target-backend|--cuda-gpu-arch=sm_80",
            "-Xsycl-target-backend=nvptx64-nvidia-cuda|--offload-arch=sm_80",
            "-Xs|\"--maxrregcount=64 --offload-arch=sm_80\"",
            "-Xsycl-target-backend=spir64|--offload-arch=sm_75|--cuda-gpu-arch=sm_80",
        ] {
            let line = format!("{options}|a.cpp|-fsycl-targets=,spir64,nvptx64-nvidia-cuda");
            let expected = (vec!["a.cpp".into()], vec![Target::Nvptx { sm: 80 }]);
            assert_eq!(read(&line).unwrap(), expected, "{options}");
        }
    }

    #[test]
    fn adaptivecpps_targets_mean_what_dpcpps_do() {
        let acpp = read("--acpp-targets=generic;OMP.accelerated;cuda:sm_75,sm_90").unwrap();
        let dpcpp = read("-fsycl-targets=native_cpu,nvidia_gpu_sm_75,nvidia_gpu_sm_90").unwrap();
        assert_eq!(acpp, dpcpp);
        assert_eq!(read("--acpp-targets=generic").unwrap().1, []);
    }

    #[test]
    fn clangs_own_options_pass_in_their_order() {
        let line =
            "-fno-sycl-rdc|--gcc-toolchain=/x|-fp-model|fast=2|--offload-arch=gfx90a|-lsyclx";
        let kept =
            ["--gcc-toolchain=/x", "-ffp-model=aggressive", "--offload-arch=gfx90a", "-lsyclx"];
        assert_eq!(read(line).unwrap().0, kept);
    }

    #[test]
    fn what_builds_give_intels_compiler_is_understood() {
        let (options, _) = read("-ipo|-qopt-report=3|-xCORE-AVX2|-qopenmp-simd").unwrap();
        assert_eq!(options, ["-march=haswell", "-fopenmp-simd"]);
    }

    #[test]
    fn exact_division_outlasts_fast_maths() {
        let (options, _) = read("-foffload-fp32-prec-div|-ffast-math").unwrap();
        assert_eq!(options, ["-ffast-math", "-fno-reciprocal-math", "-fno-approx-func"]);
    }

    #[test]
    fn what_cannot_be_honoured_is_named_in_the_error() {
        for (line, named) in [
            ("-sycl-std=2017", "-sycl-std=2017"),
            ("-fsycl-device-code-split=per_line", "per_line"),
            ("-fp-model=quick", "quick"),
            ("-Xs", "-Xs needs"),
            ("-fintelfpga", "FPGA"),
            ("--acpp-targets=omp;hip:gfx906", "hip:gfx906"),
            ("-fsycl-targets=nvptx64-nvidia-cuda|-Xs|--cuda-gpu-arch=sm_50", "sm_50"),
        ] {
            let error = read(line).unwrap_err().to_string();
            assert!(error.contains(named), "{line}: {error}");
        }
    }
}
