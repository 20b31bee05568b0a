//! `falx explain`: what becomes of each kernel of a file. `falx-jit` does the compiling.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use falx_cli::images;
use falx_core::platform;
use falx_hal::DeviceType;
use falx_image::jit::{Request, Specialisation};
use falx_image::{Document, Image, Isa, Kernel, KernelKind, Target, spirv::Spirv};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

#[derive(clap::Args)]
pub struct Arguments {
    /// A program, a library or an object file.
    file: PathBuf,
    /// Only the kernels whose names contain this.
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    kernel: String,
    /// Print the kernels' code instead.
    #[arg(long, value_enum, ignore_case = true)]
    emit: Option<Emit>,
    /// The CPU level: sse2, avx2 or avx512. The default is this processor's.
    #[arg(long)]
    isa: Option<Isa>,
    /// The NVIDIA architecture for `--emit ptx`.
    #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u32).range(i64::from(Target::MIN_SM)..))]
    sm: u32,
    /// The size of a work-group, as the program writes it: 256 or 16,16.
    #[arg(long, value_name = "SIZE", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    group_size: Vec<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// Optimised LLVM IR for the CPU.
    #[value(aliases = ["llvm-ir", "ir"])]
    Llvm,
    /// x86-64 assembly.
    #[value(alias = "assembly")]
    Asm,
    /// PTX for NVIDIA GPUs.
    Ptx,
    /// SPIR-V for OpenCL, as text.
    #[value(alias = "spir-v")]
    Spirv,
}

pub fn run(out: &mut impl Write, arguments: &Arguments) -> Result<()> {
    let file = arguments.file.display();
    let section = images::section(&arguments.file)?;
    let images =
        Image::all_in(&section).with_context(|| format!("cannot use the kernels of {file}"))?;
    let all = || {
        images
            .iter()
            .enumerate()
            .flat_map(|(unit, image)| (0..).zip(&image.kernels).map(move |own| (unit, own)))
    };
    ensure!(
        all().next().is_some(),
        "{file} has no kernels\nhelp: build it with falx++ or `cargo falx`, or name the library that has them"
    );
    let chosen: Vec<_> =
        all().filter(|(_, (_, kernel))| kernel.name.contains(&arguments.kernel)).collect();
    if chosen.is_empty() {
        let names: String = all().map(|(_, (_, kernel))| format!("\n  {}", kernel.name)).collect();
        bail!("no kernel of {file} has `{}` in its name; it has:{names}", arguments.kernel);
    }
    ensure!(arguments.group_size.len() <= 3, "--group-size takes at most three numbers");

    let (target, stage) = match arguments.emit {
        None => (cpu(arguments.isa)?, "explained"),
        Some(Emit::Llvm) => (cpu(arguments.isa)?, "optimised"),
        Some(Emit::Asm) => (cpu(arguments.isa)?, "assembly"),
        Some(Emit::Ptx) => (Target::Nvptx { sm: arguments.sm }, "assembly"),
        Some(Emit::Spirv) => (Target::Spirv(Spirv::portable(16)), "assembly"),
    };
    let encoded: Vec<_> = images.iter().map(Image::to_bytes).collect();
    let exporters = || images.iter().zip(&encoded).filter(|(image, _)| !image.exports.is_empty());
    let profiles = crate::searches::read(&encoded)?;
    let mut failures = 0;
    for (unit, (index, kernel)) in chosen {
        let group_size = group_size(arguments, kernel);
        let title =
            format!("kernel `{}`: {}, for {target}", kernel.name, shape(kernel, group_size));
        match arguments.emit {
            None => writeln!(out, "{title}")?,
            Some(Emit::Asm) => writeln!(out, "# {title}")?,
            Some(Emit::Ptx) => writeln!(out, "// {title}")?,
            Some(Emit::Llvm | Emit::Spirv) => writeln!(out, "; {title}")?,
        }
        let request = Request {
            image: &encoded[unit],
            kernel: index,
            libraries: exporters().map(|(_, bytes)| &bytes[..]).collect(),
            target,
            specialisation: group_size
                .map(|group_size| Specialisation { group_size, ..Specialisation::default() }),
        };
        match inspect(&request, stage)? {
            Ok(text) if arguments.emit.is_none() => {
                writeln!(out, "{text}{}", crate::searches::describe(&profiles[unit], index))?
            }
            Ok(text) => writeln!(out, "{text}")?,
            Err(why) => {
                failures += 1;
                eprintln!("{why}\n");
            }
        }
    }
    ensure!(failures == 0, "{failures} of the kernels of {file} cannot be compiled");
    Ok(())
}

/// The CPU device's target, at another level if one is given.
fn cpu(wanted: Option<Isa>) -> Result<Target> {
    let devices = platform::devices(|kind| kind == DeviceType::Cpu)?;
    let own = devices.iter().find_map(|device| match device.info.target {
        Target::Cpu { isa, lanes, libmvec } => {
            Some(Target::Cpu { isa: wanted.unwrap_or(isa), lanes, libmvec })
        }
        _ => None,
    });
    Ok(own.unwrap_or(Target::Cpu { isa: wanted.unwrap_or(Isa::Avx2), lanes: None, libmvec: false }))
}

/// By axis. An explanation takes a usual size if none is given, since launches get code for theirs.
fn group_size(arguments: &Arguments, kernel: &Kernel) -> Option<[u32; 3]> {
    let written = match kernel.dimensions {
        _ if kernel.kind != KernelKind::NdRange => return None,
        count if arguments.group_size.len() == usize::from(count) => &arguments.group_size[..],
        _ if arguments.emit.is_some() => return None,
        1 => &[256],
        2 => &[16, 16],
        _ => &[4, 4, 16],
    };
    Some(std::array::from_fn(|axis| written.iter().rev().nth(axis).copied().unwrap_or(1)))
}

fn shape(kernel: &Kernel, group_size: Option<[u32; 3]>) -> String {
    let dimensions = usize::from(kernel.dimensions);
    match (kernel.kind, group_size) {
        (KernelKind::Single, _) => "single task".into(),
        (KernelKind::Range, _) => format!("range<{dimensions}>"),
        (KernelKind::NdRange, None) => format!("nd_range<{dimensions}>"),
        (KernelKind::NdRange, Some(size)) => {
            let written: Vec<_> = size[..dimensions].iter().rev().map(u32::to_string).collect();
            format!("nd_range<{dimensions}> in groups of {{{}}}", written.join(", "))
        }
    }
}

/// A kernel's text at a stage, or why there is none.
fn inspect(request: &Request, stage: &str) -> Result<Result<String, String>> {
    let jit = crate::doctor::find_jit()?;
    let mut input = tempfile::tempfile()?;
    input.write_all(&request.to_bytes())?;
    input.rewind()?;
    let output = Command::new(&jit).args(["inspect", stage]).stdin(input).output();
    let output =
        output.with_context(|| format!("cannot run {}; see `falx doctor`", jit.display()))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => {
            Err(format!("falx-jit failed ({}): {}", output.status, text(&output.stderr).trim()))
        }
    })
}
