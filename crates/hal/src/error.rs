//! How adapters fail.

/// The result of an adapter's call.
pub type Result<T> = std::result::Result<T, Error>;

/// What the core needs to know about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Memory is short. The device stays usable.
    OutOfMemory,
    /// The device can never be used again, as after an illegal address.
    Lost,
    /// The driver, the device or a feature is absent.
    Unsupported,
    /// A binary could not be loaded.
    Build,
    /// The device cannot run a launch of this shape.
    LaunchShape,
    /// An argument is wrong.
    Invalid,
    /// Anything else.
    Other,
}

/// A failure, with a message for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What kind it is.
    pub kind: ErrorKind,
    /// The cause and, where there is one, the remedy.
    pub message: String,
}

impl Error {
    /// Makes an error.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}
