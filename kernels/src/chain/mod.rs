//! Passing a running total from tile to tile, so that a scan or a compaction reads its input once.

pub(crate) mod blocks;
pub(crate) mod device;
pub(crate) mod host;
