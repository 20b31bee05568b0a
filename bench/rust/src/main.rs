//! The benchmarks in Rust. The kernels have the sizes, data and output of their twins in C++.
//!
//! `falx-bench NAME [SCALE] [--rayon]` prints `name value unit`. With `--rayon` it runs the same loops
//! in rayon instead. Exit status: 0 verified, 1 wrong result, 2 could not run.

mod algorithms;
mod gemm_tiled;
mod harness;
mod histogram;
mod mandelbrot;
mod nbody;
mod stencil;
mod stream;

use harness::{Bench, Failure, Outcome};
use std::process::ExitCode;

type Program = fn(&Bench) -> Outcome;

const PROGRAMS: [(&str, Program); 7] = [
    ("stream", stream::run),
    ("gemm_tiled", gemm_tiled::run),
    ("nbody", nbody::run),
    ("stencil", stencil::run),
    ("histogram", histogram::run),
    ("mandelbrot", mandelbrot::run),
    ("algorithms", algorithms::run),
];

fn main() -> ExitCode {
    let (rayon, words): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word == "--rayon");
    let named =
        |(name, _): &&(&str, _)| words.first().is_some_and(|word| word == name || word == "all");
    let programs: Vec<_> = PROGRAMS.iter().filter(named).collect();
    let scale = words.get(1).map_or(Ok(1.0), |scale| scale.parse());
    let Some(scale) =
        scale.ok().filter(|&s| s > 0.0 && s <= 1e6 && words.len() <= 2 && !programs.is_empty())
    else {
        let names = PROGRAMS.map(|(name, _)| name).join("|");
        eprintln!("usage: falx-bench {names}|all [scale in (0, 1e6], default 1] [--rayon]");
        return ExitCode::from(2);
    };
    let bench = Bench::new(scale, !rayon.is_empty());
    match bench.and_then(|bench| programs.iter().try_for_each(|(_, run)| run(&bench))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Mismatch(what)) => {
            eprintln!("MISMATCH: {what}");
            ExitCode::from(1)
        }
        Err(Failure::Falx(error)) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
