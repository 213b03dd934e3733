//! Buffers, which own memory, and spans, which borrow it.

mod access;
mod allocation;
mod buffer;
mod buffers;
mod convert;
pub(crate) mod host;
mod layout;
#[cfg(feature = "ndarray")]
mod ndarray;
mod pieces;
mod placement;
mod pool;
mod scalar;
mod span;
mod tracker;

pub use access::Access;
pub(crate) use allocation::{Allocation, byte_size};
pub use buffer::Buffer;
pub use buffers::Buffers;
pub(crate) use layout::Layout;
pub use layout::{Region, Shape};
pub use placement::{MemoryKind, Placement};
pub(crate) use pool::{DriverMemory, Pool};
pub use scalar::DeviceScalar;
pub use span::{Span, SpanMut};
