//! Where a buffer lives, and how it is aligned.

use std::fmt;

use crate::driver;

/// Where memory lives. A queue of the Cpu API allocates `Host` whichever is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// Ordinary host memory, as of a `Vec`. Only Cpu kernels reach it.
    Host,
    /// On one device, and out of the host's reach.
    Device,
    /// Page-locked host memory, which one device reaches too and copies without blocking.
    Pinned,
    /// Migrating between the host and one device.
    Unified,
}

impl MemoryKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Host, Self::Device, Self::Pinned, Self::Unified];

    /// Whether the host can read and write it in place.
    #[inline]
    pub fn is_host_accessible(self) -> bool {
        self != Self::Device
    }

    pub(super) fn for_driver(self) -> Option<driver::MemoryKind> {
        match self {
            Self::Host => None,
            Self::Device => Some(driver::MemoryKind::Device),
            Self::Pinned => Some(driver::MemoryKind::Pinned),
            Self::Unified => Some(driver::MemoryKind::Unified),
        }
    }
}

impl fmt::Display for MemoryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A [`MemoryKind`] with wishes about layout: `Placement::new(MemoryKind::Pinned).aligned(4096)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    pub(super) memory: MemoryKind,
    pub(super) alignment: Option<usize>,
    pub(super) pitched: bool,
}

impl Placement {
    /// Dense, and aligned for the widest loads.
    pub fn new(memory: MemoryKind) -> Self {
        Self {
            memory,
            alignment: None,
            pitched: false,
        }
    }

    /// Aligns the first element to `bytes`, a power of two, as
    /// [adjusted](crate::HardwareTraits::adjusted_alignment) for the device.
    pub fn aligned(self, bytes: usize) -> Self {
        let alignment = Some(bytes);
        Self { alignment, ..self }
    }

    /// Pads the rows so that each starts on a cache line of a CPU or a memory transaction of a GPU.
    pub fn pitched(self) -> Self {
        let pitched = true;
        Self { pitched, ..self }
    }
}

impl From<MemoryKind> for Placement {
    fn from(memory: MemoryKind) -> Self {
        Self::new(memory)
    }
}
