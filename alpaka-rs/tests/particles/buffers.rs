//! Structs of buffers.

use alpaka::{ErrorKind, Result, prelude::*};
use alpaka_testkit::{assert_error, conformance};

use crate::output;

conformance!(
    one_loop_owns_every_field,
    it_grows_splits_and_joins,
    unequal_fields_are_an_error_and_change_nothing,
    a_gather_clamps_its_index,
);

#[derive(Buffers)]
struct Motion<T: Float> {
    x: Buffer<T>,
    v: Buffer<T>,
}

#[derive(Buffers)]
struct Swarm {
    motion: Motion<f32>,
    age: Buffer<u8>,
}

fn swarm(queue: &Queue, len: usize) -> Result<Swarm> {
    let mut swarm = Swarm::zeros(queue, len)?;
    let speeds: Vec<f32> = (0..len).map(|i| i as f32).collect();
    queue.copy(&speeds, &mut swarm.motion.v)?;
    Ok(swarm)
}

#[kernel]
fn drift(acc: &Acc, swarm: SwarmViewMut<'_>) {
    acc.for_each(swarm, |_, one| {
        *one.motion.x += *one.motion.v;
        *one.age += 1;
    });
}

#[kernel]
fn gaps<T: Float>(acc: &Acc, motion: MotionView<'_, T>, out: ViewMut<T>) {
    let len = motion.len();
    acc.for_each((out, motion), |i, (out, one)| {
        *out = motion.x[(i + 1) % len] - *one.x;
    });
}

fn one_loop_owns_every_field(queue: &Queue) -> Result<()> {
    for len in [0, 1, 1037] {
        let mut swarm = swarm(queue, len)?;
        queue.launch(drift(&mut swarm))?;
        queue.launch(drift(&mut swarm))?;
        assert_eq!(swarm.age.to_vec()?, vec![2; len]);
        let got = output(queue, len, |out| queue.launch(gaps(&swarm.motion, out)))?;
        let expected = (0..len).map(|i| 2.0 * (((i + 1) % len) as f32 - i as f32));
        assert_eq!(got, expected.collect::<Vec<_>>());
    }
    Ok(())
}

fn it_grows_splits_and_joins(queue: &Queue) -> Result<()> {
    let mut all = swarm(queue, 3)?;
    all.extend(queue, &swarm(queue, 2)?)?;
    all.resize(queue, 6)?;
    let mut tail = all.split_off(2)?;
    assert_eq!((all.len(), tail.len()), (2, 4));
    queue.device().queue()?.launch(drift(&mut tail))?;
    all.unsplit(&mut tail)?;
    assert!(tail.is_empty());
    assert_eq!(all.motion.x.to_vec()?, [0.0, 0.0, 2.0, 0.0, 1.0, 0.0]);
    all.resize(queue, 3)?;
    all.resize(queue, 4)?;
    assert_eq!(all.age.to_vec()?, [0, 0, 1, 0]);
    Ok(())
}

fn unequal_fields_are_an_error_and_change_nothing(queue: &Queue) -> Result<()> {
    let invalid = |result, parts: &[&str]| assert_error(result, ErrorKind::InvalidInput, parts);
    let mut all = swarm(queue, 9)?;
    invalid(all.split_off(10).map(drop), &["10", "9"]);
    assert!(all.resize(queue, usize::MAX).is_err());
    let mut tail = all.split_off(5)?;
    tail.age = queue.zeros(4)?;
    invalid(all.unsplit(&mut tail), &["not the piece that follows"]);

    all.age.truncate(3);
    invalid(all.split_off(1).map(drop), &["Swarm", "3 and 5"]);
    invalid(all.resize(queue, 1), &["3 and 5"]);
    invalid(tail.extend(queue, &all), &["3 and 5"]);
    let launched = queue.launch(drift(&mut all)).and_then(|()| queue.wait());
    assert_error(launched, ErrorKind::Kernel, &["5 and 3"]);
    assert_eq!(all.motion.x.to_vec()?, [0.0; 5]);
    assert_eq!(tail.motion.v.to_vec()?, [5.0, 6.0, 7.0, 8.0]);
    Ok(())
}

#[kernel]
fn gather(acc: &Acc, table: View<u8, 2>, at: View<[usize; 2]>, out: ViewMut<u8>) {
    acc.for_each(out, |i, out| *out = table.clamped(at[i]));
}

fn a_gather_clamps_its_index(queue: &Queue) -> Result<()> {
    let table = queue.upload(&[1, 2, 3, 4, 5, 6])?.into_shape([2, 3])?;
    let at = queue.upload(&[[0, 1], [0, 3], [usize::MAX, 0], [2, 9]])?;
    let got = output(queue, 4, |out| queue.launch(gather(&table, &at, out)))?;
    assert_eq!(got, [2, 3, 4, 6]);
    let empty = table.slice((.., 0..0))?;
    let failed = output(queue, 4, |out| queue.launch(gather(empty, &at, out)));
    assert_error(failed, ErrorKind::Kernel, &["empty view"]);
    Ok(())
}
