//! How long a user waits for the compiler.

use std::io::Write;
use std::time::Instant;

use alpaka_bench::{Report, Verdict};
use alpaka_toolchain::output;
use anyhow::Result;

use crate::downstream::Downstream;
use crate::system::usable_mpi;

/// The name that selects this, as if it were a suite.
pub const NAME: &str = "build-time";

/// Builds the README's first program in release mode, on two cores: from clean, and after an edit.
pub fn measure(report: &mut Report) -> Result<()> {
    let user = Downstream::new()?;
    user.depend_on_git()?;
    output(&mut user.cargo("fetch"))?;
    let mut build = user.cargo("build --release --jobs 2");
    build
        .args(
            usable_mpi()
                .ok()
                .map(|_| "--features=alpaka-collectives/mpi"),
        )
        .env("RUSTC_WRAPPER", "");
    for (subject, limit) in [("build from clean", 90.0), ("rebuild after an edit", 5.0)] {
        let start = Instant::now();
        output(&mut build)?;
        let seconds = start.elapsed().as_secs_f64();
        let outcome = Some((seconds <= limit, format!("{seconds:.1} s")));
        report.verdicts.push(Verdict::headline(
            subject,
            &format!("at most {limit} s on 2 cores"),
            outcome,
        ));
        // A release build is not incremental, so any edit compiles the kernel again.
        writeln!(
            std::fs::OpenOptions::new()
                .append(true)
                .open(user.source_file())?,
            "// Edited."
        )?;
    }
    Ok(())
}
