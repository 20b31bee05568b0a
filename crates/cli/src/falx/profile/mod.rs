//! `falx profile`: runs a program under `FALX_TRACE`, and sums up where its time went.

mod graph;
mod page;
mod table;
mod timeline;
mod trace;

use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{fs, time::Instant};

#[derive(clap::Args)]
pub struct Arguments {
    /// Also write a page with a timeline and the command graph.
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "falx-profile.html")]
    html: Option<PathBuf>,
    /// The program, and its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Gives the program's own status.
pub fn run(out: &mut impl Write, arguments: &Arguments) -> Result<ExitCode> {
    let [program, rest @ ..] = &arguments.command[..] else { unreachable!("one is required") };
    let title = arguments.command.join(" ".as_ref()).to_string_lossy().into_owned();
    // A page that cannot be written is better known before a long run.
    let page_folder = arguments
        .html
        .as_ref()
        .and_then(|page| page.parent())
        .filter(|folder| !folder.as_os_str().is_empty());
    if let Some(folder) = page_folder {
        ensure!(folder.is_dir(), "cannot write the page: there is no folder {}", folder.display());
    }

    // Each process that the program starts gets a file of its own.
    let folder = tempfile::tempdir()?;
    let start = Instant::now();
    let status =
        Command::new(program).args(rest).env("FALX_TRACE", folder.path().join("%p.json")).status();
    let status = status.with_context(|| format!("cannot run {}", program.display()))?;
    let elapsed = start.elapsed().as_secs_f64() * 1e6;

    let files: Result<Vec<_>, _> =
        fs::read_dir(folder.path())?.map(|entry| entry.map(|file| file.path())).collect();
    let trace = trace::Trace::read(files?)?;
    let table = table::Table::of(&trace);
    writeln!(out, "\n{title}: {} in all\n{table}", duration(elapsed))?;
    if let Some(path) = &arguments.html {
        let page = page::render(&title, elapsed, &trace, &table);
        fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))?;
        writeln!(out, "wrote {}", path.display())?;
    }
    if !status.success() {
        eprintln!("note: {} ended with {status}", program.display());
    }
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

/// A number of microseconds in the largest unit that it fills.
fn duration(microseconds: f64) -> String {
    match microseconds {
        1e6.. => format!("{:.2} s", microseconds / 1e6),
        1e3.. => format!("{:.2} ms", microseconds / 1e3),
        _ => format!("{microseconds:.1} µs"),
    }
}

/// Text for HTML or SVG, also within an attribute.
fn escape(text: &str) -> String {
    html_escape::encode_double_quoted_attribute(text).into_owned()
}

/// Escaped text of at most `room` characters. Names often differ only at the end, so that stays.
fn label(text: &str, room: usize) -> String {
    let letters: Vec<_> = text.chars().collect();
    if letters.len() <= room {
        return escape(text);
    }
    let (head, tail) = (&letters[..room / 3], &letters[letters.len() - (room - room / 3 - 1)..]);
    escape(&head.iter().chain(&['…']).chain(tail).collect::<String>())
}
