//! The communicator's methods for compression.

use alpaka::Result;

use super::{Compression, Traffic};
use crate::{Communicator, Options};

impl Communicator {
    /// A [`duplicate`](Self::duplicate) that may compress what it sends between nodes, while this
    /// one stays as it is. All ranks call this, with the same value.
    ///
    /// ```
    /// use alpaka_collectives::prelude::*;
    ///
    /// Communicator::run_in_process(2, |world| {
    ///     let lossy = world.with_compression(Compression::Bounded(1e-4))?;
    ///     let mut gradient = vec![0.3 * world.rank() as f32; 100_000];
    ///     lossy.allreduce_in_place(&mut gradient, Mean)?;
    ///     assert!((gradient[0] - 0.15).abs() <= 1e-4);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), alpaka::Error>(())
    /// ```
    pub fn with_compression(&self, compression: Compression) -> Result<Self> {
        let options = Options {
            compression,
            ..self.options().clone()
        };
        Ok(self
            .split_with(Some(0), 0, options)?
            .expect("every rank gave a colour"))
    }

    /// What this rank has sent in compressed messages so far.
    pub fn compressed_traffic(&self) -> Traffic {
        self.shared
            .with_engine(|engine| engine.state.compressor.traffic.get())
    }
}
