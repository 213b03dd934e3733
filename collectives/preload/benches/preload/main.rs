//! The preloaded library beside MPI's own collectives, and compression across a link.

mod compression;
#[path = "../../tests/preload/library.rs"]
mod library;
mod preloaded;
#[path = "../../src/sizes.rs"]
mod sizes;

use alpaka_bench::{Context, Record, Result, Suite, Timings};

/// The cell for `key`, of a program that timed both sides itself.
fn record(
    timings: &Timings,
    key: &str,
    peer: &str,
    record: impl FnOnce(f64) -> Record,
) -> Result<Record> {
    let seconds = |side| {
        let found = timings.seconds(BOTH, &format!("{side} {key}"));
        found.with_context(|| format!("no time was printed for {key:?}"))
    };
    Ok(record(seconds("ours")?).peer(peer, seconds("theirs")?))
}

/// The name of such a program.
const BOTH: &str = "both sides";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let Some((compression::RANK, cells)) = arguments
        .split_first()
        .map(|(first, rest)| (first.as_str(), rest))
    {
        return compression::rank(cells);
    }
    let mut suite = Suite::new("preload")?;
    preloaded::run(&mut suite)?;
    compression::run(&mut suite)?;
    suite.finish()
}
