//! The examples heat2d, nbody, softmax and pic, and `exp`, `ln`, `sin` and `cos`, beside C with OpenMP and the rayon idiom.

#[path = "../../examples/heat2d/kernel.rs"]
mod heat2d;
mod idiom;
mod maths;
#[path = "../../examples/nbody/kernel.rs"]
mod nbody;
#[path = "../../examples/pic/particles.rs"]
mod particles;
mod pic;
#[path = "../../examples/softmax/kernel.rs"]
mod softmax;
mod tiled;

use alpaka_bench::{Against, Native, Result, Suite};

const C: &str = "C OpenMP";
const RAYON: &str = "rayon idiom";

fn peers() -> Native {
    let source = Native::new("particles.c", include_str!("peers.c"));
    source.openmp().fast_math()
}

fn main() -> Result<()> {
    let mut suite = Suite::new("simulations")?;
    tiled::kernels(&mut suite)?;
    pic::steps(&mut suite)?;
    let examples = ["heat2d", "nbody", "softmax", "pic"];
    suite.joint_target(&examples, Against::Peer(RAYON), 2.0);
    maths::functions(&mut suite)?;
    suite.finish()
}
