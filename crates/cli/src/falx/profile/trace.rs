//! Reads the files that `FALX_TRACE` writes, which have one event on each line.

use anyhow::{Context, Result};
use serde::Deserialize;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

const KERNEL_COLOURS: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    ph: String,
    cat: String,
    name: String,
    pid: u32,
    tid: u64,
    ts: f64,
    dur: f64,
    args: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    name: String,
    origin: u64,
    bytes: u64,
    command: u64,
    after: Vec<u64>,
}

/// What some slices have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kind {
    pub category: String,
    pub name: String,
}

impl Kind {
    /// Whether its slices are commands, and not what a host thread does.
    pub fn is_command(&self) -> bool {
        !["wait", "jit", "cache"].contains(&&*self.category)
    }
}

pub struct Slice {
    /// An index into [`Trace::kinds`].
    pub kind: usize,
    /// An index into [`Trace::tracks`].
    pub track: usize,
    /// In microseconds, like its length.
    pub start: f64,
    pub length: f64,
    pub bytes: u64,
    /// Its process and its number there, if it is a command of a queue.
    pub command: Option<(u32, u64)>,
    /// The numbers of the commands that it follows.
    pub after: Vec<u64>,
}

#[derive(Default)]
pub struct Trace {
    pub kinds: Vec<Kind>,
    /// By kind: what tells the page's colour for it. Kernels take turns among several.
    pub classes: Vec<String>,
    pub tracks: Vec<String>,
    /// In order of their starts.
    pub slices: Vec<Slice>,
}

impl Trace {
    pub fn read(mut files: Vec<PathBuf>) -> Result<Self> {
        files.sort();
        let (mut trace, mut kinds, mut tracks) = (Self::default(), HashMap::new(), HashMap::new());
        // Each process counts time from its own start.
        let (mut first_origin, mut shift) = (None, 0.0);
        for path in &files {
            let file =
                File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            // A process that was killed, or is still running, may leave half a line.
            let lines = BufReader::new(file).lines().map_while(Result::ok);
            for event in lines
                .filter_map(|line| serde_json::from_str::<Event>(line.trim_end_matches(',')).ok())
            {
                let Event { ph, cat: category, name, pid, tid, ts: start, dur: length, args } =
                    event;
                if ph == "M" && name == "process_name" {
                    let first = *first_origin.get_or_insert(args.origin);
                    shift = args.origin.wrapping_sub(first) as i64 as f64;
                } else if ph == "M" && name == "thread_name" {
                    tracks.insert((pid, tid), trace.tracks.len());
                    trace.tracks.push(if files.len() == 1 {
                        args.name
                    } else {
                        format!("[{pid}] {}", args.name)
                    });
                } else if let ("X", Some(&track)) = (&*ph, tracks.get(&(pid, tid))) {
                    let kind = *kinds.entry(Kind { category, name }).or_insert_with_key(|kind| {
                        trace.kinds.push(kind.clone());
                        trace.kinds.len() - 1
                    });
                    let command = (args.command != 0).then_some((pid, args.command));
                    trace.slices.push(Slice {
                        kind,
                        track,
                        start: start + shift,
                        length,
                        bytes: args.bytes,
                        command,
                        after: args.after,
                    });
                }
            }
        }
        trace.slices.sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut colours = (0..KERNEL_COLOURS).cycle();
        let class = |kind: &Kind| match &*kind.category {
            "kernel" => format!("kernel k{}", colours.next().unwrap_or(0)),
            category => super::escape(category),
        };
        trace.classes = trace.kinds.iter().map(class).collect();
        Ok(trace)
    }
}
