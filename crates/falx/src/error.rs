//! What can go wrong.

use falx_core::Errc;
use std::{fmt, sync::Arc};

/// The result of a call that can fail.
///
/// ```
/// fn ones() -> falx::Result<Vec<u8>> {
///     falx::Buffer::filled(2, 1)?.to_vec()
/// }
/// assert_eq!(ones().unwrap(), [1, 1]);
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with a message that names the cause and, where there is one, the remedy.
///
/// ```
/// # use falx::*;
/// let queue = Queue::new()?;
/// let error = queue.for_each(8, (), |i, ()| assert!(i < 7))?.wait().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Panic);
/// assert!(error.to_string().contains("assertion failed: i < 7"));
/// queue.for_each(7, (), |i, ()| assert!(i < 7))?.wait()?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
}

/// The kind of an [`Error`].
///
/// ```
/// # use falx::*;
/// assert_eq!(Buffer::filled(usize::MAX, 0u32).unwrap_err().kind(), ErrorKind::OutOfMemory);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No device is what was asked for.
    NoDevice,
    /// A kernel or a host task panicked. The buffers that it was to write are
    /// [poisoned](crate::Buffer#poison).
    Panic,
    /// A range, a work-group or a buffer has a shape that does not fit.
    Shape,
    /// Global or local memory is short.
    OutOfMemory,
    /// The device lacks a feature.
    Unsupported,
    /// A kernel could not be compiled for the device.
    Build,
    /// An argument or an environment variable is wrong.
    Invalid,
    /// The device, its driver or the runtime failed.
    Runtime,
}

/// Where in the source a panic happened.
///
/// ```
/// # use falx::*;
/// let error = Queue::new()?.for_each(1, (), |_, ()| panic!())?.wait().unwrap_err();
/// assert_eq!(error.location().unwrap().line, line!() - 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The file, as the compiler was given it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl Error {
    /// Its kind.
    ///
    /// ```
    /// # use falx::*;
    /// assert_eq!(Device::select(|_| None::<u32>).unwrap_err().kind(), ErrorKind::NoDevice);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where the panic happened, if it is one.
    ///
    /// ```
    /// # use falx::*;
    /// let error = Queue::new()?.host_task((), |()| panic!())?.wait().unwrap_err();
    /// assert_eq!(error.location().unwrap().file, file!());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }
}

impl ErrorKind {
    #[cold]
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        let message = message.into();
        let location = (self == Self::Panic).then(|| Location::find(&message)).flatten();
        Error(Arc::new(Details { kind: self, message, location }))
    }
}

impl Location {
    /// Reads `panicked at FILE:LINE:COLUMN:` at the end of a line, as devices and the host write it.
    fn find(message: &str) -> Option<Self> {
        let (place, _) = message.split_once("panicked at ")?.1.split_once(":\n")?;
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Self { file: parts.next()?.to_owned(), line, column })
    }
}

/// Returns an error of the given [`ErrorKind`], with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::ErrorKind::$kind.because(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

#[doc(hidden)]
impl From<falx_core::Error> for Error {
    fn from(error: falx_core::Error) -> Self {
        let kind = match error.code() {
            Errc::Kernel => ErrorKind::Panic,
            Errc::NdRange => ErrorKind::Shape,
            Errc::MemoryAllocation => ErrorKind::OutOfMemory,
            Errc::FeatureNotSupported | Errc::KernelNotSupported => ErrorKind::Unsupported,
            Errc::Build => ErrorKind::Build,
            Errc::Invalid | Errc::KernelArgument | Errc::Accessor => ErrorKind::Invalid,
            _ => ErrorKind::Runtime,
        };
        kind.because(error.message())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// This is what `main` prints, so the message keeps its lines.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
