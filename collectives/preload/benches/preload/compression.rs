//! Adaptive compression in an allreduce of `f32` between two hosts, on a slow link and a fast one.

use std::time::Instant;

use alpaka_bench::toolchain::Hosts;
use alpaka_bench::{
    Against, Context, Mpi, Program, Record, Result, Rng, Suite, Target, ensure, median,
};
use alpaka_collectives::mpi::ffi;
use alpaka_collectives::prelude::*;

use crate::{BOTH, record};

/// The argument that makes this program a rank. Each further one is a cell, `CASE:BYTES:TURNS`.
pub const RANK: &str = "--rank";

const BOUND: f64 = 1e-4;

struct Case {
    name: &'static str,
    slow_link: bool,
    compression: Compression,
    /// An element, from the rank, the index and random numbers.
    data: fn(usize, usize, &mut Rng) -> f32,
    /// Whether the peer is MPI's allreduce, rather than ours with no compression.
    against_mpi: bool,
    least: f64,
}

/// Three waves over a square grid of 1024 points a side, plane after plane.
fn smooth(rank: usize, index: usize, _: &mut Rng) -> f32 {
    let [x, y, z] =
        [index % 1024, index / 1024 % 1024, index >> 20].map(|point| point as f32 / 1024.0);
    10.0 * (6.0 * x + rank as f32).sin() * (4.0 * y + z).cos() + (25.0 * (x + y)).sin()
}

fn noise(rank: usize, _: usize, random: &mut Rng) -> f32 {
    rank as f32 + 1.0 + random.f32()
}

fn sparse(_: usize, _: usize, random: &mut Rng) -> f32 {
    if random.u8(..10) == 0 {
        0.02 * (random.f32() + random.f32() - 1.0)
    } else {
        0.0
    }
}

/// Any float below 2 in magnitude.
fn any_bits(_: usize, _: usize, random: &mut Rng) -> f32 {
    f32::from_bits(random.u32(..) & !(1 << 30))
}

#[rustfmt::skip]
const CASES: [Case; 5] = {
    use Compression::{Bounded, Lossless};
    [
        Case { name: "smooth field", slow_link: true, compression: Bounded(BOUND), data: smooth, against_mpi: true, least: 5.0 },
        Case { name: "uniform noise", slow_link: true, compression: Bounded(BOUND), data: noise, against_mpi: true, least: 1.8 },
        Case { name: "90% zeros, lossless", slow_link: true, compression: Lossless, data: sparse, against_mpi: true, least: 3.0 },
        Case { name: "incompressible", slow_link: true, compression: Lossless, data: any_bits, against_mpi: false, least: 0.95 },
        Case { name: "uniform noise", slow_link: false, compression: Bounded(BOUND), data: noise, against_mpi: false, least: 0.95 },
    ]
};

impl Case {
    fn group(&self) -> String {
        let link = if self.slow_link {
            "1 Gbit/s"
        } else {
            "unlimited link"
        };
        format!("compression, {link}, {}", self.name)
    }

    fn sizes(&self, quick: bool) -> &'static [usize] {
        match (quick, self.against_mpi) {
            (true, _) => &[4 << 20],
            (false, true) => &[4 << 20, 64 << 20],
            (false, false) => &[64 << 10, 512 << 10, 4 << 20, 64 << 20],
        }
    }
}

pub fn run(suite: &mut Suite) -> Result<()> {
    let quick = suite.quick();
    for slow_link in [true, false] {
        let wanted =
            |(_, case): &(usize, &Case)| case.slow_link == slow_link && suite.wants(&case.group());
        let cells: Vec<(&Case, usize, String)> = (CASES.iter().enumerate().filter(wanted))
            .flat_map(|(index, case)| {
                case.sizes(quick).iter().map(move |&bytes| {
                    let budget = if slow_link { 12 << 20 } else { 256 << 20 };
                    (
                        case,
                        bytes,
                        format!("{index}:{bytes}:{}", (budget / bytes).min(200) | 1),
                    )
                })
            })
            .collect();
        if cells.is_empty() {
            continue;
        }
        let shape = |hosts: Hosts| {
            if slow_link {
                hosts.limit(1000).map(|()| hosts)
            } else {
                Ok(hosts)
            }
        };
        let Some(hosts) = suite.optional(
            "compression between two hosts",
            Hosts::new().and_then(shape),
        ) else {
            return Ok(());
        };
        let mut command = hosts.launch(&Mpi::of_build()?, [1, 1], std::env::current_exe()?);
        command.arg(RANK).args(cells.iter().map(|(.., key)| key));
        let timings = suite.programs(vec![Program::new(BOTH, command)])?;
        for (case, bytes, key) in cells {
            let peer = if case.against_mpi {
                "MPI"
            } else {
                "uncompressed"
            };
            let cell = record(&timings, &key, peer, |ours| {
                Record::new(&case.group(), bytes, ours)
            })?;
            suite.record(cell, &[Target::AtLeast(Against::Peer(peer), case.least)]);
        }
    }
    Ok(())
}

fn mpi_allreduce(send: &[f32], receive: &mut [f32]) {
    let (len, send, receive) = (
        send.len() as i32,
        send.as_ptr().cast(),
        receive.as_mut_ptr().cast(),
    );
    // SAFETY: MPI runs, and the buffers are equally long. An error ends the job.
    unsafe {
        ffi::MPI_Allreduce(
            send,
            receive,
            len,
            ffi::RSMPI_FLOAT,
            ffi::RSMPI_SUM,
            ffi::RSMPI_COMM_WORLD,
        )
    };
}

/// Times `cells` as one of the two ranks.
pub fn rank(cells: &[String]) -> Result<()> {
    let world = Communicator::world()?;
    ensure!(world.nodes().len() == 2, "the ranks share a node");
    for key in cells {
        let numbers: Vec<usize> = key.split(':').map(str::parse).collect::<Result<_, _>>()?;
        let &[case, bytes, turns] = numbers.first_chunk().context("not a cell")?;
        let (case, mut random) = (&CASES[case], Rng::with_seed(world.rank() as u64));
        let send: Vec<f32> = (0..bytes / 4)
            .map(|index| (case.data)(world.rank(), index, &mut random))
            .collect();
        let (mut ours, mut theirs) = (send.clone(), send.clone());
        let compressing = world.with_compression(case.compression)?;
        // The first message also measures the link.
        compressing.allreduce_in_place(&mut ours[..send.len().min(1 << 16)], Sum)?;

        let mut seconds = [Vec::new(), Vec::new()];
        for turn in 0..2 * turns {
            world.barrier()?;
            let start = Instant::now();
            match turn % 2 {
                0 => compressing.allreduce(&send, &mut ours, Sum)?,
                _ if case.against_mpi => mpi_allreduce(&send, &mut theirs),
                _ => world.allreduce(&send, &mut theirs, Sum)?,
            }
            seconds[turn % 2].push(world.allreduce_scalar(start.elapsed().as_secs_f64(), Max)?);
        }
        let bound = if case.compression == Compression::Lossless {
            0.0
        } else {
            BOUND
        };
        let within =
            |(&ours, &theirs): (&f32, &f32)| (f64::from(ours) - f64::from(theirs)).abs() <= bound;
        ensure!(
            ours.iter().zip(&theirs).all(within),
            "{}: a wrong result",
            case.group()
        );
        for (side, seconds) in ["ours", "theirs"]
            .into_iter()
            .zip(seconds)
            .filter(|_| world.rank() == 0)
        {
            println!("{side} {key} {:e}", median(seconds));
        }
    }
    Ok(())
}
