//! Ways to start ranks.

use std::time::Duration;

use alpaka::Result;
use alpaka_collectives::{Communicator, Nodes, Options};

/// Options that put rank `r` on the node `nodes[r]`, and turn a hang into a failure.
pub fn placed(nodes: &[usize]) -> Options {
    let mut options = Options::default();
    options.nodes = Nodes::Listed(nodes.to_vec());
    options.timeout = Some(Duration::from_secs(120));
    options
}

/// Runs `rank` on in-process ranks with this placement.
#[track_caller]
pub fn on(nodes: &[usize], rank: impl Fn(Communicator) -> Result<()> + Sync) {
    let ran = Communicator::run_in_process_with(nodes.len(), placed(nodes), rank);
    ran.unwrap_or_else(|error| panic!("on the nodes {nodes:?}: {error}"));
}

/// Runs `rank` on three ranks: on one node, on three, and on two with the ranks dealt round.
#[track_caller]
pub fn on_three(rank: impl Fn(Communicator) -> Result<()> + Sync) {
    for nodes in [[0, 0, 0], [0, 1, 2], [0, 1, 0]] {
        on(&nodes, &rank);
    }
}

/// A well-mixed number from a seed and an index.
pub fn random(seed: u64, index: usize) -> u64 {
    let mixed = (seed ^ (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_add(1);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 1
}
