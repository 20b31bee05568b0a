//! `falx-jit`: lowers kernels in a process of its own, so that LLVM never enters a user's.

use anyhow::{Context, Result, ensure};
use clap::Parser;
use falx_cli::images;
use falx_compiler::{Job, Options};
use falx_image::jit::{Request, Response, Specialisation};
use falx_image::vulkan::{Shader, Vulkan};
use falx_image::{Document, Image, Isa, Kernel, KernelKind, Target, spirv::Spirv, tuning};
use std::io::{Read, Write, stdin, stdout};
use std::{fs, path::PathBuf};

/// The kernel compiler that the falx runtime starts.
#[derive(Parser)]
#[command(name = "falx-jit", version)]
enum Command {
    /// Answers one request from the runtime, on standard input and output.
    Serve,
    /// As `serve`, but lists the fields of the closure that are worth specialising on.
    Survey,
    /// As `serve`, with the checks of FALX_CHECK compiled in.
    Check,
    /// As `serve`, but prints the kernel at one stage of lowering.
    Inspect { stage: String },
    /// Prints the version of LLVM and where libdevice is.
    Doctor,
    /// Prints the kernels of a file at one stage of lowering.
    Show(Show),
    /// Runs one pass alone on a file of IR, and prints the result.
    Pass(Pass),
}

#[derive(clap::Args)]
struct Show {
    /// An object file, a program or a library.
    file: PathBuf,
    /// Only the kernels whose names contain this.
    #[arg(long, default_value = "")]
    kernel: String,
    /// The pass or the stage to stop after. `passes` lists them.
    #[arg(long, default_value = "assembly")]
    stage: String,
    /// Also write each kernel's code to a numbered file in this folder.
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
}

#[derive(clap::Args)]
struct Pass {
    /// As `show --stage passes` lists it.
    name: String,
    /// What `show` prints for the pass before.
    file: PathBuf,
    /// Whether the kernel is one with work-groups, and not one over a range.
    #[arg(long)]
    nd_range: bool,
    /// How many dimensions the kernel has.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=3))]
    dimensions: u8,
    #[command(flatten)]
    target: TargetOptions,
}

#[derive(clap::Args)]
struct TargetOptions {
    /// The CPU level: sse2, avx2 or avx512.
    #[arg(long, default_value = "avx2")]
    isa: Isa,
    /// The number of work-items in a vector on the CPU.
    #[arg(long)]
    lanes: Option<u32>,
    /// Lower for this NVIDIA architecture instead of the CPU, such as 90.
    #[arg(long, conflicts_with_all = ["isa", "lanes"])]
    sm: Option<u32>,
    /// Lower to SPIR-V instead, for an OpenCL device with sub-groups of this size.
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "16")]
    #[arg(value_parser = sub_group_size, conflicts_with_all = ["isa", "lanes", "sm"])]
    spirv: Option<u32>,
    /// Lower to a shader instead, for a current Vulkan GPU with sub-groups of this size.
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "32")]
    #[arg(value_parser = sub_group_size, conflicts_with_all = ["isa", "lanes", "sm", "spirv"])]
    vulkan: Option<u32>,
    /// Specialise work-group kernels on this size, fastest axis first.
    #[arg(long, num_args = 3)]
    group_size: Option<Vec<u32>>,
    /// With --group-size: the values of the closure's steady fields.
    #[arg(long, num_args = 1.., requires = "group_size")]
    steady: Vec<u64>,
    /// Make these choices for the compiler, such as `lanes=8,jam=2`.
    #[arg(long, value_name = "LIST", value_parser = tuning::parse)]
    choose: Option<tuning::Settings>,
}

impl TargetOptions {
    fn target(&self) -> Target {
        let newest =
            |size| Spirv { minor_version: Spirv::NEWEST_MINOR_VERSION, ..Spirv::portable(size) };
        match (self.sm, self.spirv, self.vulkan) {
            (Some(sm), ..) => Target::Nvptx { sm },
            (_, Some(size), _) => Target::Spirv(newest(size)),
            (.., Some(size)) => Target::Vulkan(Vulkan::capable(size)),
            _ => Target::Cpu { isa: self.isa, lanes: self.lanes, libmvec: false },
        }
    }

    fn specialisation(&self) -> Option<Specialisation> {
        (self.group_size.is_some() || self.choose.is_some()).then(|| Specialisation {
            group_size: self.group_size.as_ref().map_or([0; 3], |size| [size[0], size[1], size[2]]),
            settings: self.choose.clone().unwrap_or_default(),
            steady_values: self.steady.clone(),
            ..Specialisation::default()
        })
    }
}

fn main() -> Result<()> {
    let program = std::env::current_exe()?;
    let options = Options::find(program.parent().unwrap_or(&program));
    match Command::parse() {
        command @ (Command::Serve | Command::Check) => {
            let options = Options { checks: matches!(command, Command::Check), ..options };
            let response = Response(
                answer(|job| falx_compiler::lower(job, &options))
                    .map_err(|error| format!("{error:#}")),
            );
            stdout().write_all(&response.to_bytes())?;
        }
        Command::Survey => stdout().write_all(&answer(falx_compiler::survey)?.to_bytes())?,
        Command::Inspect { stage } => {
            print!("{}", answer(|job| falx_compiler::inspect(job, &options, &stage))?);
        }
        Command::Doctor => {
            println!("llvm {}", falx_compiler::llvm_version());
            match options.libdevice.filter(|path| path.is_file()) {
                Some(path) => println!("libdevice {}", path.display()),
                None => println!("libdevice missing"),
            }
        }
        Command::Show(arguments) => show(&arguments, &options)?,
        Command::Pass(arguments) => run_pass(&arguments, &options)?,
    }
    Ok(stdout().flush()?)
}

fn answer<T>(work: impl FnOnce(Job) -> Result<T, falx_compiler::Error>) -> Result<T> {
    // The runtime starts it with signals blocked, so nothing else would end it with the program.
    // SAFETY: the parameters are plain numbers.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    let mut bytes = Vec::new();
    stdin().read_to_end(&mut bytes)?;
    let request = Request::from_bytes(&bytes)?;
    let libraries: Result<Vec<_>, _> =
        request.libraries.iter().copied().map(Image::from_bytes).collect();
    let job = Job {
        image: &Image::from_bytes(request.image)?,
        kernel: request.kernel,
        libraries: &libraries?,
        target: request.target,
        specialisation: request.specialisation.as_ref(),
    };
    Ok(work(job)?)
}

fn show(show: &Show, options: &Options) -> Result<()> {
    let (target, specialisation) = (show.target.target(), show.target.specialisation());

    let section = images::section(&show.file)?;
    let libraries = &Image::all_in(&section)?;
    let mut shown = 0;
    for image in libraries {
        let kernels = (0..).zip(&image.kernels);
        for (index, kernel) in kernels.filter(|(_, kernel)| kernel.name.contains(&show.kernel)) {
            let specialisation = specialisation.as_ref();
            let job = Job { image, kernel: index, libraries, target, specialisation };
            let mut text = falx_compiler::inspect(job, options, &show.stage)?;
            if text.is_empty() {
                text = format!(
                    "; It has no stage `{}`. `--stage passes` lists those that it has.\n",
                    show.stage
                );
            }
            writeln!(stdout(), "; kernel `{}`\n{text}", kernel.name)?;
            if let Some(folder) = &show.output {
                let file = folder.join(shown.to_string());
                let mut code = falx_compiler::lower(job, options)?.binary.code;
                if let Target::Vulkan(_) = target {
                    code = Shader::from_bytes(&code)?.spirv;
                }
                fs::write(&file, code)
                    .with_context(|| format!("cannot write {}", file.display()))?;
            }
            shown += 1;
        }
    }
    ensure!(shown != 0, "{} has no such kernel", show.file.display());
    Ok(())
}

fn run_pass(pass: &Pass, options: &Options) -> Result<()> {
    let ir =
        fs::read(&pass.file).with_context(|| format!("cannot read {}", pass.file.display()))?;
    let kernel = Kernel {
        id: String::new(),
        name: "kernel".into(),
        kind: if pass.nd_range { KernelKind::NdRange } else { KernelKind::Range },
        dimensions: pass.dimensions,
        closure_size: 0,
        closure_align: 1,
        steady_fields: Vec::new(),
        needs: Default::default(),
        attributes: Vec::new(),
    };
    let (target, specialisation) = (pass.target.target(), pass.target.specialisation());
    let text = falx_compiler::run_alone(
        &ir,
        &kernel,
        target,
        specialisation.as_ref(),
        options,
        &pass.name,
    )?;
    Ok(write!(stdout(), "{text}")?)
}

fn sub_group_size(text: &str) -> Result<u32> {
    text.parse()
        .ok()
        .filter(|size: &u32| size.is_power_of_two())
        .context("it must be a power of two")
}
