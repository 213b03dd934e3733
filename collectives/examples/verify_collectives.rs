//! Runs one collective on noisy floats, and checks every element of every rank's result.
//!
//! ```text
//! cargo xtask run -n 4 verify_collectives -- [COUNT] [allreduce|bcast|reduce]
//! ```
//!
//! With `ALPAKA_COMPRESSION=1e-4` the check allows that much error. On one machine, add
//! `ALPAKA_NODES=block:1 ALPAKA_COMPRESSION_CHOICE=pinned` to have something compressed.

mod support;

use alpaka::{Error, Result};
use alpaka_collectives::prelude::*;

const ROOT: usize = 0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Collective {
    Allreduce,
    Broadcast,
    Reduce,
}

/// The rank's number, plus 1, plus noise from 0 to 1 that any rank can work out again.
fn input(rank: usize, index: usize) -> f32 {
    let mut bits = ((rank as u64) << 40 | index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (rank + 1) as f32 + (bits >> 40) as f32 / (1 << 24) as f32
}

fn verify(world: Communicator, count: usize, collective: Collective) -> Result<()> {
    let mut data: Vec<f32> = (0..count).map(|index| input(world.rank(), index)).collect();
    match collective {
        Collective::Allreduce => world.allreduce_in_place(&mut data, Sum)?,
        Collective::Broadcast => world.broadcast(&mut data, ROOT)?,
        Collective::Reduce => world.reduce_in_place(&mut data, Sum, ROOT)?,
    }

    let terms = match collective {
        Collective::Broadcast => ROOT..ROOT + 1,
        Collective::Reduce if world.rank() != ROOT => world.rank()..world.rank() + 1,
        _ => 0..world.size(),
    };
    let compression = world.options().compression;
    let bound = match compression {
        Compression::Bounded(bound) => bound,
        _ => 0.0,
    };
    let (mut largest, mut passed) = (0f64, true);
    for (index, &got) in data.iter().enumerate() {
        let exact: f64 = terms
            .clone()
            .map(|rank| f64::from(input(rank, index)))
            .sum();
        let rounding = (terms.len() - 1) as f64 * f64::from(f32::EPSILON) * exact;
        let error = (f64::from(got) - exact).abs();
        passed &= error <= bound + rounding;
        largest = largest.max(error);
    }
    let largest = world.allreduce_scalar(largest, Max)?;
    if world.rank() == 0 {
        let (ranks, nodes) = (world.size(), world.nodes().len());
        println!(
            "{collective:?} of {count} f32 on {ranks} rank(s) in {nodes} node(s), compression {compression}"
        );
        println!("the largest error is {largest:.2e}");
    }
    support::conclude(&world, passed)
}

fn parse(arguments: &[&str]) -> Option<(usize, Collective)> {
    let count = arguments
        .first()
        .map_or(Ok(1 << 20), |count| count.parse())
        .ok()?;
    match arguments.get(1..).unwrap_or_default() {
        [] | ["allreduce"] => Some((count, Collective::Allreduce)),
        ["bcast"] => Some((count, Collective::Broadcast)),
        ["reduce"] => Some((count, Collective::Reduce)),
        _ => None,
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let (count, collective) = parse(&arguments).ok_or_else(|| {
        Error::invalid_input(format!(
            "expected [COUNT] [allreduce|bcast|reduce], but got {arguments:?}"
        ))
    })?;
    Communicator::run_anywhere(2, |world| verify(world, count, collective))
}

#[test]
fn passes() -> Result<()> {
    support::test(&[1, 3], &[2], |world| {
        verify(world, 20001, Collective::Allreduce)
    })
}

#[test]
fn passes_with_a_root() -> Result<()> {
    for name in ["bcast", "reduce"] {
        let (count, collective) = parse(&["20001", name]).unwrap();
        Communicator::run_in_process(3, |world| verify(world, count, collective))?;
    }
    Ok(())
}

#[test]
#[cfg(feature = "compression")]
fn passes_with_a_bound() -> Result<()> {
    use alpaka_collectives::{CompressionChoice, Nodes, Options};
    let mut options = Options::default();
    options.nodes = Nodes::Listed(vec![0, 1, 2]);
    (options.compression, options.compression_choice) =
        (Compression::Bounded(1e-4), CompressionChoice::Pinned);
    for collective in [
        Collective::Allreduce,
        Collective::Broadcast,
        Collective::Reduce,
    ] {
        Communicator::run_in_process_with(3, options.clone(), |world| {
            verify(world, 20001, collective)
        })?;
    }
    Ok(())
}

#[test]
fn arguments_have_defaults_and_are_checked() {
    assert_eq!(parse(&[]), Some((1 << 20, Collective::Allreduce)));
    for bad in [
        &["-1"][..],
        &["bcast"],
        &["5", "gather"],
        &["5", "reduce", "more"],
    ] {
        assert_eq!(parse(bad), None);
    }
}
