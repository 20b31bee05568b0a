//! Compares falx on an NVIDIA GPU with the CUDA twins in `bench/cuda`, and judges the targets.

use super::figures::{self, Figure, Table, geometric_mean};
use super::{Contender, Options, group_of, select, stem};
use crate::command::{Run, is_installed, step};
use crate::project::Project;
use anyhow::{Result, ensure};
use std::collections::HashMap;
use std::path::{self, Path, PathBuf};
use std::{env, fs, thread};

/// Makes the kernels' data many times the size of a GPU's L2 cache.
const KERNEL_SCALE: f64 = 16.0;

const KERNELS: [&str; 10] = [
    "triad",
    "dot",
    "gemm_tiled",
    "nbody",
    "stencil",
    "mandelbrot",
    "black_scholes",
    "histogram",
    "scan",
    "spmv",
];
const KERNEL_MEAN: f64 = 1.4;
const KERNEL_WORST: f64 = 0.97;
/// falx's figure, CUDA's, and the least that CUDA's time may be as a multiple of falx's.
const TARGETS: [(&str, &str, f64); 13] = [
    ("triad", "triad_tuned", 0.95),
    ("dot", "dot_tuned", 0.95),
    ("empty_round_trip", "empty_round_trip", 1.0 / 1.05),
    ("in_order_usm", "in_order_usm", 1.0 / 1.05),
    ("accessor_chain", "accessor_chain", 1.0 / 1.3),
    ("graph_100", "graph_100", 1.0 / 1.1),
    ("copy_pinned_in", "copy_pinned_in", 0.95),
    ("copy_pinned_out", "copy_pinned_out", 0.95),
    ("copy_pageable_in", "copy_pageable_in", 2.0),
    ("copy_pageable_out", "copy_pageable_out", 2.0),
    ("usm_lifetime", "usm_lifetime", 5.0),
    ("buffer_lifetime", "buffer_lifetime_malloc", 5.0),
    ("first_result", "first_result", 1.0 / 1.1),
];

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let sources = select(project, &options.names)?;
    let cuda = Contender {
        name: "CUDA",
        compiler: options.peer.as_ref().map_or("nvcc".into(), |root| root.join("bin/nvcc")),
        flags: &["-O3", "-arch=native", "-lcuda"],
        environment: Vec::new(),
        twins: Some(("cuda", "cu")),
    };
    let prefix = options.install(project)?;
    let mut falx = Contender::falx(&prefix, "cuda:*");
    // The install may have moved since the programs were linked.
    let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [prefix.join("lib")]
        .into_iter()
        .chain(env::split_paths(&inherited).filter(|dir| dir.is_absolute()));
    falx.environment.push(("LD_LIBRARY_PATH", env::join_paths(folders)?));

    let temporary = tempfile::tempdir()?;
    let folder = path::absolute(options.programs.as_deref().unwrap_or(temporary.path()))?;
    fs::create_dir_all(&folder)?;
    step("Building the benchmarks");
    let ours = build_all(&falx, &sources, &folder)?;
    ensure!(
        is_installed("nvidia-smi"),
        "this machine has no NVIDIA driver. To measure on another, which needs only nvcc and what \
         falx-jit needs, copy the source, this program and the folders of --prefix and --programs \
         there, and give it the same options"
    );
    let theirs = build_all(&cuda, &sources, &folder)?;

    let mut query = cuda.command("nvidia-smi".as_ref());
    let card = query
        .args(["--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"])
        .read()?;
    step(format_args!("{card}: medians of {} runs; above 1, falx is the faster", options.rounds));
    let mut table = Table::new(&[falx.name, cuda.name]);
    let mut medians = [HashMap::new(), HashMap::new()];
    for ((source, ours), theirs) in sources.iter().zip(ours).zip(theirs) {
        let figures = measure(&stem(source), [(&falx, ours), (&cuda, theirs)], options)?;
        table.add(group_of(&stem(source)), &figures);
        for (medians, figures) in medians.iter_mut().zip(figures) {
            medians
                .extend(figures.into_iter().map(|figure| (figure.name.clone(), figure.median())));
        }
    }
    verdicts(medians).iter().for_each(|line| println!("{line}"));
    Ok(())
}

/// Builds as many programs at a time as there are cores.
fn build_all(
    contender: &Contender,
    sources: &[PathBuf],
    folder: &Path,
) -> Result<Vec<Option<PathBuf>>> {
    let share = sources.len().div_ceil(thread::available_parallelism()?.get()).max(1);
    thread::scope(|scope| {
        let build = |some: &[PathBuf]| -> Vec<_> {
            some.iter().map(|source| contender.build(source, folder)).collect()
        };
        let builders: Vec<_> =
            sources.chunks(share).map(|some| scope.spawn(move || build(some))).collect();
        builders
            .into_iter()
            .flat_map(|builder| builder.join().expect("it does not panic"))
            .collect()
    })
}

/// Runs the two builds of the benchmark `name` in turn.
fn measure(
    name: &str,
    builds: [(&Contender, Option<PathBuf>); 2],
    options: &Options,
) -> Result<[Vec<Figure>; 2]> {
    let has_kernels = name == "stream" || KERNELS.contains(&name);
    let scale = options.scale.unwrap_or(if has_kernels { KERNEL_SCALE } else { 1.0 });
    // Start-up is measured with warm caches, and varies so much that it needs more readings.
    let (warm_ups, rounds) =
        if name == "hello" { (1, 3 * options.rounds) } else { (0, options.rounds) };
    let mut figures = [Vec::new(), Vec::new()];
    for round in 0..warm_ups + rounds {
        for ((contender, program), figures) in builds.iter().zip(&mut figures) {
            let Some(program) = program else { continue };
            let output = contender.command(program).arg(scale.to_string()).read()?;
            if round >= warm_ups {
                figures::record(
                    figures,
                    &if name == "hello" { first_result(&output) } else { output },
                )?;
            }
        }
    }
    Ok(figures)
}

/// Adds up the stages of `hello`, among which falx and CUDA divide the work differently.
fn first_result(output: &str) -> String {
    let total: f64 = output.split_whitespace().filter_map(|word| word.parse::<f64>().ok()).sum();
    format!("first_result {total} ms")
}

/// A line for each target whose figures were measured.
fn verdicts([ours, theirs]: [HashMap<String, f64>; 2]) -> Vec<String> {
    let ratio = |own: &str, peer: &str| Some(theirs.get(peer)? / ours.get(own)?);
    let verdict = |what: &str, ratio: f64, least: f64| {
        let outcome = if ratio >= least { "met" } else { "MISSED" };
        format!("{what:46}{ratio:6.3}, target {least:.3}: {outcome}")
    };
    let mut lines = Vec::new();
    if let Some(ratios) = KERNELS.iter().map(|name| ratio(name, name)).collect::<Option<Vec<_>>>() {
        lines.push(verdict("the kernels' geometric mean", geometric_mean(&ratios), KERNEL_MEAN));
        lines.push(verdict(
            "the worst kernel",
            ratios.into_iter().fold(f64::INFINITY, f64::min),
            KERNEL_WORST,
        ));
    }
    lines.extend(TARGETS.into_iter().filter_map(|(own, peer, least)| {
        let what = if own == peer {
            own.into()
        } else {
            format!("{own} beside {peer} at {:.3}", theirs.get(peer)?)
        };
        Some(verdict(&what, ratio(own, peer)?, least))
    }));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_judged_only_if_both_of_its_figures_were_measured() {
        let medians = |figures: &[(&str, f64)]| {
            figures.iter().map(|&(name, time)| (name.into(), time)).collect()
        };
        let ours = medians(&[("triad", 1.0), ("dot", 1.0), ("graph_100", 70.0)]);
        let lines =
            verdicts([ours, medians(&[("triad", 2.0), ("triad_tuned", 0.9), ("dot_tuned", 0.96)])]);
        assert_eq!(
            lines.iter().map(|line| line.ends_with("met")).collect::<Vec<_>>(),
            [false, true]
        );
    }
}
