//! Packs an install as a conda package, in a local channel.

use crate::command::Run;
use crate::install::{copy, write};
use crate::packages::conda_platform;
use crate::project::files_below;
use anyhow::Result;
use std::{path::Path, process::Command};

/// Makes `channel` hold a package of the install in `prefix`.
pub fn pack(tools: &Path, prefix: &Path, llvm: u32, glibc: &str, channel: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let recipe = folder.path().join("recipe.yaml");
    let (version, platform) = (env!("CARGO_PKG_VERSION"), conda_platform());
    // In conda's one `bin`, the files for clangd would configure clang itself.
    let script =
        "rm bin/clang.cfg bin/clang++.cfg && cp -R bin compat include lib share \"$PREFIX\"";
    let text = serde_json::json!({
        "package": { "name": "falx", "version": version },
        "source": { "path": prefix, "use_gitignore": false },
        "build": {
            "string": format!("llvm{llvm}_0"),
            "script": script,
            // The programs find their libraries by relative paths, and no file names the prefix.
            "dynamic_linking": { "binary_relocation": false },
        },
        "requirements": {
            "run": [
                format!("__glibc >={glibc}"),
                format!("clangxx {llvm}.*"),
                format!("libllvm{llvm}"),
                format!("sysroot_{platform} >={glibc}"),
            ],
        },
        "about": {
            "summary": "SYCL 2020 compiler and runtime",
            "license": env!("CARGO_PKG_LICENSE"),
            "license_file": "share/licenses/falx/",
        },
    });
    // YAML includes JSON.
    write(&recipe, &text.to_string())?;
    let mut build = Command::new(tools.join("bin/rattler-build"));
    build
        .args([
            "build",
            "--test=skip",
            "--package-format=conda:9",
            "--no-include-recipe",
            "--recipe",
        ])
        .arg(recipe);
    let output = folder.path().join("output");
    build.arg("--output-dir").arg(&output).read()?;
    // The rest of that folder is what the build has left behind.
    for part in [platform, "noarch"] {
        for file in files_below(&output.join(part))? {
            copy(&file, &channel.join(file.strip_prefix(&output)?))?;
        }
    }
    Ok(())
}
