//! The one order in which several inputs are combined.

use std::ops::Range;

/// The pairwise tree over any number of inputs, in their order.
///
/// The first inputs are joined in pairs until a power of two of leaves is left. Neighbouring
/// leaves are then joined, level by level. Six inputs give `((0 1) (2 3)) (4 5)`, and five give
/// `((0 1) 2) (3 4)`. Recursive doubling and halving over a network evaluate this same tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CombineTree {
    leaves: usize,
    pairs: usize,
}

impl CombineTree {
    /// The tree over `inputs` inputs.
    ///
    /// # Panics
    ///
    /// If there are none.
    #[inline]
    pub fn new(inputs: usize) -> Self {
        let leaves = 1 << inputs.ilog2();
        Self {
            leaves,
            pairs: inputs - leaves,
        }
    }

    /// The number of leaves, a power of two.
    #[inline]
    pub fn leaves(self) -> usize {
        self.leaves
    }

    /// The inputs under a run of leaves. One leaf has one input or two.
    #[inline]
    pub fn inputs(self, leaves: Range<usize>) -> Range<usize> {
        leaves.start + leaves.start.min(self.pairs)..leaves.end + leaves.end.min(self.pairs)
    }

    /// The leaf that `input` belongs to.
    #[inline]
    pub fn leaf_of(self, input: usize) -> usize {
        if input < 2 * self.pairs {
            input / 2
        } else {
            input - self.pairs
        }
    }

    /// The inputs on either side of the topmost join of `inputs`, which are a subtree of two or more.
    #[inline]
    pub(super) fn split(self, inputs: Range<usize>) -> [Range<usize>; 2] {
        let (first, last) = (self.leaf_of(inputs.start), self.leaf_of(inputs.end - 1));
        let middle = if first == last {
            inputs.start + 1
        } else {
            self.inputs(first..(first + last).div_ceil(2)).end
        };
        [inputs.start..middle, middle..inputs.end]
    }
}
