//! Noticing a launcher that does not match the program.

use alpaka::{Error, ErrorKind, Result};

/// Where launchers announce the number of ranks, and whose variable each is.
const ANNOUNCEMENTS: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_SIZE", "Open MPI's launcher"),
    ("PMI_SIZE", "MPICH's or Intel MPI's launcher"),
    ("MV2_COMM_WORLD_SIZE", "MVAPICH's launcher"),
    ("SLURM_STEP_NUM_TASKS", "srun"),
];

/// The first launcher whose variable is set: its variable, its name, and the ranks it started.
pub(super) fn announced() -> Option<(&'static str, &'static str, usize)> {
    ANNOUNCEMENTS.into_iter().find_map(|(variable, launcher)| {
        Some((
            variable,
            launcher,
            std::env::var(variable).ok()?.trim().parse().ok()?,
        ))
    })
}

/// Fails if a launcher started several ranks, but this one sees only itself.
pub(super) fn check(size: usize) -> Result<()> {
    let Some((variable, launcher, ranks)) =
        announced().filter(|(.., ranks)| *ranks > 1 && size == 1)
    else {
        return Ok(());
    };
    let remedy = if cfg!(feature = "mpi") {
        "the program was built on another MPI: use that MPI's mpirun, or rebuild with MPICC set to the launcher's"
    } else {
        "the program was built without MPI: rebuild it with the feature `mpi` of alpaka-collectives"
    };
    let message = format!(
        "{launcher} started {ranks} ranks ({variable}={ranks}), but this one is alone, because {remedy}"
    );
    Err(Error::new(ErrorKind::Communication, message))
}
