//! The typed face of the collectives.

mod background;
mod create;
mod distributed;
mod launcher;
mod messages;
mod movement;
mod pending;
mod queued;
mod reductions;
mod shared_buffer;

use std::fmt;
use std::sync::Arc;

use alpaka::Result;

pub(crate) use self::background::Shared;
pub(crate) use self::movement::Layouts;
pub use self::pending::{Owned, Pending};
pub use self::shared_buffer::SharedBuffer;
use crate::Options;
use crate::engine::{Call, Outcome};
use crate::header::Kind;

/// One rank's handle on a group of ranks.
///
/// All ranks call the same collectives in the same order. Buffers are slices, `Vec`s, arrays,
/// [`Buffer`](alpaka::Buffer)s on any device or parts of those, and need not be of one kind on all
/// ranks. A collective is ordered with the queued work on its buffers.
///
/// If the ranks disagree on a call, or one's arguments are wrong, every rank gets an error that
/// says so, no buffer is changed, and the communicator stays usable. If a rank dies, or leaves while
/// others wait for it, they get an error, and so does every later call.
///
/// ```
/// use alpaka_collectives::prelude::*;
///
/// Communicator::run_in_process(3, |world| {
///     let mut gradient = vec![world.rank() as f32; 1000];
///     world.allreduce_in_place(&mut gradient, Mean)?;
///     assert_eq!(gradient[999], 1.0);
///     Ok(())
/// })?;
/// # Ok::<(), alpaka::Error>(())
/// ```
pub struct Communicator {
    pub(crate) shared: Arc<Shared>,
}

impl Communicator {
    /// This rank's number, from 0.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shared.link.rank
    }

    /// The number of ranks.
    #[inline]
    pub fn size(&self) -> usize {
        self.shared.link.size
    }

    /// The ranks of each node, in order.
    pub fn nodes(&self) -> &[Vec<usize>] {
        self.shared.link.topology.nodes()
    }

    /// What connects the ranks: `MPI` or `in-process ranks`.
    pub fn transport(&self) -> &'static str {
        self.shared.link.transport.name()
    }

    /// The options that this communicator was made with.
    pub fn options(&self) -> &Options {
        &self.shared.link.options
    }

    /// Returns once every rank has called it.
    pub fn barrier(&self) -> Result<()> {
        self.run(Call::new::<u8>(Kind::Barrier, 0))
    }

    /// Ends every rank of the job, with `code` as the exit status.
    pub fn abort(&self, code: i32) -> ! {
        self.shared.link.transport.abort(code)
    }

    #[inline]
    pub(crate) fn run(&self, mut call: Call) -> Result<()> {
        self.run_or_decline(&mut call).map(drop)
    }

    pub(crate) fn run_or_decline(&self, call: &mut Call) -> Result<Outcome> {
        self.shared.with_engine(|engine| engine.run(call))
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        self.shared.close();
    }
}

impl fmt::Debug for Communicator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "rank {} of {} over {}",
            self.rank(),
            self.size(),
            self.transport()
        )
    }
}
