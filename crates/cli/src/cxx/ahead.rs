//! Lowers kernels ahead of time.

use crate::Build;
use anyhow::Result;
use falx_compiler::Job;
use falx_image::{Image, Kernel, Prebuilt};
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Default)]
pub struct Outcome {
    pub lowered: Vec<Prebuilt>,
    /// The names of the kernels that import something that none of the images has.
    pub incomplete: Vec<String>,
}

/// Lowers each kernel for the targets that its image or the command line asks for, unless one of
/// `images` already has the result.
pub fn lower_missing(build: &Build, images: &[Image]) -> Result<Outcome> {
    let key = |built: &Prebuilt| (built.code_hash, built.kernel, built.target);
    let mut present: HashSet<_> =
        images.iter().flat_map(|image| &image.prebuilt).map(key).collect();
    let exports = images.iter().rev().flat_map(|image| &image.exports);
    let imports_of = exports.map(|export| (&*export.symbol, &*export.needs.imports)).collect();
    let options = build.toolchain.options();

    let mut outcome = Outcome::default();
    for image in images {
        let targets: BTreeSet<_> =
            image.ahead_of_time.iter().chain(&build.arguments.targets).collect();
        for (index, kernel) in (0..).zip(&image.kernels).filter(|_| !targets.is_empty()) {
            if !is_complete(kernel, &imports_of) {
                outcome.incomplete.push(kernel.name.clone());
                continue;
            }
            for &&target in
                targets.iter().filter(|&&&t| present.insert((image.code_hash, index, t)))
            {
                let job =
                    Job { image, kernel: index, libraries: images, target, specialisation: None };
                let binary = falx_compiler::lower(job, &options)?.binary;
                outcome.lowered.push(Prebuilt {
                    code_hash: image.code_hash,
                    kernel: index,
                    target,
                    binary,
                });
            }
        }
    }
    Ok(outcome)
}

/// Whether all that a kernel imports is exported. `imports_of` has what each export imports.
fn is_complete(kernel: &Kernel, imports_of: &HashMap<&str, &[String]>) -> bool {
    let mut pending: Vec<_> = kernel.needs.imports.iter().collect();
    let mut seen = HashSet::new();
    while let Some(symbol) = pending.pop() {
        let Some(further) = imports_of.get(symbol.as_str()) else { return false };
        pending.extend(further.iter().filter(|&next| seen.insert(next)));
    }
    true
}
