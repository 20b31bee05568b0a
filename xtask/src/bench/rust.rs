//! Compares the Rust benchmarks with their twins in C++ and in rayon.

use super::figures::{self, Table};
use super::{Contender, Options, select, stem};
use crate::command::{Run, step};
use crate::project::Project;
use anyhow::Result;
use std::process::Command;

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let mut sources = select(project, &options.names)?;
    let folder = project.source.join("bench/rust/src");
    sources.retain(|source| folder.join(stem(source)).with_extension("rs").exists());
    let prefix = options.install(project)?;
    let cxx = Contender::falx(&prefix, if options.gpu { "cuda:*" } else { "cpu:*" });

    step("Building the Rust benchmarks both ways");
    let build = ["--release", "-p", "falx-bench", "--target-dir"];
    project.cargo("build").args(build).arg(&project.build).run()?;
    let mut cargo_falx = Command::new(prefix.join("bin/cargo-falx"));
    cargo_falx.arg("build").args(build).arg(&project.build).current_dir(&project.source).run()?;
    let [lowered, plain] =
        ["falx/release", "release"].map(|folder| project.build.join(folder).join("falx-bench"));

    let scale = options.scale.unwrap_or(if options.gpu { 16.0 } else { 1.0 }).to_string();
    let programs = tempfile::tempdir()?;
    let tables: &[&[_]] = match options.gpu {
        true => &[&["cargo falx", "C++"]],
        false => &[&["cargo falx", "C++", "rayon"], &["cargo", "rayon"]],
    };
    for &names in tables {
        step(format_args!("Medians of {} runs; above 1, the first is the faster", options.rounds));
        let mut table = Table::new(names);
        for source in &sources {
            let twin = cxx.build(source, programs.path())?.expect("it is its own source");
            let mut figures: Vec<_> = names.iter().map(|_| Vec::new()).collect();
            for _ in 0..options.rounds {
                for (&name, figures) in names.iter().zip(&mut figures) {
                    let mut command = cxx.command(match name {
                        "C++" => &twin,
                        "cargo falx" => &lowered,
                        _ => &plain,
                    });
                    command.args((name != "C++").then(|| stem(source))).arg(&scale);
                    figures::record(
                        figures,
                        &command.args((name == "rayon").then_some("--rayon")).read()?,
                    )?;
                }
            }
            table.add("kernels", &figures);
        }
        table.finish();
    }
    Ok(())
}
