//! Compares falx on an NVIDIA GPU with the CUDA twins in `bench/cuda`.

use super::{Contender, Options, compare, select};
use crate::project::Project;
use anyhow::Result;

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let sources = select(project, &options.names)?;
    let cuda = Contender {
        name: "CUDA",
        compiler: options.peer.as_ref().map_or("nvcc".into(), |root| root.join("bin/nvcc")),
        flags: &["-O3", "-arch=native"],
        environment: Vec::new(),
        twins: Some(("cuda", "cu")),
    };
    let contenders = [Contender::falx(&options.install(project)?, "cuda:*"), cuda];
    compare(&sources, &contenders, options.scale.unwrap_or(16.0), options)
}
