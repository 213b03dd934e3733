//! What the user allows.

use std::fmt;

use alpaka::{Error, ErrorKind, Result, settings};

/// How allreduce, reduce, broadcast and allgather may compress what they send between nodes.
///
/// Anything but `Off` needs the feature `compression`. All ranks must give the same value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Compression {
    /// `off`.
    #[default]
    Off,
    /// `lossless`: results keep every bit.
    Lossless,
    /// A positive number such as `1e-4`: each `f32` or `f64` that a sum, a mean, a broadcast or an
    /// allgather gives is within this absolute distance of the uncompressed result. All ranks still
    /// get the same bits, so a broadcast rounds its root's buffer too. Other types and operators
    /// are compressed without loss.
    Bounded(f64),
}

/// Who decides whether a message is compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CompressionChoice {
    /// `adaptive`: the ranks, for each message, from the speeds of the link and of the codec and
    /// from a sample of the data. With a bound, the bits of a result may change from run to run.
    #[default]
    Adaptive,
    /// `pinned`: every message of 32 KiB or more is compressed as far as is allowed, so that every
    /// run gives the same bits.
    Pinned,
}

impl Compression {
    pub(crate) fn from_env() -> Result<Self> {
        let parse = |text: &str| match text {
            "off" => Some(Self::Off),
            "lossless" => Some(Self::Lossless),
            _ => text.parse().ok().filter(is_bound).map(Self::Bounded),
        };
        let good = "off, lossless, or an error bound that is positive and finite, such as 1e-4";
        Ok(settings::read("ALPAKA_COMPRESSION", good, parse)?.unwrap_or_default())
    }

    /// Fails if this cannot be done.
    pub(crate) fn check(self) -> Result<()> {
        let message = match self {
            Self::Bounded(bound) if !is_bound(&bound) => {
                format!("the error bound is {bound}, but must be positive and finite")
            }
            Self::Lossless | Self::Bounded(_) if !cfg!(feature = "compression") => {
                format!("compression {self} needs the feature `compression` of alpaka-collectives")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Setting, message))
    }
}

fn is_bound(bound: &f64) -> bool {
    bound.is_finite() && *bound > 0.0
}

/// As `ALPAKA_COMPRESSION` spells it.
impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::Lossless => f.write_str("lossless"),
            Self::Bounded(bound) => write!(f, "{bound:e}"),
        }
    }
}

impl CompressionChoice {
    pub(crate) fn from_env() -> Result<Self> {
        let choices = [("adaptive", Self::Adaptive), ("pinned", Self::Pinned)];
        Ok(settings::choice("ALPAKA_COMPRESSION_CHOICE", &choices)?.unwrap_or_default())
    }
}
