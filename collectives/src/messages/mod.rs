//! Tagged messages between two ranks, apart from the collectives.

mod pipe;
mod post;
mod staged;

use alpaka::{Error, Result};

pub(crate) use self::post::{Contents, Envelope, Post};
pub(crate) use self::staged::{FromDevice, ToDevice};
use crate::link::{Awaited, Link};

impl Link {
    /// Fails unless `rank` is one of this communicator's.
    pub fn check_peer(&self, rank: usize) -> Result<()> {
        if rank < self.size {
            return Ok(());
        }
        Err(Error::invalid_input(format!(
            "there is no rank {rank}: the communicator has {}",
            self.size
        )))
    }

    /// Waits for the sends and receives `ids`. After a failure none of them is left in the post.
    pub fn complete(&self, what: &'static str, ids: &[u64]) -> Result<()> {
        self.complete_with(what, ids, |_| Ok(()))
    }

    /// As [`complete`](Self::complete), and gives `turn` the post whenever the messages have moved.
    pub fn complete_with(
        &self,
        what: &'static str,
        ids: &[u64],
        mut turn: impl FnMut(&mut Post) -> Result<()>,
    ) -> Result<()> {
        let missing = |rank| {
            let post = self.post.lock();
            ids.iter().any(|&id| post.awaited(id) == Some(rank))
        };
        let waited = self.wait(
            Awaited {
                what,
                missing: &missing,
                limited: true,
            },
            || {
                let mut post = self.post.lock();
                post.advance(self)?;
                turn(&mut post)?;
                Ok(ids.iter().all(|&id| post.awaited(id).is_none()))
            },
        );
        waited.map_err(|error| {
            let mut post = self.post.lock();
            ids.iter().for_each(|&id| post.withdraw(id));
            self.fail(error)
        })
    }
}
