//! `falx deploy`: makes a folder in which a program runs on a machine without falx.
//!
//! The folder has the program and its libraries side by side, and all else in `falx/`.

mod bundle;
mod elf;
mod licences;

use crate::{doctor, size};
use anyhow::{Context, Result, bail, ensure};
use bundle::{Bundle, RUNTIME, Rules};
use elf::Elf;
use falx_core::program::deployed;
use falx_core::{filter, jit};
use falx_image::{Image, Isa};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

const PRIVATE: &str = "falx";
const JIT: &str = "falx/falx-jit";
const LICENCES: &str = "falx/licenses";

#[derive(clap::Args)]
pub struct Arguments {
    /// A program or a shared library, such as a Python extension module.
    app: PathBuf,
    /// The folder to make. An earlier deployment there is brought up to date.
    dir: PathBuf,
    /// Also take this program or library, such as a plug-in that APP opens.
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// Leave the libraries whose names start so to the other machine.
    #[arg(long, value_name = "NAME")]
    leave: Vec<String>,
    /// Also take NVIDIA's libdevice, under NVIDIA's licence. Maths on its GPUs needs that.
    #[arg(long)]
    libdevice: bool,
    /// Run the program on this device, and take the code that it gets: a term as `falx ls` shows,
    /// such as cuda:0, or a CPU level, such as avx2.
    #[arg(long, value_name = "DEVICE", value_delimiter = ',')]
    warm: Vec<String>,
    /// With --warm: the command to run. The default is APP without arguments.
    #[arg(last = true, requires = "warm")]
    command: Vec<OsString>,
}

pub fn run(out: &mut impl Write, arguments: &Arguments) -> Result<()> {
    let Arguments { app, dir, .. } = arguments;
    let own: Vec<_> = std::iter::once(app).chain(&arguments.with).collect();
    let prefix = doctor::prefix()?;
    let rules = Rules { runtime: &prefix.join("lib").join(RUNTIME), leave: &arguments.leave };
    let mut bundle = Bundle::default();
    for file in &own {
        bundle.add(file, Path::new(""), &rules)?;
    }
    let holders = holders_of_the_runtime(&own, &bundle)?;
    let jit = prefix.join("lib").join(JIT);
    bundle.add(&jit, PRIVATE.as_ref(), &rules)?;
    if arguments.libdevice {
        add_libdevice(&mut bundle, &jit)?;
    }

    let mut table = String::new();
    for (place, bytes) in bundle.files.iter().filter(|(place, _)| !place.starts_with(LICENCES)) {
        let licence = match own.iter().find(|file| file.file_name() == Some(place.as_os_str())) {
            Some(file) if holders.contains(file) => licences::with_runtime(),
            Some(_) => "yours".into(),
            None => licences::of(place),
        };
        table += &format!("{:24} {:>10}  {licence}\n", place.display(), size(bytes.len() as u64));
    }
    add_records(&mut bundle, &prefix, &table)?;
    write(&bundle, dir)?;

    let glibc: Vec<_> = bundle.glibc.iter().map(u32::to_string).collect();
    let left: String = bundle.left.iter().map(|name| format!(", {name}")).collect();
    writeln!(out, "{table}\nThe other machine needs glibc {} or later{left}.", glibc.join("."))?;
    if !arguments.libdevice {
        writeln!(out, "Maths on NVIDIA GPUs needs a CUDA toolkit there, or --libdevice.")?;
    }
    for device in &arguments.warm {
        let entries = warm(arguments, device).with_context(|| {
            format!("{} is whole, but has no warm cache for {device}", dir.display())
        })?;
        writeln!(out, "The warm cache has {entries} entries for {device}.")?;
    }
    Ok(())
}

/// Those of the user's files that have the runtime inside them. Fails if none uses falx.
fn holders_of_the_runtime<'a>(own: &[&'a PathBuf], bundle: &Bundle) -> Result<Vec<&'a PathBuf>> {
    let (mut holders, mut has_kernels) = (Vec::new(), false);
    for source in bundle.sources() {
        let elf = Elf::read(source)?;
        let is_holder = elf.section(deployed::MARK_SECTION).is_some();
        let has_image = elf.section(Image::SECTION).is_some();
        ensure!(
            !has_image || is_holder || bundle.files.contains_key(Path::new(RUNTIME)),
            "{} was built by an earlier `cargo falx`\nhelp: build it again",
            source.display()
        );
        has_kernels |= has_image;
        let is_source = |file: &&&PathBuf| file.canonicalize().is_ok_and(|it| it == *source);
        holders.extend(own.iter().filter(is_source).filter(|_| is_holder));
    }
    ensure!(
        has_kernels || bundle.files.contains_key(Path::new(RUNTIME)),
        "{} has no kernels, and does not link falx\nhelp: build it with falx++ or `cargo falx`, or \
         name the library that it opens with --with. What plain cargo builds needs nothing beside it",
        own[0].display()
    );
    Ok(holders)
}

fn add_libdevice(bundle: &mut Bundle, jit: &Path) -> Result<()> {
    let library = jit.parent().and_then(falx_image::jit::find_libdevice);
    let library = library.context("there is no libdevice; set FALX_LIBDEVICE to a toolkit's")?;
    // An install has the licence beside it, and a toolkit has it at its top.
    let places = ["libdevice-license.txt", "../../EULA.txt", "../../LICENSE", "../../License.txt"];
    let licence = places.iter().find_map(|name| fs::read(library.with_file_name(name)).ok());
    let licence = licence.unwrap_or_else(|| b"See the licence of NVIDIA's CUDA toolkit.\n".into());
    bundle.files.insert("falx/libdevice.10.bc".into(), read(&library)?);
    bundle.files.insert(Path::new(LICENCES).join(places[0]), licence);
    Ok(())
}

/// Adds the licences, and the identity by which caches know this `falx-jit`.
fn add_records(bundle: &mut Bundle, prefix: &Path, table: &str) -> Result<()> {
    let mut identity = blake3::Hasher::new();
    for (_, bytes) in bundle.files.iter().filter(|(place, _)| place.starts_with(PRIVATE)) {
        identity.update(bytes);
    }
    let identity = format!("{}\n", identity.finalize());
    bundle.files.insert(Path::new(PRIVATE).join(deployed::IDENTITY), identity.into());

    for name in ["LICENSE-APACHE", "LICENSE-MIT", "crates.txt"] {
        let text = read(&prefix.join("share/licenses/falx").join(name))?;
        bundle.files.insert(Path::new(LICENCES).join(name), text);
    }
    bundle.files.insert(Path::new(LICENCES).join("files.txt"), table.into());
    Ok(())
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

/// Replaces nothing but an earlier deployment's files, and each by rename, as it may be running.
fn write(bundle: &Bundle, dir: &Path) -> Result<()> {
    let identity = Path::new(PRIVATE).join(deployed::IDENTITY);
    let earlier = fs::read(dir.join(&identity)).ok();
    ensure!(!bundle.files.contains_key(Path::new(PRIVATE)), "a program cannot be named {PRIVATE}");
    for path in bundle.files.keys().map(|place| dir.join(place)) {
        let is_source = |it: PathBuf| bundle.sources().any(|source| *source == it);
        let is_taken = path.symlink_metadata().is_ok();
        if is_taken && (earlier.is_none() || path.canonicalize().is_ok_and(is_source)) {
            bail!("{} would be replaced\nhelp: name a folder of its own", path.display());
        }
    }
    if earlier.is_some_and(|earlier| earlier != bundle.files[&identity]) {
        // What another `falx-jit` has made would never be found.
        _ = fs::remove_dir_all(deployed::cache_folder(&dir.join(JIT)));
    }
    // The identity comes first, so that a deployment that is cut short can be made again.
    let first = bundle.files.get_key_value(&identity);
    for (place, bytes) in first.into_iter().chain(&bundle.files) {
        let path = dir.join(place);
        let put = || -> Result<()> {
            let folder = path.parent().context("it has no folder")?;
            fs::create_dir_all(folder)?;
            let mode = if bytes.starts_with(b"\x7fELF") { 0o777 } else { 0o666 };
            let mut file = tempfile::Builder::new();
            let mut file =
                file.permissions(fs::Permissions::from_mode(mode)).tempfile_in(folder)?;
            file.write_all(bytes)?;
            file.persist(&path)?;
            Ok(())
        };
        put().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Runs the program with the deployed `falx-jit` and an empty cache, and ships what that then holds.
fn warm(Arguments { app, dir, command, .. }: &Arguments, device: &str) -> Result<usize> {
    let dir = std::path::absolute(dir)?;
    let mut run = match command.split_first() {
        Some((program, _)) => Command::new(program),
        None => Command::new(dir.join(app.file_name().unwrap_or_default())),
    };
    run.args(command.iter().skip(1));
    match device.parse::<Isa>() {
        Ok(isa) => run.env(filter::VARIABLE, "cpu:*").env("FALX_CPU_ISA", isa.name()),
        Err(_) if device.contains(':') => run.env(filter::VARIABLE, device),
        Err(_) => run.env(filter::VARIABLE, format!("{device}:*")),
    };
    let cache = tempfile::tempdir()?;
    run.env(jit::VARIABLE, dir.join(JIT)).env("FALX_CACHE_DIR", cache.path());
    run.env("FALX_CACHE_MAX_SIZE", "64G").env_remove("FALX_CHECK");
    let name = run.get_program().display().to_string();
    let help =
        "help: give a command that runs kernels after `--`, and a device that `falx ls` shows";
    let status = run.status().with_context(|| format!("cannot run {name}\n{help}"))?;
    ensure!(status.success(), "{name} failed ({status})\n{help}");
    Ok(deployed::ship(cache.path(), &dir.join(JIT))?)
}
