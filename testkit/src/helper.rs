//! Device code in a crate of its own, for kernels of other crates to call.

use alpaka::prelude::*;

/// 64 multiply-adds in four chains: more code than the compiler would inline by its own choice.
#[device]
pub fn large_helper(x: f32) -> f32 {
    let mut chains = [1.0f32, 2.0, 3.0, 4.0];
    for term in 0..16 {
        let add = term as f32;
        let [a, b, c, d] = chains;
        chains = [
            a.mul_add(x, add),
            b.mul_add(x, add),
            c.mul_add(x, add),
            d.mul_add(x, add),
        ];
    }
    (chains[0] + chains[1]) + (chains[2] + chains[3])
}
