//! A strided copy or fill as rows of bytes.

mod device;
mod host;

use crate::memory::Layout;

/// `count` repeats, `to` and `from` bytes apart.
#[derive(Clone, Copy)]
struct Axis {
    count: usize,
    to: usize,
    from: usize,
}

/// A transfer that is not empty, with the axes that are dense on both sides merged.
pub(super) struct Plan {
    to: *mut u8,
    from: *const u8,
    /// The bytes in a row.
    width: usize,
    /// Innermost first.
    axes: [Axis; 3],
}

// SAFETY: threads that share a plan write disjoint bytes of memory that its maker has borrowed.
unsafe impl Sync for Plan {}

impl Plan {
    /// A copy between two layouts of one shape.
    #[inline]
    pub fn copy<T, const D: usize>(
        (to, to_layout): (*mut T, &Layout<D>),
        (from, from_layout): (*const T, &Layout<D>),
    ) -> Self {
        let mut plan = Self {
            to: to.cast(),
            from: from.cast(),
            width: to_layout.shape[D - 1] * size_of::<T>(),
            axes: [Axis {
                count: 1,
                to: 0,
                from: 0,
            }; 3],
        };
        let mut used = 0;
        for axis in (0..D - 1).rev().filter(|&axis| to_layout.shape[axis] > 1) {
            let next = Axis {
                count: to_layout.shape[axis],
                to: to_layout.strides[axis] * size_of::<T>(),
                from: from_layout.strides[axis] * size_of::<T>(),
            };
            match plan.axes[..used].last_mut() {
                None if (next.to, next.from) == (plan.width, plan.width) => {
                    plan.width *= next.count;
                }
                Some(last)
                    if (next.to, next.from) == (last.to * last.count, last.from * last.count) =>
                {
                    last.count *= next.count;
                }
                _ => {
                    plan.axes[used] = next;
                    used += 1;
                }
            }
        }
        plan
    }

    /// A fill, which reads only what it has written.
    #[inline]
    pub fn fill<T, const D: usize>(to: *mut T, layout: &Layout<D>) -> Self {
        Self::copy((to, layout), (to, layout))
    }

    fn rows(&self) -> usize {
        self.axes.iter().map(|axis| axis.count).product()
    }

    /// Where row number `row` starts on each side.
    #[inline(always)]
    fn row(&self, mut row: usize) -> (*mut u8, *const u8) {
        let (mut to, mut from) = (self.to, self.from);
        for axis in &self.axes {
            if row == 0 {
                break;
            }
            to = to.wrapping_add(row % axis.count * axis.to);
            from = from.wrapping_add(row % axis.count * axis.from);
            row /= axis.count;
        }
        (to, from)
    }
}
