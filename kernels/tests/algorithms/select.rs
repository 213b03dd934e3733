use std::fmt::Debug;

use alpaka::{ErrorKind, Result};
use alpaka_kernels::prelude::*;
use alpaka_testkit::{assert_error, conformance};

use crate::support::{LONG, Random, assert_same, for_all_lengths, under_every_setting};

/// Holds below a limit.
#[derive(Clone, Copy, Element)]
struct Below<T>(T);

#[device]
impl<T: Scalar> Function<T> for Below<T> {
    type Output = bool;

    fn call(self, value: T) -> bool {
        value < self.0
    }
}

fn check<T: Scalar + Debug>(queue: &Queue, values: &[T], limit: T) -> Result<()> {
    let (kept, others): (Vec<T>, Vec<T>) = values.iter().partition(|value| **value < limit);
    let (input, guard) = (queue.upload(values)?, vec![T::ONE; 9]);
    let mut output = queue.upload(&vec![T::ONE; kept.len() + guard.len()])?;
    assert_eq!(
        compact(queue, &input, &mut output, Below(limit))?,
        kept.len()
    );
    assert_same(&queue.download(&output)?, &[&kept[..], &guard].concat());
    let mut output = queue.upload(&vec![T::ONE; values.len() + guard.len()])?;
    assert_eq!(
        partition(queue, &input, &mut output, Below(limit))?,
        kept.len()
    );
    assert_same(&queue.download(&output)?, &[kept, others, guard].concat());
    Ok(())
}

fn both_keep_the_order_and_write_nothing_else(queue: &Queue) {
    for_all_lengths(queue, |len, random| {
        check(queue, &random.any_bits::<i32>(len), 0)?;
        check(queue, &random.any_bits::<u64>(len), u64::MAX / 5)
    });
}

fn any_share_may_be_kept(queue: &Queue) -> Result<()> {
    let values = Random::new(4).values(LONG, |bits| (bits % 1000) as i32);
    under_every_setting(queue, || {
        let mut limits = [0, 3, 500, 997, 1000].into_iter();
        limits.try_for_each(|limit| check(queue, &values, limit))
    })
}

fn flags_pick_structs_and_the_count_stays_on_the_device(queue: &Queue) {
    for_all_lengths(queue, |len, random| {
        let pairs = random.values(len, |bits| (bits as u8, (bits >> 8) as u32));
        let flags = random.values(len, |bits| bits % 3 == 0);
        let (mut output, mut count) = (queue.zeros(len)?, DeviceScalar::new(queue, 99)?);
        let (input, keys) = (queue.upload(&pairs)?, queue.upload(&flags)?);
        compact_by_into(
            queue,
            &input,
            &keys,
            &mut output,
            &mut count,
            closure!(|flag: bool| flag),
        )?;
        let expected: Vec<_> = (0..len)
            .filter(|at| flags[*at])
            .map(|at| pairs[at])
            .collect();
        assert_same(&queue.download(&output)?[..count.get(queue)?], &expected);
        Ok(())
    });
}

fn bad_input_names_its_numbers(queue: &Queue) -> Result<()> {
    for len in [50, LONG] {
        let (input, mut output) = (queue.zeros::<i32>(len)?, queue.upload(&vec![7; len])?);
        let numbers = ["too short", "has 41 ", &format!("needs {len}")];
        let outcome = compact(queue, &input, output.slice_mut(..41)?, Below(1));
        assert_error(outcome, ErrorKind::Kernel, &numbers);
        let outcome = partition(queue, &input, output.slice_mut(..41)?, Below(1));
        assert_error(outcome, ErrorKind::InvalidInput, &numbers);
        assert_same(&queue.download(&output)?[41..], &vec![7; len - 41]);
        let outcome = compact_by(queue, &input, input.slice(..8)?, &mut output, Below(1));
        assert_error(
            outcome,
            ErrorKind::InvalidInput,
            &["8 keys", &format!("{len} elements")],
        );
        let outcome = compact_into(queue, &input, &mut output, &mut queue.zeros(0)?, Below(1));
        assert_error(outcome, ErrorKind::InvalidInput, &["count", "has 0 "]);
        assert_eq!(compact(queue, &input, &mut output, Below(1))?, len);
    }
    Ok(())
}

fn a_failing_predicate_is_an_error(queue: &Queue) -> Result<()> {
    let mut values = vec![1; LONG];
    values[20_000] = 0;
    let (input, mut output) = (queue.upload(&values)?, queue.zeros(LONG)?);
    let outcome = compact(queue, &input, &mut output, closure!(|x: i32| 10 / x > 1));
    assert_error(outcome, ErrorKind::Kernel, &["zero"]);
    check(queue, &values, 1)
}

conformance!(
    both_keep_the_order_and_write_nothing_else,
    any_share_may_be_kept,
    flags_pick_structs_and_the_count_stays_on_the_device,
    bad_input_names_its_numbers,
    a_failing_predicate_is_an_error,
);
