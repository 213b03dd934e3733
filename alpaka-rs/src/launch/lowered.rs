//! Launching on a device that compiles kernels.

use super::Accesses;
use crate::ir::syntax::Function;
use crate::ir::{Primitive, Type};
use crate::{Error, ErrorKind, Queue, Result};

/// Builds a kernel's face and the layout of its parameters. Its address names the kernel.
pub(super) type Source = fn() -> (Function, Type);

/// The bits of the primitive at `offset` from `start`, zero-extended.
///
/// # Safety
///
/// There is such a primitive.
#[inline]
pub(crate) unsafe fn word(start: *const u8, offset: usize, leaf: Primitive) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        let at = start.add(offset);
        match leaf.size() {
            1 => at.read().into(),
            2 => at.cast::<u16>().read().into(),
            4 => at.cast::<u32>().read().into(),
            _ if leaf == Primitive::Address => {
                at.cast::<*const u8>().read().expose_provenance() as u64
            }
            _ => at.cast::<u64>().read(),
        }
    }
}

pub(super) fn check(_: &str, _: Source) -> Result<()> {
    Ok(())
}

pub(super) unsafe fn launch(
    _: &Queue,
    name: &str,
    _: Source,
    _: *const u8,
    _: &mut Accesses,
) -> Result<()> {
    Err(Error::new(
        ErrorKind::Unsupported,
        format!("kernel `{name}` runs only on Cpu"),
    ))
}
