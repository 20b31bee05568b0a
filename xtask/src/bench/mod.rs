//! Builds each benchmark with falx and with a peer, runs the two in turn, and prints the ratios.
//!
//! A benchmark prints `name value unit` lines, where the unit is a time, and exits 0 only if its
//! result is right.

mod chart;
mod contender;
mod cpu;
mod figures;
mod gpu;
mod rust;
mod start;

use crate::command::{Run, step};
use crate::install;
use crate::project::{Project, files_below};
use crate::setup::{self, Need};
use anyhow::{Result, ensure};
use contender::Contender;
use figures::Table;
use std::fs;
use std::path::{self, Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// Run only the programs that have one of these names, or print a figure that has
    names: Vec<String>,
    /// Compare on an NVIDIA GPU with the programs in bench/cuda, not on the CPU with DPC++
    #[arg(long)]
    gpu: bool,
    /// Compare the programs in bench/rust with their twins in C++, and on the CPU in rayon
    #[arg(long)]
    rust: bool,
    /// An install of DPC++, or with --gpu of CUDA [default: install DPC++; use nvcc from PATH]
    #[arg(long, value_name = "DIR")]
    peer: Option<PathBuf>,
    /// On the CPU, also measure one lane, falx on Intel's OpenCL runtime and on PoCL, and OpenMP
    #[arg(long, conflicts_with = "gpu")]
    all: bool,
    /// On the CPU, also measure this install of AdaptiveCpp, with its `generic` and `omp` targets
    #[arg(long, value_name = "DIR", conflicts_with = "gpu")]
    adaptivecpp: Option<PathBuf>,
    /// Draw the kernels' ratios to the first peer in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Measure nothing, and draw this file: a title, and then a name and a ratio on each line
    #[arg(long, value_name = "FILE", requires = "chart")]
    ratios: Option<PathBuf>,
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

impl Options {
    /// The install of falx to measure, which is built if none was given.
    fn install(&self, project: &Project) -> Result<PathBuf> {
        let prefix = path::absolute(self.prefix.clone().unwrap_or_else(|| project.own_prefix()))?;
        if self.prefix.is_none() {
            setup::ensure(project, &[Need::Compiler])?;
            install::native(project, &prefix)?;
        }
        Ok(prefix)
    }
}

pub fn run(project: &Project, options: &Options) -> Result<()> {
    if let Some((table, chart)) = options.ratios.as_ref().zip(options.chart.as_ref()) {
        return chart::draw_file(table, chart);
    }
    if options.rust {
        return rust::run(project, options);
    }
    if options.gpu { gpu::run(project, options) } else { cpu::run(project, options) }
}

/// Figures that are averaged together.
const GROUPS: [&str; 4] = ["kernels", "overheads", "start-up", "others"];

fn group_of(program: &str) -> &'static str {
    match program {
        "overhead" | "scheduler" => GROUPS[1],
        "hello" => GROUPS[2],
        "application" | "copies" | "graph" | "overlap" => GROUPS[3],
        _ => GROUPS[0],
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The benchmarks that `names` asks for, group by group.
fn select(project: &Project, names: &[String]) -> Result<Vec<PathBuf>> {
    let folder = project.source.join("bench");
    let mut sources = files_below(&folder)?;
    sources
        .retain(|file| file.extension() == Some("cpp".as_ref()) && file.parent() == Some(&folder));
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

/// Runs each contender's build of each source in turn, and prints the table. The first is falx.
fn compare(
    sources: &[PathBuf],
    contenders: &[Contender],
    scale: f64,
    options: &Options,
) -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let folder = path::absolute(options.programs.as_deref().unwrap_or(temporary.path()))?;
    fs::create_dir_all(&folder)?;

    step(format_args!("Medians of {} runs; above 1, falx is the faster", options.rounds));
    let mut table = Table::new(&contenders.iter().map(|each| each.name).collect::<Vec<_>>());
    for source in sources {
        if group_of(&stem(source)) == GROUPS[2] && !options.gpu {
            table.add(GROUPS[2], &start::measure(source, &contenders[..2], options)?);
            continue;
        }
        let programs = contenders.iter().map(|contender| contender.build(source, &folder));
        let programs = programs.collect::<Result<Vec<_>>>()?;
        let mut figures: Vec<_> = contenders.iter().map(|_| Vec::new()).collect();
        for _ in 0..options.rounds {
            for ((contender, program), figures) in
                contenders.iter().zip(&programs).zip(&mut figures)
            {
                let Some(program) = program else { continue };
                figures::record(
                    figures,
                    &contender.command(program).arg(scale.to_string()).read()?,
                )?;
            }
        }
        table.add(group_of(&stem(source)), &figures);
    }
    if let Some(file) = &options.chart {
        let (peer, ratios) = (contenders[1].name, table.ratios(GROUPS[0], contenders[1].name));
        fs::write(file, chart::draw(&format!("How many times as fast as {peer}"), &ratios))?;
    }
    table.finish();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_benchmark_is_selected_by_its_own_name_or_a_figures() {
        let project = Project::locate(None, None).unwrap();
        let chosen = select(&project, &["overhead".into(), "dot".into()]).unwrap();
        assert_eq!(
            chosen.iter().map(|file| stem(file)).collect::<Vec<_>>(),
            ["stream", "overhead"]
        );
        assert!(select(&project, &["nothing".into()]).is_err());
    }
}
