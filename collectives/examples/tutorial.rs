//! The code of `docs/tutorial.md`: the potential of charges on a line, by a loop, by tiles, and over ranks.

mod support;

use alpaka::Result;
use alpaka_collectives::prelude::*;

#[derive(Clone, Copy, Default, Element)]
struct Charge {
    position: f32,
    amount: f32,
}

#[device]
fn potential(charge: Charge, probe: usize) -> f32 {
    charge.amount / (1.0 + (charge.position - probe as f32).abs())
}

#[kernel]
fn direct(acc: &Acc, charges: View<Charge>, field: ViewMut<f32>) {
    acc.for_each(field, |probe, field| {
        for j in 0..charges.len() {
            *field += potential(charges[j], probe);
        }
    });
}

const BATCH: usize = 128;

#[kernel]
fn tiled(acc: &Acc, charges: View<Charge>, field: ViewMut<f32>) {
    let parts = (field, Shared::new(BATCH, Charge::default()));
    acc.for_each_tile(Tile1::<BATCH>, parts, |tile, (mut field, mut batch)| {
        let first_probe = tile.origin();
        for first in (0..charges.len()).step_by(BATCH) {
            let count = BATCH.min(charges.len() - first);
            tile.for_each(&mut batch, |j, slot| {
                if j < count {
                    *slot = charges[first + j];
                }
            });
            tile.for_each(&mut field, |i, field| {
                for j in 0..count {
                    *field += potential(batch[j], first_probe + i);
                }
            });
        }
    });
}

const PROBES: usize = 300;

fn alone(charges: &[Charge]) -> Result<Vec<f32>> {
    let queue = Device::from_env()?.queue()?;
    let (charges, mut field) = (queue.upload(charges)?, queue.zeros(PROBES)?);
    queue.launch(direct(&charges, &mut field))?;
    queue.download(&field)
}

fn together(world: &Communicator, charges: &[Charge]) -> Result<Vec<f32>> {
    let start = |rank: usize| charges.len() * rank / world.size();
    let mine = &charges[start(world.rank())..start(world.rank() + 1)];

    let queue = Device::from_env()?.queue()?;
    let (mine, mut field) = (queue.upload(mine)?, queue.zeros(PROBES)?);
    queue.launch(tiled(&mine, &mut field))?;
    world.allreduce_in_place(&mut field, Sum)?;
    queue.download(&field)
}

fn run(world: Communicator) -> Result<()> {
    let charge = |n: u16| Charge {
        position: f32::from(n) * 0.3,
        amount: f32::from(1 + n % 3),
    };
    let charges: Vec<Charge> = (0..1000).map(charge).collect();
    let (one, many) = (alone(&charges)?, together(&world, &charges)?);
    let right = (0..PROBES).all(|probe| {
        let terms = charges
            .iter()
            .map(|charge| f64::from(potential(*charge, probe)));
        let expected: f64 = terms.sum();
        let close = |got: f32| (f64::from(got) / expected - 1.0).abs() < 1e-4;
        close(one[probe]) && close(many[probe])
    });
    support::conclude(&world, right && (world.size() > 1 || one == many))
}

fn main() -> Result<()> {
    Communicator::run_anywhere(2, run)
}

#[test]
fn passes() -> Result<()> {
    support::test(&[1, 3], &[], run)
}
