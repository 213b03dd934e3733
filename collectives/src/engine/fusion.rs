//! Many short buffers in one allreduce.

use std::hash::Hasher;

use alpaka::{Element, MemoryKind, Result, Span, SpanMut};

use super::{Call, Engine};
use crate::bytes::Scratch;
use crate::header::Kind;
use crate::reduction::Reduction;

/// The most that is packed for one allreduce. A longer buffer gets one of its own.
const PACK: usize = 128 << 10;

/// Copies between spans of one length, of which at most one is in device memory.
pub(crate) fn copy<T: Element, const D: usize>(from: Span<T, D>, to: SpanMut<T, D>) -> Result<()> {
    if from.memory() != MemoryKind::Device && to.memory() != MemoryKind::Device && D == 1 {
        let (from, to) = (from.flatten()?.as_slice()?, to.flatten()?.into_slice()?);
        to.copy_from_slice(from);
        return Ok(());
    }
    let device = if from.memory() == MemoryKind::Device {
        from.device()
    } else {
        to.device()
    };
    device.default_queue()?.copy(from, to)
}

impl Engine<'_> {
    pub fn allreduce_many<T: Element>(
        &mut self,
        buffers: &mut [SpanMut<T>],
        reduction: Reduction,
    ) -> Result<()> {
        let link = self.link;
        let mut lengths = rustc_hash::FxHasher::default();
        buffers
            .iter()
            .for_each(|buffer| lengths.write_usize(buffer.len() + 1));
        let mut scratch = self
            .state
            .packed
            .take()
            .map_or_else(|| Scratch::new(PACK), Ok)
            .map_err(|error| link.fail(error))?;
        let capacity = if align_of::<T>() <= 64 {
            PACK / size_of::<T>().max(1)
        } else {
            0
        };
        let mut reduce = |data: SpanMut<T>, invalid| {
            let call = Call::reducing_in_place(Kind::Allreduce, data, reduction);
            self.run(&mut Call {
                terms: lengths.finish(),
                invalid,
                ..call
            })
            .map(drop)
        };
        let mut rest = buffers;
        loop {
            let mut total = 0;
            let fits = |buffer: &&SpanMut<T>| {
                buffer.len() <= capacity - total && {
                    total += buffer.len();
                    true
                }
            };
            let short = rest.iter().take_while(fits).count();
            let (batch, after) = rest.split_at_mut(short.max(1).min(rest.len()));
            if let [alone] = batch {
                reduce(alone.reborrow(), None)?;
            } else {
                let packed = scratch.zeroed::<T>(total);
                let packing = each_part(batch, packed, |buffer, part| {
                    copy(buffer.as_span(), part.into())
                });
                reduce((&mut *packed).into(), packing.err())?;
                each_part(batch, packed, |buffer, part| {
                    copy(part.into(), buffer.reborrow())
                })
                .map_err(|error| link.fail(error))?;
            }
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
        self.state.packed = Some(scratch);
        Ok(())
    }
}

fn each_part<T>(
    buffers: &mut [SpanMut<T>],
    mut packed: &mut [T],
    visit: impl Fn(&mut SpanMut<T>, &mut [T]) -> Result<()>,
) -> Result<()> {
    buffers.iter_mut().try_for_each(|buffer| {
        let part = packed
            .split_off_mut(..buffer.len())
            .expect("the lengths add up");
        visit(buffer, part)
    })
}
