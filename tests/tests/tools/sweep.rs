//! `FALX_CHECK` reports nothing on the behaviour tests, the cases and the benchmarks.

use crate::check::checked;
use crate::*;
use libtest_mimic::Trial;
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(900);

static WITH_LINES: Toolchain = Toolchain {
    falx_flags: &["-pthread", "-fPIC", "-gline-tables-only"],
    plain: &["c++", "-pthread"],
    library_extension: "so",
    program: "main",
};

pub fn all() -> Vec<Trial> {
    let mut all = Vec::new();
    for folder in ["tests/behaviour", "tests/cases", "bench"] {
        let is_program = |path: &PathBuf| {
            path.extension() == Some("cpp".as_ref()) || path.join("main.cpp").exists()
        };
        for source in entries(&repository().join(folder)).into_iter().filter(is_program) {
            let name = format!("sweep::{folder}/{}", stem(&source));
            all.push(trial(name, move || gets_no_report(source, folder == "bench")));
        }
    }
    all
}

fn gets_no_report(source: PathBuf, is_benchmark: bool) -> Verdict {
    slow()?;
    let case = Case::new(source, &WITH_LINES);
    let mut main = checked(case.built(), "./main".into());
    match is_benchmark {
        true => main.arg("0.02").run_within(LIMIT).succeeded(),
        // falx lets a program do this, and SYCL does not.
        false if case.name() == "free_with_work_in_flight" => main.fails().says("use after free"),
        false => main.run_within(LIMIT).printed_ok(),
    };
    Ok(())
}
