//! What carries bytes between ranks that share no memory.

#[cfg(test)]
mod counting;
#[cfg(feature = "mpi")]
pub(crate) mod mpi;
pub(crate) mod threads;

use alpaka::Result;

use crate::bytes::Bytes;
use crate::reduction::Reduction;

/// Transfers between two ranks arrive in order within a channel, and never cross channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    Collectives,
    Messages,
}

/// A transfer in flight, in terms that its transport understands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub handle: usize,
    pub peer: usize,
    pub receiving: bool,
}

/// A step among the first ranks of the nodes that a transport may take over.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "mpi"),
    allow(dead_code, reason = "only MPI has collectives of its own")
)]
pub(crate) enum Offload<'a> {
    Allreduce(&'a Reduction<'a>),
    Broadcast { root: usize },
}

/// One rank's end of a group of ranks. Dropping it tells the others, in time, that it has left.
///
/// The memory of a transfer is in use until [`test`](Self::test) reports it complete or
/// [`cancel`](Self::cancel) returns true. A send may not complete before its receive is posted.
pub(crate) trait Transport: Send + Sync {
    fn name(&self) -> &'static str;
    fn rank(&self) -> usize;
    fn size(&self) -> usize;

    /// A number that is equal on the ranks of one machine, and only on those.
    fn machine(&self) -> Result<usize>;

    /// Whether all ranks are threads of this process.
    fn in_process(&self) -> bool;

    /// Whether a thread of ours may use the transport while the program does as it likes.
    fn allows_background_use(&self) -> bool;

    /// Fails if this thread may not use the transport now.
    fn usable_here(&self) -> Result<()> {
        Ok(())
    }

    fn send(&self, to: usize, channel: Channel, data: Bytes) -> Result<Request>;

    /// Starts to receive a transfer, which may be shorter than `space`.
    fn receive(&self, from: usize, channel: Channel, space: Bytes) -> Result<Request>;

    /// Once `request` is complete, the number of bytes received (0 for a send).
    fn test(&self, request: &mut Request) -> Result<Option<usize>>;

    /// Tries to withdraw `request`, and says whether its memory is free again.
    fn cancel(&self, request: &mut Request) -> bool;

    /// Lets traffic other than ours move, and takes note of ranks that have left.
    fn make_progress(&self);

    /// Tells every rank at once that this one takes no further part.
    fn announce_failure(&self);

    /// Whether `rank` has left, so that waiting for it any longer is in vain.
    fn has_left(&self, rank: usize) -> bool;

    /// Whether transfers may point into the memory of `device`.
    fn takes_pointers_of(&self, _device: alpaka::Device) -> bool {
        false
    }

    /// Notes that a rank is dead or stuck, so that this process must not wait for it at exit.
    fn give_up(&self) {}

    /// The transport among `members`. All ranks call this, those of no group with no members.
    fn subgroup(&self, members: &[usize]) -> Result<Option<Box<dyn Transport>>>;

    /// Ends every rank of the job.
    fn abort(&self, code: i32) -> !;

    /// Whether [`offload`](Self::offload) can do `step`. All ranks give the same answer.
    fn can_offload(&self, _step: Offload) -> bool {
        false
    }

    /// Does `step` on `data`, in place, with the transport's own collective.
    fn offload(&self, _step: Offload, _data: Bytes) -> Result<()> {
        let message = format!("{} have no collectives of their own", self.name());
        Err(alpaka::Error::new(alpaka::ErrorKind::Unsupported, message))
    }
}
