//! Compares the Rust benchmarks with their twins in C++, in rayon and in CUB.

use super::figures::{self, Table};
use super::{Contender, Options, select, stem};
use crate::command::{Run, step};
use crate::project::Project;
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The benchmark of the crate's algorithms, which has no twin in C++.
const ALGORITHMS: &str = "algorithms";

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let (algorithms, names): (Vec<_>, Vec<_>) =
        options.names.iter().cloned().partition(|name| name == ALGORITHMS);
    let (folder, mut sources) = (project.source.join("bench/rust"), select(project, &names)?);
    let wants_kernels = algorithms.is_empty() || !names.is_empty();
    sources.retain(|source| {
        wants_kernels && folder.join("src").join(stem(source)).with_extension("rs").exists()
    });
    let prefix = options.install(project)?;
    let cxx = Contender::falx(&prefix, if options.gpu { "cuda:*" } else { "cpu:*" });

    step("Building the Rust benchmarks both ways");
    let build = ["--release", "-p", "falx-bench", "--target-dir"];
    project.cargo("build").args(build).arg(&project.build).run()?;
    let mut cargo_falx = Command::new(prefix.join("bin/cargo-falx"));
    cargo_falx.arg("build").args(build).arg(&project.build).current_dir(&project.source).run()?;
    let [lowered, plain] =
        ["falx/release", "release"].map(|folder| project.build.join(folder).join("falx-bench"));

    // Each benchmark, with its group and its twin in C++ or CUB.
    let (programs, mut benchmarks) = (tempfile::tempdir()?, Vec::new());
    for source in &sources {
        benchmarks.push(("kernels", stem(source), cxx.build(source, programs.path())?));
    }
    if names.is_empty() || !algorithms.is_empty() {
        let twin = options.gpu.then(|| build_cub(options, &folder, programs.path())).transpose()?;
        benchmarks.push((ALGORITHMS, ALGORITHMS.into(), twin));
    }

    let scale = options.scale.unwrap_or(if options.gpu { 16.0 } else { 1.0 }).to_string();
    let tables: &[&[_]] = match options.gpu {
        true => &[&["cargo falx", "C++"]],
        false => &[&["cargo falx", "C++", "rayon"], &["cargo", "rayon"]],
    };
    for &names in tables {
        step(format_args!("Medians of {} runs; above 1, the first is the faster", options.rounds));
        let mut table = Table::new(names);
        for (group, benchmark, twin) in &benchmarks {
            let mut figures: Vec<_> = names.iter().map(|_| Vec::new()).collect();
            for _ in 0..options.rounds {
                for (&name, figures) in names.iter().zip(&mut figures) {
                    let program = match name {
                        "C++" => twin.as_ref(),
                        "cargo falx" => Some(&lowered),
                        _ => Some(&plain),
                    };
                    let Some(mut command) = program.map(|program| cxx.command(program)) else {
                        continue;
                    };
                    command.args((name != "C++").then_some(benchmark)).arg(&scale);
                    figures::record(
                        figures,
                        &command.args((name == "rayon").then_some("--rayon")).read()?,
                    )?;
                }
            }
            table.add(group, &figures);
        }
        table.finish();
    }
    Ok(())
}

fn build_cub(options: &Options, folder: &Path, programs: &Path) -> Result<PathBuf> {
    let (nvcc, program) = (
        options.peer.as_ref().map_or("nvcc".into(), |root| root.join("bin/nvcc")),
        programs.join("cub"),
    );
    Command::new(nvcc)
        .args(["-O3", "-arch=native", "-o"])
        .arg(&program)
        .arg(folder.join("cub.cu"))
        .run()?;
    Ok(program)
}
