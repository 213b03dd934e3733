//! The one error type of alpaka-rs and of the crates built on it.

use std::fmt;

/// The result of any call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for code that reacts to an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument does not fit: unequal lengths, a bad root, a buffer on the wrong device.
    InvalidInput,
    /// An `ALPAKA_*` variable, or its counterpart in code, has a bad value.
    Setting,
    /// There is no such device, or its runtime is missing.
    NoDevice,
    /// An allocation cannot be had.
    OutOfMemory,
    /// The device lacks something that the call needs, such as `f64`.
    Unsupported,
    /// A kernel cannot be compiled for the device.
    Compile,
    /// A running kernel failed a check or panicked.
    Kernel,
    /// A vendor's runtime reported a failure.
    Driver,
    /// Ranks called a collective with arguments that disagree.
    Mismatch,
    /// The launcher, the network or another rank failed.
    Communication,
    /// A wait passed the time limit that the user set.
    Timeout,
}

/// A failure, with a message that says what happened, where, and what to do.
///
/// `Debug` prints the message too, so that `fn main() -> Result<()>` ends readably.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.1)]
// Boxed, so that `Result<()>` is returned in a register on hot paths.
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    /// An error of `kind` with this message.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new((kind, message.to_string())))
    }

    /// An [`ErrorKind::InvalidInput`] error with this message.
    #[cold]
    pub fn invalid_input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
