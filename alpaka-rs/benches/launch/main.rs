//! What a launch costs beyond its loop: a fork and join, an idle pool, a small launch, and a call of a
//! large helper from another crate.

mod kernels;
mod pool;

use alpaka_bench::{Native, Result, Suite};

fn peers() -> Native {
    Native::new("launch.c", include_str!("peers.c")).openmp()
}

fn main() -> Result<()> {
    let mut suite = Suite::new("launch")?;
    pool::fork_and_join(&mut suite)?;
    pool::idle(&mut suite);
    kernels::small_launch(&mut suite)?;
    kernels::helper_from_another_crate(&mut suite)?;
    suite.finish()
}
