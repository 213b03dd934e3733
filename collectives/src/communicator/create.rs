//! The ways to get a communicator.

use std::{panic, thread};

use alpaka::{Error, ErrorKind, Result};

use super::{Communicator, Shared, launcher};
use crate::Options;
use crate::engine::{Call, Inherited, connect};
use crate::header::Kind;
use crate::transport::Transport;
#[cfg(feature = "mpi")]
use crate::transport::mpi::Mpi;
use crate::transport::threads::Threads;

impl Communicator {
    /// All ranks of the job, with the options from the environment.
    ///
    /// With the feature `mpi` this starts MPI, unless the program has, and ends it at exit.
    /// Without it the job is this one process. A launcher that does not match is an error.
    pub fn world() -> Result<Self> {
        Self::join_world(Options::from_env())
    }

    /// As [`world`](Self::world), with these options.
    pub fn world_with(options: Options) -> Result<Self> {
        Self::join_world(Ok(options))
    }

    fn join_world(options: Result<Options>) -> Result<Self> {
        #[cfg(feature = "mpi")]
        let transport = Mpi::world()?;
        #[cfg(not(feature = "mpi"))]
        let transport = Threads::group(1).next().expect("a group of one");
        launcher::check(transport.size())?;
        Self::over(Box::new(transport), options)
    }

    /// The ranks of a communicator of the `mpi` crate, with the options from the environment.
    ///
    /// All of them call this. Our traffic never meets the program's own, and the program's pending
    /// sends and receives make progress while a collective waits. Unless MPI was started with
    /// `Threading::Multiple`, use the result on MPI's main thread only.
    #[cfg(feature = "mpi")]
    pub fn from_mpi(communicator: &impl mpi::traits::Communicator) -> Result<Self> {
        Self::adopt(communicator, Options::from_env())
    }

    /// As [`from_mpi`](Self::from_mpi), with these options.
    #[cfg(feature = "mpi")]
    pub fn from_mpi_with(
        communicator: &impl mpi::traits::Communicator,
        options: Options,
    ) -> Result<Self> {
        Self::adopt(communicator, Ok(options))
    }

    #[cfg(feature = "mpi")]
    fn adopt(
        communicator: &impl mpi::traits::Communicator,
        options: Result<Options>,
    ) -> Result<Self> {
        // SAFETY: `AsRaw` is an unsafe trait, whose handle is live while it is borrowed.
        let transport = unsafe { Mpi::duplicate(communicator.as_raw(), false) }?;
        launcher::check(Mpi::world_size()?)?;
        Self::over(Box::new(transport), options)
    }

    pub(crate) fn over(transport: Box<dyn Transport>, options: Result<Options>) -> Result<Self> {
        Ok(Self {
            shared: Shared::new(connect(transport, options, None)?),
        })
    }

    /// Runs `rank` on each of `ranks` threads, which are the ranks of one communicator, and returns
    /// what they return, in order.
    ///
    /// If ranks fail, this returns the error of the first that did not merely lose another.
    pub fn run_in_process<R: Send>(
        ranks: usize,
        rank: impl Fn(Self) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        Self::run_in_process_with(ranks, Options::from_env()?, rank)
    }

    /// As [`run_in_process`](Self::run_in_process), with these options.
    pub fn run_in_process_with<R: Send>(
        ranks: usize,
        options: Options,
        rank: impl Fn(Self) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if ranks == 0 {
            return Err(Error::invalid_input(
                "a communicator needs at least one rank",
            ));
        }
        let transports = Threads::group(ranks).map(|end| Box::new(end) as Box<dyn Transport>);
        Self::run_on_threads(transports, &options, &rank)
    }

    pub(crate) fn run_on_threads<R: Send>(
        transports: impl Iterator<Item = Box<dyn Transport>>,
        options: &Options,
        rank: &(dyn Fn(Self) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let results: Vec<Result<R>> = thread::scope(|scope| {
            let spawn = |transport: Box<dyn Transport>| {
                let name = format!("rank {}", transport.rank());
                let run = move || rank(Self::over(transport, Ok(options.clone()))?);
                thread::Builder::new().name(name).spawn_scoped(scope, run)
            };
            let threads: Vec<_> = transports.map(spawn).collect();
            let join = |thread: std::io::Result<thread::ScopedJoinHandle<_>>| match thread {
                Ok(thread) => thread
                    .join()
                    .unwrap_or_else(|panic| panic::resume_unwind(panic)),
                Err(error) => Err(Error::new(
                    ErrorKind::OutOfMemory,
                    format!("cannot start a rank's thread: {error}"),
                )),
            };
            threads.into_iter().map(join).collect()
        });
        let errors = results.iter().filter_map(|result| result.as_ref().err());
        match errors.min_by_key(|error| error.kind() == ErrorKind::Communication) {
            Some(cause) => Err(cause.clone()),
            None => results.into_iter().collect(),
        }
    }

    /// Runs `rank` as this process's part of the [`world`](Self::world) if a launcher started it,
    /// and else on `ranks` [in-process ranks](Self::run_in_process).
    pub fn run_anywhere(ranks: usize, rank: impl Fn(Self) -> Result<()> + Sync) -> Result<()> {
        if launcher::announced().is_some() || std::env::var_os("PMIX_RANK").is_some() {
            return rank(Self::world()?);
        }
        let parse = |text: &str| text.parse().ok().filter(|&ranks| ranks > 0);
        let ranks =
            alpaka::settings::read("ALPAKA_RANKS", "a positive number", parse)?.unwrap_or(ranks);
        Self::run_in_process(ranks, rank).map(drop)
    }

    /// Makes a communicator for each `color`, whose ranks are ordered by `key` and then by their
    /// rank here. A rank that gives no colour gets none.
    pub fn split(&self, color: Option<u64>, key: i64) -> Result<Option<Self>> {
        self.split_with(color, key, self.options().clone())
    }

    pub(crate) fn split_with(
        &self,
        color: Option<u64>,
        key: i64,
        options: Options,
    ) -> Result<Option<Self>> {
        let link = &self.shared.link;
        let transport = self.shared.with_engine(|engine| {
            let wishes = engine.share(
                Kind::Split,
                (color.is_some(), color.unwrap_or(0), key),
                |call| Call {
                    invalid: link.transport.usable_here().err(),
                    ..call
                },
            )?;
            let joins = |rank: &usize| wishes[*rank].0 && Some(wishes[*rank].1) == color;
            let mut members: Vec<usize> = (0..link.size).filter(joins).collect();
            members.sort_by_key(|&rank| wishes[rank].2);
            link.transport.subgroup(&members)
        })?;
        let inherited = Some(Inherited {
            home: link.home,
            crowded: link.crowded,
        });
        let connected = transport.map(|transport| connect(transport, Ok(options), inherited));
        Ok(connected.transpose()?.map(|connection| Self {
            shared: Shared::new(connection),
        }))
    }

    /// A communicator of the same ranks, whose collectives and messages are apart from this one's.
    pub fn duplicate(&self) -> Result<Self> {
        Ok(self.split(Some(0), 0)?.expect("every rank gave a colour"))
    }
}
