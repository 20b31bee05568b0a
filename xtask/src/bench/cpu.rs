//! Compares falx's CPU device with DPC++ and others.

use super::{Contender, Options, compare, select};
use crate::project::Project;
use crate::setup::{self, Need};
use anyhow::Result;
use std::env;
use std::path::{self, Path};

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let sources = select(project, &options.names)?;
    if options.peer.is_none() {
        setup::ensure(project, &[Need::Dpcpp])?;
    }
    let root = path::absolute(options.peer.clone().unwrap_or_else(|| setup::dpcpp(project)))?;
    let contenders = [Contender::falx(&options.install(project)?, "cpu:*"), dpcpp(&root)?];
    compare(&sources, &contenders, options.scale.unwrap_or(1.0), options)
}

fn dpcpp(root: &Path) -> Result<Contender> {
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
    Ok(Contender { name: "DPC++", compiler, flags: &["-fsycl", "-O3"], environment, twins: None })
}
