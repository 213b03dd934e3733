//! The `pic` example's step, and `exp`, `ln`, `sin` and `cos`, beside C with OpenMP and the rayon idiom.

mod maths;
#[path = "../../examples/pic/particles.rs"]
mod particles;
mod pic;

use alpaka_bench::{Native, Result, Suite};

const C: &str = "C OpenMP";
const RAYON: &str = "rayon idiom";

fn peers() -> Native {
    let source = Native::new("particles.c", include_str!("peers.c"));
    source.openmp().fast_math()
}

fn main() -> Result<()> {
    let mut suite = Suite::new("particles")?;
    pic::steps(&mut suite)?;
    maths::functions(&mut suite)?;
    suite.finish()
}
