//! Compression of what crosses between nodes.
//!
//! The network's algorithms stay as they are. Lossless compression changes how their transfers
//! travel (`exchange`). Error-bounded compression first turns floats into integers (`grid`), which
//! those algorithms add and move exactly (`bounded`). The ranks pick one per message (`choice`).

#[cfg(feature = "compression")]
mod bounded;
#[cfg(feature = "compression")]
mod choice;
#[cfg(feature = "compression")]
pub(crate) mod codec;
#[cfg(feature = "compression")]
mod communicator;
mod contents;
#[cfg(feature = "compression")]
mod exchange;
#[cfg(feature = "compression")]
mod figures;
#[cfg(feature = "compression")]
mod grid;
mod settings;

#[cfg(feature = "compression")]
pub(crate) use self::choice::Compressor;
pub use self::contents::Contents;
#[cfg(feature = "compression")]
pub use self::exchange::Traffic;
#[cfg(feature = "compression")]
pub(crate) use self::exchange::{Coder, WORKSPACE};
pub use self::settings::{Compression, CompressionChoice};
use crate::link::Link;

/// The working memory that compression needs.
#[cfg(not(feature = "compression"))]
pub(crate) const WORKSPACE: usize = 0;

/// The shortest message that is compressed, in bytes. A shorter one rides with its header, or takes
/// less time than the decision would.
const SHORTEST: usize = 32 << 10;

/// Whether a message of `len` bytes may be compressed.
#[inline]
pub(crate) fn applies(link: &Link, len: usize) -> bool {
    len >= SHORTEST
        && link.options.compression != Compression::Off
        && link.topology.leaders.len() > 1
}

/// Whether a message of `len` bytes may be rounded, so that even a broadcast's root gets a result.
#[inline]
pub(crate) fn may_round(link: &Link, len: usize) -> bool {
    applies(link, len) && link.options.compression != Compression::Lossless
}
