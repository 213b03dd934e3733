//! Exchanges between neighbouring ranks that are set up once and then repeated.

mod halo;
mod migration;
mod pattern;
mod routes;

use alpaka::{Error, Result};

pub use self::halo::NeighbourExchange;
pub use self::migration::Migration;
pub use self::pattern::Pattern;

/// Fails unless an exchange is under way, or is not, as `wanted`.
fn require_started(started: bool, wanted: bool) -> Result<()> {
    match (started, wanted) {
        (true, false) => Err(Error::invalid_input(
            "this exchange has been started: finish it first",
        )),
        (false, true) => Err(Error::invalid_input("this exchange has not been started")),
        _ => Ok(()),
    }
}
