//! Which elements of a field go to which ranks, and where theirs land.

use std::ops::Bound;

use alpaka::{Error, Region, Result, Shape};

/// What one message carries, as row-major positions in the field.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub rank: usize,
    pub positions: Vec<usize>,
}

/// The messages of a [`NeighbourExchange`](crate::NeighbourExchange), over a field of `D` dimensions.
///
/// A rank may be named more than once, and may be this one. Its messages pair up in order: the
/// first that this rank sends it is the first that it receives from this rank.
#[derive(Clone, Debug)]
pub struct Pattern<const D: usize = 1> {
    pub(super) shape: [usize; D],
    pub(super) sends: Vec<Part>,
    pub(super) receives: Vec<Part>,
    /// The first mistake, which all ranks learn of when the exchange is made.
    pub(super) mistake: Option<Error>,
}

impl<const D: usize> Pattern<D> {
    /// No messages yet, over fields of this shape.
    pub fn new(shape: impl Shape<D>) -> Self {
        Self {
            shape: shape.extents(),
            sends: Vec::new(),
            receives: Vec::new(),
            mistake: None,
        }
    }

    /// Sends the sub-view at `region` to the rank `to`.
    pub fn send(&mut self, to: usize, region: impl Region<D>) -> &mut Self {
        let positions = self.positions(region);
        self.add(true, to, positions)
    }

    /// Receives from the rank `from` into the sub-view at `region`.
    pub fn receive(&mut self, from: usize, region: impl Region<D>) -> &mut Self {
        let positions = self.positions(region);
        self.add(false, from, positions)
    }

    /// Sends the elements at these row-major indices to the rank `to`.
    pub fn send_indices(&mut self, to: usize, indices: &[usize]) -> &mut Self {
        self.add(true, to, self.inside(indices))
    }

    /// Receives from the rank `from` into these row-major indices, which must all differ.
    pub fn receive_indices(&mut self, from: usize, indices: &[usize]) -> &mut Self {
        let mut sorted = indices.to_vec();
        sorted.sort_unstable();
        let positions = match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Error::invalid_input(format!(
                "the index {} is twice in one message from rank {from}",
                pair[0]
            ))),
            None => self.inside(indices),
        };
        self.add(false, from, positions)
    }

    fn add(&mut self, sends: bool, rank: usize, positions: Result<Vec<usize>>) -> &mut Self {
        match positions {
            Ok(positions) if sends => self.sends.push(Part { rank, positions }),
            Ok(positions) => self.receives.push(Part { rank, positions }),
            Err(mistake) => drop(self.mistake.get_or_insert(mistake)),
        }
        self
    }

    fn len(&self) -> Result<usize> {
        let len = self
            .shape
            .iter()
            .try_fold(1usize, |len, extent| len.checked_mul(*extent));
        len.ok_or_else(|| {
            Error::invalid_input(format!("the shape {:?} has too many elements", self.shape))
        })
    }

    fn inside(&self, indices: &[usize]) -> Result<Vec<usize>> {
        let len = self.len()?;
        match indices.iter().find(|&&index| index >= len) {
            Some(index) => Err(Error::invalid_input(format!(
                "the index {index} is outside a field of {len} elements"
            ))),
            None => Ok(indices.to_vec()),
        }
    }

    fn positions(&self, region: impl Region<D>) -> Result<Vec<usize>> {
        self.len()?;
        let mut positions = vec![0];
        for (axis, ((start, end), extent)) in
            region.bounds().into_iter().zip(self.shape).enumerate()
        {
            let start = match start {
                Bound::Included(start) => start,
                Bound::Excluded(start) => start.saturating_add(1),
                Bound::Unbounded => 0,
            };
            let end = match end {
                Bound::Included(end) => end.saturating_add(1),
                Bound::Excluded(end) => end,
                Bound::Unbounded => extent,
            };
            if start > end || end > extent {
                return Err(Error::invalid_input(format!(
                    "{start}..{end} is not within axis {axis} of the shape {:?}",
                    self.shape
                )));
            }
            positions = positions
                .iter()
                .flat_map(|outer| (start..end).map(move |index| outer * extent + index))
                .collect();
        }
        Ok(positions)
    }
}
