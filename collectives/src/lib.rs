//! Device-agnostic, reproducible collectives.
