//! Runs clang's front end on one C++ source: once, or twice if the source tests a device macro.

use crate::attributes::Remapped;
use crate::job::{ACTIONS, Job};
use crate::sources::{self, Listing, Source, Sources};
use crate::{Build, device_pass, modules, preamble, preprocessed};
use anyhow::{Context, Result};
use falx_compiler::DebugInfo;
use std::collections::HashSet;
use std::fs;
use std::io::{Write, stderr, stdout};
use std::path::{Path, PathBuf};
use std::process::Output;

/// A job that has run.
pub struct Parse {
    job: Job,
    /// Where its result is.
    pub result: PathBuf,
    /// The headers that it has read, apart from precompiled ones.
    headers: Vec<PathBuf>,
    ran: Output,
}

pub struct Parsed {
    /// What both parses are made from.
    job: Job,
    pub host: Parse,
    pub device: Option<Parse>,
}

/// Runs `job`, with its results in the scratch folder, and shows what clang has to say.
///
/// What the files are foreseen to need is usually right. If clang reads others that need more, as
/// when a macro names a header, all is done again.
pub fn run(build: &Build, job: &Job) -> Result<Parsed> {
    let mut job = with_input_in_file(build, job)?;
    let mut sources = Sources::new(&job);
    let foreseen = sources.foresee(&job);
    let mut is_twice = foresees_two(build, &job, &sources, &foreseen)?;
    let mut remapped = Remapped::new(build, &mut job, &foreseen)?;
    loop {
        let (host, device) = if is_twice {
            let [host, device] = side_by_side(build, &job, passes(build, &job)?)?;
            (host, Some(device))
        } else {
            (parse(build, job.clone(), "host", job.debug_info())?, None)
        };
        let parsed = Parsed { job: job.clone(), host, device };
        let lacks_pass = !is_twice && needs_two(&job, &parsed.host.headers);
        let mut unforeseen = sources.add(&parsed.host.headers);
        unforeseen.extend(parsed.device.iter().flat_map(|parse| sources.add(&parse.headers)));
        if !remapped.add(build, &mut job, &unforeseen)? && !lacks_pass {
            report(&parsed)?;
            if let Some(module) = modules::output(&job) {
                modules::keep_device_side(build, module, is_twice)?;
            }
            return Ok(parsed);
        }
        is_twice |= lacks_pass;
    }
}

/// Parses again, with types in the debug information, and for the device with the bodies that
/// clang emits only for an optimiser, as of an `extern template`. `None` if that fails.
pub fn in_detail(build: &Build, parsed: &Parsed) -> Result<Option<[Parse; 2]>> {
    let mut job = parsed.job.clone();
    job.remove(&["-dependency-file", "-MT"], 1);
    modules::redirect_output(&mut job, &build.scratch.path().join("unused.pcm"));
    let [host, mut device] = if parsed.device.is_some() {
        passes(build, &job)?
    } else {
        [(); 2].map(|()| device_pass::with_types(&job))
    };
    let level = job.arguments.iter().rfind(|option| option.as_encoded_bytes().starts_with(b"-O"));
    if level.is_none_or(|level| level == "-O0") {
        device.include_instead_of_precompiled();
        device.insert(["-O1", "-U__OPTIMIZE__", "-D__NO_INLINE__"]);
    }
    let parses = side_by_side(build, &job, [host, device])?;
    Ok(parses.iter().all(|parse| parse.ran.status.success()).then_some(parses))
}

/// A pipe can be read only once, so its text goes in a file that takes its name.
fn with_input_in_file(build: &Build, job: &Job) -> Result<Job> {
    let (mut job, input) = (job.clone(), job.input());
    if input == "-" || !input.is_file() {
        let path = if input == "-" { Path::new("/dev/stdin") } else { input };
        let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let file = build.scratch.path().join("stdin");
        fs::write(&file, [b"#line 1 \"<stdin>\"\n", &text[..]].concat())?;
        job.set_input(&file);
        job.insert(["-iquote", "."]);
    }
    Ok(job)
}

/// Whether a job that is `foreseen` to read some files has a device pass.
fn foresees_two(build: &Build, job: &Job, sources: &Sources, foreseen: &[Source]) -> Result<bool> {
    if preprocessed::device_part(job).is_some()
        || modules::have_device_side(job)
        || sources.has_sycl && !build.arguments.device_macros.is_empty()
    {
        return Ok(true);
    }
    // The parse will not list the headers that the user has precompiled.
    let has_unknown = job.has("-include-pch")
        && foreseen.iter().any(|file| sources::computes_an_include(&file.text));
    let may = has_unknown || device_pass::is_needed(job, sources, foreseen);
    Ok(may && needs_two(job, &preprocess(build, job)?))
}

fn needs_two(job: &Job, headers: &[PathBuf]) -> bool {
    let mut sources = Sources::new(job);
    let read = sources.add(&[headers, &sources::roots(job)].concat());
    device_pass::is_needed(job, &sources, &read)
}

/// The headers that a job reads.
fn preprocess(build: &Build, job: &Job) -> Result<Vec<PathBuf>> {
    let mut scan = job.clone();
    scan.include_instead_of_precompiled();
    scan.remove(&ACTIONS, 0);
    scan.remove(&["-o", "-dependency-file", "-MT", "-header-include-file"], 1);
    scan.insert(["-Eonly"]);
    let listing = Listing::request(&mut scan, build.scratch.path().join("scan.dot"));
    // The parse reports whatever is wrong.
    scan.output(build)?;
    Ok(listing.read())
}

/// The host's job and the device's.
fn passes(build: &Build, job: &Job) -> Result<[Job; 2]> {
    let [host, mut device] = device_pass::jobs(job);
    device.insert(&build.arguments.device_macros);
    modules::use_device_side(build, &mut device);
    if device.has("-dependency-file") {
        device.remove(&["-dependency-file"], 1);
        device.insert([Path::new("-dependency-file"), &build.scratch.path().join("device.d")]);
    }
    if let Some(text) = preprocessed::device_part(job) {
        let file = build.scratch.path().join("device.ii");
        fs::write(&file, text)?;
        device.set_input(&file);
        Remapped::for_job(build, &mut device)?;
    }
    Ok([host, device])
}

fn side_by_side(build: &Build, original: &Job, [host, device]: [Job; 2]) -> Result<[Parse; 2]> {
    let asked = original.debug_info();
    std::thread::scope(|scope| {
        let device = scope.spawn(|| parse(build, device, "device", asked));
        let host = parse(build, host, "host", asked)?;
        let device = device.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok([host, device])
    })
}

fn parse(build: &Build, mut job: Job, side: &str, asked: DebugInfo) -> Result<Parse> {
    let result = build.scratch.path().join(side);
    if !job.makes_module() {
        job.remove(&["-o"], 1);
        job.insert([Path::new("-o"), &result]);
    }
    // Full debug information would come out in another order, and builds must be reproducible.
    if !job.preprocesses() && !job.makes_module() && asked != DebugInfo::Full {
        preamble::add(build, &mut job, &result.with_extension("pch"))?;
    }
    let listing = Listing::request(&mut job, result.with_extension("dot"));
    let ran = job.output(build)?;
    Ok(Parse { job, result, headers: listing.read(), ran })
}

fn report(Parsed { job, host, device }: &Parsed) -> Result<()> {
    stdout().write_all(&host.ran.stdout)?;
    stderr().write_all(&host.ran.stderr)?;
    host.job.check(host.ran.status)?;
    let Some(device) = device else { return Ok(()) };
    let [said, says] = [host, device].map(|parse| String::from_utf8_lossy(&parse.ran.stderr));
    let further = device_pass::further_diagnostics(&said, &says);
    if !further.is_empty() {
        eprint!("In the device pass of {}:\n{further}", job.input().display());
    }
    device.job.check(device.ran.status)?;

    let known: HashSet<_> = host.headers.iter().collect();
    if let Some(file) = job.value("-dependency-file")
        && device.headers.iter().any(|header| !known.contains(header))
    {
        let rules = fs::read(device.result.with_extension("d"))?;
        match file == "-" {
            true => stdout().write_all(&rules)?,
            false => fs::File::options().append(true).open(file)?.write_all(&rules)?,
        }
    }
    Ok(())
}
