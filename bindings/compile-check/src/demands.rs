//! What the code of the headline kernels must look like. `kernels/tests/headline.rs` dumps them.

use crate::dump;
use crate::targets::{Effort, Target};
use anyhow::{Result, ensure};
use std::path::Path;

/// A kernel that spills nothing, and has no check in an inner loop.
pub struct Demand {
    /// With the warp size, the folder within the dump that holds the kernel.
    name: &'static str,
    wide_loads: bool,
    /// Whether it is known to spill a little, so that a spill is only reported.
    may_spill: bool,
}

pub const DEMANDS: [Demand; 5] = [
    Demand::new("triad", true, false),
    Demand::new("sum", true, false),
    Demand::new("heat2d", false, false),
    Demand::new("nbody", false, false),
    Demand::new("softmax", true, true),
];

impl Demand {
    const fn new(name: &'static str, wide_loads: bool, may_spill: bool) -> Self {
        Self {
            name,
            wide_loads,
            may_spill,
        }
    }

    pub fn check(&self, target: Target, dump: &Path) -> Result<()> {
        let name = self.name;
        let kernels = target.kernels(&dump.join(format!("{name}-{}", target.warp_size())))?;
        ensure!(
            kernels.len() == 1,
            "{name} is {} kernels, not one",
            kernels.len()
        );
        // ocloc takes minutes to optimise softmax, and a spill is all that it could show.
        let is_moot = self.may_spill && matches!(target, Target::Intel(_));
        let effort = if is_moot { Effort::Quick } else { Effort::Full };
        let code = target.compile(&dump::source(&kernels), effort)?;
        if code.spills && !is_moot {
            ensure!(self.may_spill, "{name} spills registers");
            println!("note: {name} spills registers on {target}");
        }
        ensure!(
            code.checks_in_loops != Some(true),
            "{name} has a check left in an inner loop"
        );
        ensure!(
            !self.wide_loads || code.wide_loads != Some(false),
            "{name} has no 128-bit load"
        );
        Ok(())
    }
}
