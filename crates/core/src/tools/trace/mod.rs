//! `FALX_TRACE`: writes what the runtime does to a file that Perfetto opens, and that `falx profile`
//! reads. Events go out as they happen, so it remembers only a bounded number.

mod file;

use crate::device::error::{Errc, Result};
use crate::exec::memory::MemoryOp;
use crate::exec::{Action, Work};
use crate::graph::command::{Command, Route};
use crate::graph::history::Entry;
use crate::graph::observer::Observer;
use falx_base::process::Phase;
use falx_base::sync::{AtomicU64, Lock, Ordering};
use falx_base::{os, process};
use falx_hal::now;
use file::TraceFile;
use serde_json::{Value, json};
use std::{cell::Cell, collections::BTreeMap, path::PathBuf, time::UNIX_EPOCH};

/// How many ended commands an arrow can start from, and how many queues keep their tracks.
const REMEMBERED: usize = 4096;

static TRACE: Lock<Option<Trace>> = Lock::new(None);
static TRACKS: AtomicU64 = AtomicU64::new(0);

struct Trace {
    file: TraceFile,
    path: PathBuf,
    process: u32,
    /// Once the process is exiting, any event may be the last.
    is_unbuffered: bool,
    /// By queue: each of its tracks, with the time until which that is taken. Slices on one track
    /// may not overlap, so a queue gets as many as it runs commands at once.
    queues: BTreeMap<u64, Vec<(u64, u64)>>,
    /// By command: its track, and a time within its slice.
    slices: BTreeMap<u64, (u64, u64)>,
    arrows: u64,
    failure: Option<std::io::Error>,
}

/// Starts the trace, if one is wanted.
pub(crate) fn start() -> Result<Option<&'static dyn Observer>> {
    let Some(path) = std::env::var_os("FALX_TRACE").filter(|path| !path.is_empty()) else {
        return Ok(None);
    };
    let process = std::process::id();
    let path = PathBuf::from(path);
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .map(|name| name.replace("%p", &process.to_string()));
    let path = name.map_or(path.clone(), |name| path.with_file_name(name));
    let file = TraceFile::create(&path).map_err(|error| {
        Errc::Invalid.because(format!(
            "FALX_TRACE names {}, which cannot be written: {error}",
            path.display()
        ))
    })?;
    let (queues, slices) = Default::default();
    *TRACE.lock() = Some(Trace {
        file,
        path,
        process,
        is_unbuffered: false,
        queues,
        slices,
        arrows: 0,
        failure: None,
    });

    let program = std::env::current_exe().unwrap_or_default();
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    // Times count from `origin`, in microseconds since 1970, which lines up several processes.
    let origin = UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as u64);
    let args = json!({"name": name, "origin": origin.saturating_sub(now() / 1000)});
    write(|trace| trace.add(json!({"ph": "M", "name": "process_name", "args": args})));
    extern "C" fn at_exit() {
        if process::phase() < Phase::Wrecked {
            flush();
        }
    }
    os::at_exit(at_exit);
    Ok(Some(&Tracer))
}

/// Writes out all events, and from now on each as it comes.
pub fn flush() {
    write(|trace| trace.is_unbuffered = true);
}

fn write(add: impl FnOnce(&mut Trace)) {
    let mut slot = TRACE.lock();
    // A forked child leaves the file to its parent.
    let Some(trace) = slot.as_mut().filter(|trace| trace.process == std::process::id()) else {
        return;
    };
    add(trace);
    let failure =
        trace.failure.take().or_else(|| trace.is_unbuffered.then(|| trace.file.flush().err())?);
    if let Some(error) = failure {
        os::warn(format_args!("the trace in {} stops here: {error}", trace.path.display()));
        *slot = None;
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

impl Trace {
    fn add(&mut self, mut event: Value) {
        event["pid"] = self.process.into();
        if self.failure.is_none() {
            self.failure = self.file.add(&event).err();
        }
    }

    fn new_track(&mut self, name: &str) -> u64 {
        let track = TRACKS.fetch_add(1, Ordering::Relaxed) + 1;
        self.add(json!({"ph": "M", "name": "thread_name", "tid": track, "args": {"name": name}}));
        track
    }

    fn thread_track(&mut self) -> u64 {
        static THREADS: AtomicU64 = AtomicU64::new(0);
        thread_local!(static OWN: Cell<u64> = const { Cell::new(0) });
        if OWN.get() == 0 {
            OWN.set(self.new_track(&format!(
                "host thread {}",
                THREADS.fetch_add(1, Ordering::Relaxed) + 1
            )));
        }
        OWN.get()
    }

    /// A track of a queue that is free from `start` on. It is then taken until `end`.
    fn queue_track(&mut self, queue: u64, device: &str, start: u64, end: u64) -> u64 {
        let mut tracks = self.queues.remove(&queue).unwrap_or_default();
        let row = tracks.iter().position(|&(_, taken)| taken <= start).unwrap_or_else(|| {
            let name =
                if queue == 0 { "buffer transfers".into() } else { format!("queue {queue}") };
            let row =
                if tracks.is_empty() { String::new() } else { format!(".{}", tracks.len() + 1) };
            tracks.push((self.new_track(&format!("{name}{row}{device}")), 0));
            tracks.len() - 1
        });
        tracks[row].1 = end;
        let track = tracks[row].0;
        remember(&mut self.queues, queue, tracks);
        track
    }

    fn slice(
        &mut self,
        track: u64,
        (category, name): (&str, &str),
        [start, end]: [u64; 2],
        args: Value,
    ) {
        let [ts, dur] = [start, end - start].map(microseconds);
        self.add(json!({"ph": "X", "cat": category, "name": name, "tid": track, "ts": ts, "dur": dur, "args": args}));
    }

    /// Joins the slices that hold two points, each a track and a time.
    fn arrow(&mut self, from: (u64, u64), to: (u64, u64)) {
        self.arrows += 1;
        for (phase, (track, time)) in [("s", from), ("f", to)] {
            let (id, ts) = (self.arrows, microseconds(time));
            self.add(json!({"ph": phase, "bp": "e", "cat": "dependency", "name": "dependency", "id": id, "tid": track, "ts": ts}));
        }
    }
}

fn remember<T>(map: &mut BTreeMap<u64, T>, key: u64, value: T) {
    if map.len() == REMEMBERED {
        map.pop_first();
    }
    map.insert(key, value);
}

/// Adds a slice that ends now to the calling thread's track.
fn on_thread(title: (&str, &str), start: u64, args: Value) {
    let end = now();
    write(|trace| {
        let track = trace.thread_track();
        trace.slice(track, title, [start, end], args);
    });
}

struct Tracer;

impl Observer for Tracer {
    fn needs_times(&self) -> bool {
        true
    }

    fn submitted(&self, command: u64) {
        let ts = microseconds(now());
        write(|trace| {
            let track = trace.thread_track();
            trace.add(json!({"ph": "i", "s": "t", "cat": "submit", "name": "submit", "tid": track, "ts": ts, "args": {"command": command}}));
        });
    }

    fn waited(&self, what: &str, start: u64) {
        on_thread(("wait", &format!("wait for {what}")), start, json!({}));
    }

    fn compiled(&self, kernel: &str, product: &str, start: u64, is_cached: bool) {
        let (category, verb) = if is_cached { ("cache", "cache hit") } else { ("jit", "JIT") };
        on_thread(
            (category, &format!("{verb}: {kernel}")),
            start,
            json!({"kernel": kernel, "product": product}),
        );
    }

    fn ended(&self, command: &Command, entry: &Entry, work: &Work) {
        ended(command, entry, work);
    }
}

/// The category, the name and the details of what a command has done.
fn describe(route: Route, work: &Work) -> (&'static str, &str, Value) {
    match &work.action {
        Action::Kernel(kernel) => ("kernel", kernel.name(), json!({"range": kernel.range()})),
        Action::Memory(ops) if !ops.is_empty() => {
            let name = match ops[0] {
                MemoryOp::Copy { .. } => "copy",
                MemoryOp::Fill { .. } => "fill",
                MemoryOp::Prefetch { .. } => "prefetch",
                MemoryOp::Advise { .. } => "advise",
            };
            ("copy", name, json!({"bytes": ops.iter().map(MemoryOp::bytes).sum::<usize>()}))
        }
        Action::Transfer(bytes) => ("copy", "buffer transfer", json!({"bytes": bytes})),
        Action::Replay(_) => (
            "graph",
            "graph",
            json!({"kernels": work.kernels().map(|own| own.name()).collect::<Vec<_>>()}),
        ),
        Action::Native(_) => ("native", "native command", json!({})),
        _ if matches!(route, Route::Task) => ("task", "host task", json!({})),
        _ => ("other", "empty command", json!({})),
    }
}

fn ended(command: &Command, entry: &Entry, work: &Work) {
    let (category, name, mut args) = describe(command.route, work);
    let [start, end] = command.span().unwrap_or_else(|| [now(); 2]);
    // An arrow needs a point inside each slice.
    let (serial, end) = (entry.past.latest(), end.max(start + 2));
    if serial != 0 {
        (args["command"], args["after"]) = (serial.into(), json!(entry.after));
    }
    let device = match command.route {
        Route::Executor(executor) => format!(" ({})", executor.device().info.name),
        _ => String::new(),
    };
    write(|trace| {
        let track = trace.queue_track(entry.queue, &device, start, end);
        trace.slice(track, (category, name), [start, end], args);
        for earlier in &entry.after {
            if let Some(&from) = trace.slices.get(earlier) {
                trace.arrow(from, (track, start + 1));
            }
        }
        remember(&mut trace.slices, serial, (track, end - 1));
    });
}
