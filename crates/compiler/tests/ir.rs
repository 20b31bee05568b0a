//! Lowers each file in `ir/`, and checks the result with LLVM's FileCheck.
//!
//! A file defines `void @kernel(ptr %closure)`, whose closure has 64 bytes, and may call what
//! `builtins.ll` declares. Each line `; RUN PREFIX KIND DIMENSIONS TARGET STAGE [X Y Z]` is one
//! test, whose expectations start with `PREFIX`. `TARGET` is like `avx2x8`, `sm_90`, `spirv16` or
//! `vulkan32`, and the last three numbers are the work-group size to specialise on. A line `; FACTS PREFIX SIZE
//! WORD...` adds the facts of a launch of `SIZE` work-items along each axis. Each word is 8 bytes
//! of its closure: a number, or `@N` for an aligned pointer into allocation `N`, or `@N+` for one
//! that is not. `STAGE` is the name of a pass or a stage to stop after, or `only=PASS` to run that
//! pass alone on the file. With `refused` as its stage, lowering must fail, and the expectations
//! are of the error. With a line `; PANICS`, its failed assertions count as Rust's panics.
//! A line `; CHOOSE PREFIX lanes=8,jam=2` makes choices for the compiler. With a line `; HALF_WARPS`, the
//! kernel requires sub-groups of 16.

use falx_compiler::{Job, Options};
use falx_image::Target;
use falx_image::facts::{Fact, Facts, Field, FieldKind};
use falx_image::jit::Specialisation;
use falx_image::spirv::{Features, Spirv};
use libtest_mimic::{Arguments, Failed, Trial};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ir")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        for run in text.lines().filter_map(|line| line.strip_prefix("; RUN ")) {
            let (path, text, run) = (path.clone(), text.clone(), run.to_owned());
            let name = format!("{} ({run})", path.file_stem().unwrap().display());
            trials.push(Trial::test(name, move || check(&path, &text, &run)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(path: &Path, text: &str, run: &str) -> Result<(), Failed> {
    let words: Vec<_> = run.split_whitespace().collect();
    let [prefix, kind, dimensions, target, stage, ref size @ ..] = words[..] else {
        return Err("a RUN line is too short".into());
    };
    let kind = ["single", "range", "nd_range"].iter().position(|known| *known == kind).unwrap();
    let unit = format!(
        "{text}
        {}
        define void @name() {{ ret void }}
        declare ptr @__falx_kernel(ptr, ptr, i32, i32, i64, i64)
        define ptr @launch() {{
          %k = call ptr @__falx_kernel(ptr @kernel, ptr @name, i32 {kind}, i32 {dimensions}, i64 64, i64 8)
          ret ptr %k
        }}",
        include_str!("builtins.ll"),
    );
    let outlined = falx_compiler::outline(unit.as_bytes())?;
    let facts = text.lines().find_map(|line| line.strip_prefix(&format!("; FACTS {prefix} ")));
    let settings = text.lines().find_map(|line| line.strip_prefix(&format!("; CHOOSE {prefix} ")));
    let fixes_groups = !size.is_empty() || facts.is_some();
    let specialisation = (fixes_groups || settings.is_some()).then(|| Specialisation {
        group_size: [0, 1, 2]
            .map(|axis| size.get(axis).map_or(fixes_groups.into(), |n| n.parse().unwrap())),
        settings: settings.map(|text| falx_image::tuning::parse(text).unwrap()).unwrap_or_default(),
        steady_values: vec![4096],
        facts: facts.map(parse_facts),
        ..Specialisation::default()
    });
    let mut image = outlined.image().unwrap();
    if text.contains("\n; HALF_WARPS") {
        image.kernels[0].attributes.push(falx_image::Attribute::SubGroupSize(16));
    }
    let marked = text.contains("\n; PANICS").then(|| mark_as_rust(image.bitcode));
    image.bitcode = marked.as_deref().unwrap_or(image.bitcode);
    let job = Job {
        image: &image,
        kernel: 0,
        libraries: &[],
        target: parse_target(target),
        specialisation: specialisation.as_ref(),
    };
    let output = if stage == "refused" {
        let refusal = falx_compiler::lower(job, &Options::default()).err();
        format!("error: {}", refusal.ok_or("it was lowered")?)
    } else if let Some(pass) = stage.strip_prefix("only=") {
        let ir = [text, include_str!("builtins.ll")].concat();
        falx_compiler::run_alone(
            ir.as_bytes(),
            &image.kernels[0],
            job.target,
            job.specialisation,
            &Options::default(),
            pass,
        )?
    } else {
        // A stage's text is there even if a later one fails.
        falx_compiler::lower(job, &Options::default())?;
        falx_compiler::inspect(job, &Options::default(), stage)?
    };
    if output.is_empty() {
        return Err(format!("this target has no stage `{stage}`").into());
    }

    let mut file_check = Command::new("FileCheck-22");
    file_check.arg(path).args(["--check-prefix", prefix, "--dump-input=always"]);
    let mut file_check = file_check.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    file_check.stdin.take().unwrap().write_all(output.as_bytes())?;
    let verdict = file_check.wait_with_output()?;
    if verdict.status.success() { Ok(()) } else { Err(String::from_utf8(verdict.stderr)?.into()) }
}

/// Gives the entry the attribute that a Rust kernel's has.
fn mark_as_rust(bitcode: &[u8]) -> Vec<u8> {
    let pipe = |tool: &str, input: &[u8]| {
        let mut child =
            Command::new(tool).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().stdout
    };
    let text = String::from_utf8(pipe("llvm-dis-22", bitcode)).unwrap();
    pipe("llvm-as-22", text.replace("alwaysinline", "alwaysinline \"falx-panics\"").as_bytes())
}

fn parse_facts(line: &str) -> Facts {
    let parse = |word: &str| match word.strip_prefix('@') {
        Some(rest) => {
            let allocation = rest.trim_end_matches('+').parse().ok();
            (FieldKind::Pointer, Fact::of_pointer(!rest.ends_with('+'), allocation))
        }
        None => (FieldKind::Integer { bytes: 8 }, Fact::of_integer(word.parse().unwrap())),
    };
    let mut words = line.split(' ').map(parse);
    let global_size = [words.next().unwrap().1; 3];
    let fields = (0..).step_by(8).zip(words);
    let fields = fields.map(|(offset, (kind, fact))| (Field { offset, kind }, fact)).collect();
    Facts { global_size, fields }
}

fn parse_target(name: &str) -> Target {
    if let Some(sm) = name.strip_prefix("sm_") {
        return Target::Nvptx { sm: sm.parse().unwrap() };
    }
    if let Some(size) = name.strip_prefix("vulkan") {
        return Target::Vulkan(falx_image::vulkan::Vulkan::capable(size.parse().unwrap()));
    }
    if let Some(size) = name.strip_prefix("spirv") {
        let mut target = Spirv::portable(size.trim_end_matches("cpu").parse().unwrap());
        let cpu = if size == "1cpu" { Features::ITEM_LOOPS } else { Features::DOUBLE_WIDTH };
        target.features = target.features.with(cpu, size.ends_with("cpu"));
        return Target::Spirv(target);
    }
    match name.parse() {
        Ok(isa) => Target::Cpu { isa, lanes: None, libmvec: false },
        Err(_) => {
            let (isa, lanes) = name.rsplit_once('x').unwrap();
            Target::Cpu { isa: isa.parse().unwrap(), lanes: lanes.parse().ok(), libmvec: false }
        }
    }
}
