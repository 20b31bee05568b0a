//! Builds each benchmark with falx and with a peer, runs the two in turn, and prints the ratios.
//!
//! A benchmark prints `name value unit` lines, where the unit is a time, and exits 0 only if its
//! result is right.

use crate::command::{Run, step};
use crate::install;
use crate::project::{Project, files_below};
use crate::setup::{self, Need};
use anyhow::{Context, Result, bail, ensure};
use std::{
    env,
    ffi::OsString,
    fs,
    path::{self, Path, PathBuf},
    process::Command,
};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the programs that have one of these names, or print a figure that has
    names: Vec<String>,
    /// Compare on an NVIDIA GPU with the programs in bench/cuda, not on the CPU with DPC++
    #[arg(long)]
    gpu: bool,
    /// An install of DPC++, or with --gpu of CUDA [default: install DPC++; use nvcc from PATH]
    #[arg(long, value_name = "DIR")]
    peer: Option<PathBuf>,
    /// An install of falx [default: build one]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// How many times to run each program; figures are medians
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Multiplies the work of each benchmark [default: 1, or 16 with --gpu]
    #[arg(long)]
    scale: Option<f64>,
    /// Keep the programs in this folder, and reuse those that are already there
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
}

/// Figures that are averaged together.
const GROUPS: [&str; 3] = ["kernels", "overheads", "start-up"];

fn group_of(program: &str) -> &'static str {
    match program {
        "overhead" => GROUPS[1],
        "hello" => GROUPS[2],
        _ => GROUPS[0],
    }
}

/// One side of the comparison.
struct Contender {
    name: &'static str,
    compiler: PathBuf,
    flags: &'static [&'static str],
    environment: Vec<(&'static str, OsString)>,
}

impl Contender {
    fn falx(prefix: &Path, gpu: bool) -> Self {
        let selector = if gpu { "cuda:*" } else { "cpu:*" };
        let environment = vec![("ONEAPI_DEVICE_SELECTOR", selector.into())];
        Self { name: "falx", compiler: prefix.join("bin/falx++"), flags: &["-O3"], environment }
    }

    fn dpcpp(root: &Path) -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let mut environment = vec![
            ("PATH", env::join_paths(env::split_paths(&path).chain([root.join("bin")]))?),
            ("LD_LIBRARY_PATH", root.join("lib").into()),
            ("ONEAPI_DEVICE_SELECTOR", "opencl:cpu".into()),
            // falx keeps a cache by default, so start-up is only comparable with this.
            ("SYCL_CACHE_PERSISTENT", "1".into()),
        ];
        let vendors = root.join("etc/OpenCL/vendors");
        environment.extend(vendors.exists().then(|| ("OCL_ICD_VENDORS", vendors.into())));
        let compiler = root.join("bin/icpx");
        Ok(Self { name: "DPC++", compiler, flags: &["-fsycl", "-O3"], environment })
    }

    fn cuda(root: Option<&Path>) -> Self {
        let compiler = root.map_or("nvcc".into(), |root| root.join("bin/nvcc"));
        Self { name: "CUDA", compiler, flags: &["-O3", "-arch=native"], environment: Vec::new() }
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.envs(self.environment.iter().cloned());
        command
    }

    /// Returns a command that runs `source`.
    fn build(&self, source: &Path, folder: &Path, scale: f64) -> Result<Command> {
        let program = folder.join(format!("{}-{}", stem(source), self.name));
        if !program.exists() {
            let mut compile = self.command(&self.compiler);
            compile.args(self.flags).arg(source).arg("-o").arg(&program).read()?;
        }
        let mut run = self.command(&program);
        run.arg(scale.to_string());
        Ok(run)
    }
}

/// The readings of one figure.
struct Figure {
    name: String,
    unit: String,
    samples: Vec<f64>,
}

impl Figure {
    fn median(&self) -> f64 {
        let mut sorted = self.samples.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }
}

/// Adds the readings in a benchmark's `output` to `figures`.
fn record(figures: &mut Vec<Figure>, output: &str) -> Result<()> {
    for line in output.lines() {
        let [name, value, unit] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            bail!("`{line}` is not of the form `name value unit`");
        };
        let value = value.parse().with_context(|| format!("`{line}` has no number"))?;
        match figures.iter_mut().find(|figure| figure.name == name && figure.unit == unit) {
            Some(figure) => figure.samples.push(value),
            None => {
                figures.push(Figure { name: name.into(), unit: unit.into(), samples: vec![value] })
            }
        }
    }
    Ok(())
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The benchmarks that `names` asks for, group by group.
fn select(project: &Project, names: &[String]) -> Result<Vec<PathBuf>> {
    let mut sources = files_below(&project.source.join("bench"))?;
    sources.retain(|file| file.extension() == Some("cpp".as_ref()));
    sources.sort_by_key(|file| GROUPS.iter().position(|&group| group == group_of(&stem(file))));
    let has = |source: &PathBuf, name: &String| {
        let text = fs::read_to_string(source).unwrap_or_default();
        stem(source) == *name || text.contains(&format!("(\"{name}\""))
    };
    for name in names {
        let known = sources.iter().map(|source| stem(source)).collect::<Vec<_>>().join(", ");
        let found = sources.iter().any(|source| has(source, name));
        ensure!(found, "no benchmark is called `{name}`; the programs are {known}");
    }
    sources.retain(|source| names.is_empty() || names.iter().any(|name| has(source, name)));
    Ok(sources)
}

fn contenders(project: &Project, options: &Options) -> Result<[Contender; 2]> {
    let mut needs = Vec::new();
    if options.prefix.is_none() {
        needs.push(Need::Compiler);
    }
    if options.peer.is_none() && !options.gpu {
        needs.push(Need::Dpcpp);
    }
    setup::ensure(project, &needs)?;

    let prefix = path::absolute(options.prefix.clone().unwrap_or_else(|| project.own_prefix()))?;
    if options.prefix.is_none() {
        install::native(project, &prefix)?;
    }
    let root = options.peer.as_ref().map(path::absolute).transpose()?;
    let peer = match options.gpu {
        true => Contender::cuda(root.as_deref()),
        false => Contender::dpcpp(&root.unwrap_or_else(|| setup::dpcpp(project)))?,
    };
    Ok([Contender::falx(&prefix, options.gpu), peer])
}

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let sources = select(project, &options.names)?;
    let [falx, peer] = contenders(project, options)?;
    let scale = options.scale.unwrap_or(if options.gpu { 16.0 } else { 1.0 });
    let temporary = tempfile::tempdir()?;
    let folder = path::absolute(options.programs.as_deref().unwrap_or(temporary.path()))?;
    fs::create_dir_all(&folder)?;

    step(format_args!("Medians of {} runs; above 1, falx is the faster", options.rounds));
    println!("{:24}{:>10}{:>10}{:>11}", "", falx.name, peer.name, "ratio");
    let mut ratios = Vec::new();
    for source in sources {
        let twin = match options.gpu {
            true => project.source.join(format!("bench/cuda/{}.cu", stem(&source))),
            false => source.clone(),
        };
        let mut programs = vec![falx.build(&source, &folder, scale)?];
        if twin.exists() {
            programs.push(peer.build(&twin, &folder, scale)?);
        }
        let mut figures = [Vec::new(), Vec::new()];
        for _ in 0..options.rounds {
            for (program, figures) in programs.iter_mut().zip(&mut figures) {
                record(figures, &program.read()?)?;
            }
        }
        let [ours, theirs] = figures;
        for figure in ours {
            let (name, unit, ours) = (&figure.name, &figure.unit, figure.median());
            let Some(theirs) = theirs.iter().find(|other| other.name == *name) else {
                ensure!(options.gpu, "{} does not report {name}", peer.name);
                println!("{name:24}{ours:10.3}{:>10} {unit}", "-");
                continue;
            };
            let theirs = theirs.median();
            println!("{name:24}{ours:10.3}{theirs:10.3} {unit:3}{:7.2}", theirs / ours);
            ratios.push((group_of(&stem(&source)), theirs / ours));
        }
    }

    for group in GROUPS {
        let ratios: Vec<_> = ratios.iter().filter(|r| r.0 == group).map(|r| r.1).collect();
        if let Some(worst) = ratios.iter().copied().reduce(f64::min) {
            let (count, mean) = (ratios.len(), geometric_mean(&ratios));
            println!("{group}: geometric mean of {count} ratios {mean:.2}, worst {worst:.2}");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_the_median_of_its_readings() {
        let mut figures = Vec::new();
        for output in ["a 9 ms\nb 1 us", "a 1 ms\nb 2 us", "a 2 ms"] {
            record(&mut figures, output).unwrap();
        }
        assert_eq!(figures.iter().map(Figure::median).collect::<Vec<_>>(), [2.0, 1.5]);
        assert!(record(&mut figures, "a fast ms").is_err());
    }

    #[test]
    fn a_gain_and_an_equal_loss_cancel_in_the_mean() {
        assert!((geometric_mean(&[4.0, 0.25, 1.0]) - 1.0).abs() < 1e-12);
    }

    #[test]
    fn a_benchmark_is_selected_by_its_own_name_or_a_figures() {
        let project = Project::locate(None).unwrap();
        let chosen = select(&project, &["overhead".into(), "dot".into()]).unwrap();
        assert_eq!(
            chosen.iter().map(|file| stem(file)).collect::<Vec<_>>(),
            ["stream", "overhead"]
        );
        assert!(select(&project, &["nothing".into()]).is_err());
    }
}
