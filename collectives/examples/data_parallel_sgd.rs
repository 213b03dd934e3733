//! Data-parallel training of a linear model. Each rank has its own samples, and averages each
//! bucket of bf16 gradients with the others while it computes the next.
//!
//! `cargo xtask run -n 4 data_parallel_sgd`

mod support;

use alpaka::Result;
use alpaka_collectives::prelude::*;

const BUCKETS: usize = 4;
const RATE: f32 = 0.5;

/// A feature of a sample: noise in [-1, 1), made where it is needed.
#[device]
fn feature(sample: usize, index: usize) -> f32 {
    let mixed = ((sample as u64) << 20 | index as u64)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed >> 40) as f32 / 8_388_608.0 - 1.0
}

/// The weight that the labels were made with.
#[device]
fn truth(index: usize) -> f32 {
    (index % 7) as f32 * 0.25 - 0.75
}

/// The model's prediction less the label, for the batch that starts at the sample `first`.
#[kernel]
fn forward(acc: &Acc, first: usize, weights: View<f32>, errors: ViewMut<f32>) {
    acc.for_each(errors, |sample, error| {
        let (mut prediction, mut label) = (0.0, 0.0);
        for index in 0..weights.len() {
            let x = feature(first + sample, index);
            prediction += weights[index] * x;
            label += truth(index) * x;
        }
        *error = prediction - label;
    });
}

/// The gradient of the mean squared error, for the weights from `offset` on.
#[kernel]
fn backward(acc: &Acc, first: usize, offset: usize, errors: View<f32>, gradients: ViewMut<bf16>) {
    acc.for_each(gradients, |index, gradient| {
        let mut sum = 0.0;
        for sample in 0..errors.len() {
            sum += errors[sample] * feature(first + sample, offset + index);
        }
        *gradient = bf16::of(2.0 * sum / errors.len() as f32);
    });
}

#[kernel]
fn descend(acc: &Acc, gradients: View<bf16>, weights: ViewMut<f32>) {
    acc.for_each((weights, gradients), |_, (weight, gradient)| {
        *weight -= RATE * gradient.to::<f32>()
    });
}

fn run(world: Communicator, device: Device, per_bucket: usize, steps: usize) -> Result<()> {
    let (queue, features) = (device.queue()?, BUCKETS * per_bucket);
    let batch = (2 * features).div_ceil(world.size());
    let (mut weights, mut errors) = (queue.zeros::<f32>(features)?, queue.zeros::<f32>(batch)?);
    let mut buckets = queue.zeros::<bf16>(features)?.into_chunks(per_bucket);

    for step in 0..steps {
        let first = (step * world.size() + world.rank()) * batch;
        queue.launch(forward(first, &weights, &mut errors))?;
        let mut averaging = Vec::new();
        for (index, mut bucket) in buckets.drain(..).enumerate() {
            queue.launch(backward(first, index * per_bucket, &errors, &mut bucket))?;
            averaging.push(world.start_allreduce(bucket, Mean));
        }
        for (index, pending) in averaging.into_iter().enumerate() {
            let bucket = pending.wait()?;
            queue.launch(descend(
                &bucket,
                weights.slice_mut(index * per_bucket..(index + 1) * per_bucket)?,
            ))?;
            buckets.push(bucket);
        }
        if step % 10 == 0 {
            let loss =
                world.map_reduce(&queue, &errors, closure!(|error: f32| error * error), Mean)?;
            if world.rank() == 0 {
                println!("step {step:3}: loss {loss:.3e}");
            }
        }
    }

    // Every rank got the same bits of every gradient, so the copies of the model have not drifted.
    let mine = queue.download(&weights)?;
    let mut first = mine.clone();
    world.broadcast(&mut first, 0)?;
    let learnt = mine
        .iter()
        .enumerate()
        .all(|(index, weight)| (weight - truth(index)).abs() < 1e-2);
    support::conclude(&world, learnt && mine == first)
}

fn main() -> Result<()> {
    Communicator::run_anywhere(2, |world| run(world, Device::from_env()?, 256, 51))
}

#[test]
fn passes() -> Result<()> {
    support::test(&[1, 2, 3, 4, 5, 6, 7], &[3], |world| {
        run(world, Device::cpu()?, 5, 30)
    })
}

#[cfg(test)]
fn passes_on_a_device(queue: &Queue) -> Result<()> {
    support::test(&[2], &[], |world| run(world, queue.device(), 3, 30))
}

#[cfg(test)]
alpaka_testkit::conformance!(devices: passes_on_a_device);
