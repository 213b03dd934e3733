//! What a launch costs beyond its loop.

mod pool;

use alpaka_bench::{Result, Suite};

fn main() -> Result<()> {
    let mut suite = Suite::new("launch")?;
    pool::fork_and_join(&mut suite)?;
    pool::idle(&mut suite);
    suite.finish()
}
