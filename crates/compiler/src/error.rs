//! What can go wrong, and how it is told.

use std::fmt;

/// Why the compiler gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's device code does things that no device can do.
    #[error("{}", .0.iter().map(Rejection::to_string).collect::<Vec<_>>().join("\nerror: "))]
    Rejected(Vec<Rejection>),
    /// The input is sound, but beyond this target or this machine.
    #[error("{0}")]
    Unsupported(String),
    /// The input is not what the other parts of falx produce.
    #[error("{0}")]
    BadInput(String),
    /// A fault in falx or in LLVM.
    #[error("internal error in the kernel compiler; please report it with the source: {0}")]
    Bug(String),
}

/// One thing in device code that a device cannot run.
#[derive(Debug)]
pub struct Rejection {
    /// What the kernel does, as a sentence.
    pub summary: String,
    /// The calls that lead there, from the kernel down.
    pub chain: Vec<Frame>,
    /// What to do instead.
    pub help: &'static str,
}

/// One function in a call chain.
#[derive(Debug)]
pub struct Frame {
    /// Its name.
    pub function: String,
    /// The `file:line` in it that leads on, if the IR had debug information.
    pub line: Option<String>,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary)?;
        let line = |frame: &Frame| frame.line.clone().unwrap_or_default();
        let width = self.chain.iter().map(|frame| line(frame).chars().count()).max().unwrap_or(0);
        for frame in &self.chain {
            writeln!(f, "  {:width$}  {}", line(frame), frame.function)?;
        }
        write!(f, "help: {}", self.help)
    }
}
