//! Builds falx, then compiles and runs the example.

use crate::command::{Run, step};
use crate::setup::{self, Need};
use crate::{install, project::Project};
use anyhow::Result;
use std::{path::Path, process::Command};

pub fn run(project: &Project) -> Result<()> {
    let has_gpu = ["/dev/nvidiactl", "/dev/dxg"].iter().any(|node| Path::new(node).exists());
    let mut needs = vec![Need::Compiler];
    needs.extend(has_gpu.then_some(Need::Nvidia));
    setup::ensure(project, &needs)?;

    let prefix = project.own_prefix();
    install::native(project, &prefix)?;
    install::libdevice(project, &prefix)?;

    step("Compiling examples/mandelbulb.cpp with falx++");
    let program = project.build.join("mandelbulb");
    let mut compile = Command::new(prefix.join("bin/falx++"));
    compile.arg("-O3").arg(project.source.join("examples/mandelbulb.cpp"));
    compile.arg("-o").arg(&program).run()?;

    step("Running it");
    Command::new(&program).arg(program.with_extension("png")).run()
}
