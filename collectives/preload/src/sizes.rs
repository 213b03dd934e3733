//! From which length we serve the collectives that have a root. For shorter ones MPI's ranks send
//! and leave, while ours all wait for the verdict on the header.

/// The shortest reduce that we serve, in bytes.
pub(crate) const SHORTEST_REDUCE: usize = 4 << 10;

/// The shortest broadcast that we serve, in bytes.
pub(crate) const SHORTEST_BROADCAST: usize = 16 << 10;
