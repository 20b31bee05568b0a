//! Compares falx's CPU device with DPC++ and others.

use super::{Contender, Options, compare, select};
use crate::project::Project;
use crate::setup::{self, Need};
use anyhow::Result;
use std::env;
use std::ffi::OsString;
use std::path::{self, Path};

const OPENMP: &[&str] =
    &["-O3", "-march=native", "-fopenmp", "-fno-math-errno", "-fveclib=libmvec"];
const ADAPTIVECPP: [(&str, &[&str]); 2] = [
    ("acpp generic", &["-O3", "-march=native", "--acpp-targets=generic"]),
    ("acpp omp", &["-O3", "-march=native", "--acpp-targets=omp"]),
];

pub fn run(project: &Project, options: &Options) -> Result<()> {
    let sources = select(project, &options.names)?;
    if options.peer.is_none() {
        setup::ensure(project, &[Need::Dpcpp])?;
    }
    let root = path::absolute(options.peer.clone().unwrap_or_else(|| setup::dpcpp(project)))?;
    let prefix = options.install(project)?;
    let mut contenders = vec![Contender::falx(&prefix, "cpu:*"), dpcpp(&root)?];
    if options.all {
        setup::ensure(project, &[Need::OpenCl, Need::BuildTools])?;
        let with = |name, selector, variables: &[(&'static str, OsString)]| {
            let mut contender = Contender { name, ..Contender::falx(&prefix, selector) };
            contender.environment.extend_from_slice(variables);
            contender
        };
        let opencl = |name, root: &Path, driver: &str| {
            let driver = ("OCL_ICD_VENDORS", root.join("etc/OpenCL/vendors").join(driver).into());
            with(name, "opencl:*", &[("LD_LIBRARY_PATH", root.join("lib").into()), driver])
        };
        contenders.extend([
            with("one lane", "cpu:*", &[("FALX_CPU_LANES", "1".into())]),
            opencl("via Intel", &root, "intel-ocl-cpu.icd"),
            opencl("via PoCL", &setup::opencl(project), "pocl.icd"),
            Contender {
                flags: OPENMP,
                twins: Some(("openmp", "cpp")),
                ..with("OpenMP", "cpu:*", &[])
            },
        ]);
    }
    if let Some(root) = &options.adaptivecpp {
        let compiler = path::absolute(root.join("bin/acpp"))?;
        contenders.extend(ADAPTIVECPP.map(|(name, flags)| Contender {
            name,
            compiler: compiler.clone(),
            flags,
            // Its warnings go to standard output, among the figures.
            environment: vec![("ACPP_DEBUG_LEVEL", "0".into())],
            twins: None,
        }));
    }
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
