//! What compression has to know about the elements of a buffer.

use std::any::TypeId;

use alpaka::Element;

/// What a rank's buffer holds. Unlike the element type of a call, ranks need not agree on it.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "compression"),
    allow(dead_code, reason = "only compression asks")
)]
pub struct Contents(pub(super) &'static Facts);

#[cfg_attr(
    not(feature = "compression"),
    allow(dead_code, reason = "only compression asks")
)]
pub(super) struct Facts {
    pub id: TypeId,
    pub size: usize,
    /// Whether the type has no padding, which no codec may read.
    pub is_dense: fn() -> bool,
}

impl Contents {
    /// Elements of type `T`.
    #[inline]
    pub fn of<T: Element>() -> Self {
        fn is_dense<T: Element>() -> bool {
            let leaves = T::layout().leaves();
            leaves.iter().map(|(_, leaf)| leaf.size()).sum::<usize>() == size_of::<T>()
        }
        Self(
            const {
                &Facts {
                    id: TypeId::of::<T>(),
                    size: size_of::<T>(),
                    is_dense: is_dense::<T>,
                }
            },
        )
    }
}
