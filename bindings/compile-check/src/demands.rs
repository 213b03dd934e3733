//! What the code of the headline kernels must look like.

use crate::dump::{self, Kernel};
use crate::targets::Target;
use anyhow::{Result, ensure};

/// Every demand includes that nothing is spilled.
pub struct Demand {
    /// How the entry points of the kernels start.
    prefix: &'static str,
    wide_loads: bool,
}

pub const DEMANDS: [Demand; 1] = [Demand {
    prefix: "ak_cooperation",
    wide_loads: false,
}];

impl Demand {
    pub fn check(&self, target: Target, kernels: &[Kernel]) -> Result<()> {
        let meant: Vec<_> = kernels
            .chunks(1)
            .filter(|kernel| kernel[0].name.starts_with(self.prefix))
            .collect();
        ensure!(
            !meant.is_empty(),
            "the suites ran no kernel {}*",
            self.prefix
        );
        for kernel in meant {
            let (name, code) = (&kernel[0].name, target.compile(&dump::source(kernel))?);
            ensure!(!code.spills, "{name} spills registers");
            ensure!(
                !self.wide_loads || code.wide_loads != Some(false),
                "{name} has no 128-bit load"
            );
        }
        Ok(())
    }
}
