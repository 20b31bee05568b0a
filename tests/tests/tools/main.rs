//! The checker, the trace, `falx profile`, `falx explain`, tuning, gdb and perf, on the programs of
//! `tests/tools`.

mod check;
mod debuggers;
mod explain;
mod rust;
mod sweep;
mod trace;
mod tuning;

use falx_tests::*;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::OnceLock;

/// A program of `tests/tools`, which the first test to need it compiles.
struct Program {
    name: &'static str,
    flags: &'static [&'static str],
    built: OnceLock<(Sandbox, Outcome)>,
}

static WRONG: Program = Program::new("wrong", &["-g", "-O2"]);
static RIGHT: Program = Program::new("right", &["-O2"]);
static SLOW: Program = Program::new("slow", &["-g", "-O2"]);
static STEPPED: Program = Program::new("stepped", &["-g", "-O0"]);

impl Program {
    const fn new(name: &'static str, flags: &'static [&'static str]) -> Self {
        Self { name, flags, built: OnceLock::new() }
    }

    fn source(&self) -> PathBuf {
        repository().join(format!("tests/tools/{}.cpp", self.name))
    }

    fn path(&self) -> PathBuf {
        let (sandbox, outcome) = self.built.get_or_init(|| {
            let sandbox = Sandbox::new();
            let outcome =
                sandbox.cxx().args(self.flags).arg(self.source()).args(["-o", self.name]).run();
            (sandbox, outcome)
        });
        outcome.clone().succeeded();
        sandbox.path(self.name)
    }

    fn lines(&self, mark: &str) -> Vec<String> {
        marked_lines(&self.source(), mark)
    }
}

/// `file:line` for each line that ends in the comment `@mark`.
fn marked_lines(file: &Path, mark: &str) -> Vec<String> {
    let (source, name) = (fs::read_to_string(file).unwrap(), file.file_name().unwrap().display());
    let marked = source.lines().zip(1..).filter(|(text, _)| text.ends_with(&format!("// @{mark}")));
    marked.map(|(_, number)| format!("{name}:{number}")).collect()
}

/// A command whose kernels run on the CPU.
fn on_cpu(mut command: Command) -> Command {
    command.env("ONEAPI_DEVICE_SELECTOR", "cpu:*");
    command
}

/// A trial for each function, under its name.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(trial(concat!(module_path!(), "::", stringify!($test)).trim_start_matches("tools::"), $test)),*]
    };
}
use trials;

type Verdict = Result<(), &'static str>;

fn main() -> ExitCode {
    let all = [
        check::all(),
        debuggers::all(),
        explain::all(),
        trace::all(),
        rust::all(),
        sweep::all(),
        tuning::all(),
    ];
    run_trials(all.into_iter().flatten().collect())
}
