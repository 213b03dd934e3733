//! Compressed collectives against the same collectives with no compression.

mod bounded;
mod lossless;
mod settings;

use alpaka::Result;
use alpaka_collectives::{Communicator, Compression, CompressionChoice};

use crate::support::{placed, random};

/// Runs `rank` with a communicator that never compresses, and one that always does.
#[track_caller]
fn pinned(
    nodes: &[usize],
    compression: Compression,
    rank: impl Fn(&Communicator, &Communicator) -> Result<()> + Sync,
) {
    let mut options = placed(nodes);
    options.compression_choice = CompressionChoice::Pinned;
    let both = |exact: Communicator| rank(&exact, &exact.with_compression(compression)?);
    let ran = Communicator::run_in_process_with(nodes.len(), options, both);
    ran.unwrap_or_else(|error| panic!("on the nodes {nodes:?}: {error}"));
}

/// By what factor all ranks together have shrunk what they sent. NaN if they compressed nothing.
fn shrinkage(communicator: &Communicator) -> Result<f64> {
    let traffic = communicator.compressed_traffic();
    let mut sums = [traffic.uncompressed, traffic.compressed];
    communicator.allreduce_in_place(&mut sums, alpaka::ops::Sum)?;
    Ok(sums[0] as f64 / sums[1] as f64)
}

/// A number from -1 to 1.
fn uniform(seed: u64, index: usize) -> f64 {
    random(seed, index) as f64 / (1u64 << 62) as f64 - 1.0
}
