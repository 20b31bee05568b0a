//! Runs a program under a time limit, and checks how it ends.

use std::{
    fmt,
    fs::File,
    io::{Read, Seek},
    os::unix::process::CommandExt,
    process::{Command, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

/// How a program ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Its exit status.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    command: String,
}

impl Outcome {
    /// Checks that the status is 0.
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{self}");
        self
    }

    /// Checks that the status is 0 and that the last line of output is `ok`.
    #[track_caller]
    pub fn printed_ok(self) -> Self {
        assert!(self.status.success() && self.stdout.lines().last() == Some("ok"), "{self}");
        self
    }

    /// Checks that `text` is in the output or in the error output.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` from {self}"
        );
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, stdout, stderr, command } = self;
        write!(f, "{command}\n{status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

/// Ways to run a command in a test. Each panics with the command's output if it is not satisfied.
pub trait Run {
    /// Runs to the end, or kills the program and its children after `limit` and panics.
    fn run_within(&mut self, limit: Duration) -> Outcome;

    /// Runs with a limit that only a hang reaches.
    #[track_caller]
    fn run(&mut self) -> Outcome {
        self.run_within(Duration::from_secs(300))
    }

    /// Runs, and expects status 0.
    #[track_caller]
    fn succeeds(&mut self) -> Outcome {
        self.run().succeeded()
    }

    /// Runs, and expects a failure status, but no crash.
    #[track_caller]
    fn fails(&mut self) -> Outcome {
        let outcome = self.run();
        assert!(outcome.status.code().is_some_and(|code| code != 0), "no failure from {outcome}");
        outcome
    }

    /// Runs, and expects status 0 and `ok` as the last line.
    #[track_caller]
    fn prints_ok(&mut self) -> Outcome {
        self.run().printed_ok()
    }
}

impl Run for Command {
    #[track_caller]
    fn run_within(&mut self, limit: Duration) -> Outcome {
        // Files, unlike pipes, need no reader and do not wait for a child that outlives its parent.
        let files = [(); 2].map(|()| tempfile::tempfile().expect("a temporary file"));
        let [stdout, stderr] = files.each_ref().map(|file| file.try_clone().expect("a descriptor"));
        self.stdin(Stdio::null()).stdout(stdout).stderr(stderr).process_group(0);
        let command = describe(self);
        let mut child = self.spawn().unwrap_or_else(|error| panic!("{command}: {error}"));

        let group = child.id() as libc::pid_t;
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait().expect("the child is ours")));
        let in_time = ended.recv_timeout(limit);
        let status = in_time.unwrap_or_else(|_| {
            // SAFETY: this only sends a signal, to the group that was made for the child.
            unsafe { libc::killpg(group, libc::SIGKILL) };
            ended.recv().expect("a killed child ends")
        });

        let [stdout, stderr] = files.map(contents);
        let outcome = Outcome { status, stdout, stderr, command };
        assert!(in_time.is_ok(), "no end after {limit:?}: {outcome}");
        outcome
    }
}

/// The command with those of its variables that a test is likely to have set.
fn describe(command: &Command) -> String {
    let set = command.get_envs().filter_map(|(name, value)| Some((name.to_str()?, value?)));
    let set = set.filter(|(name, _)| !["LD_LIBRARY_PATH", "XDG_CACHE_HOME"].contains(name));
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let set = set.map(|(name, value)| format!("{name}={value:?}"));
    set.chain(words.map(|word| format!("{word:?}"))).collect::<Vec<_>>().join(" ")
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("the output is readable");
    String::from_utf8_lossy(&bytes).into_owned()
}
