use alpaka::{ErrorKind, Result};
use alpaka_kernels::prelude::*;
use alpaka_testkit::{assert_error, conformance};

use crate::support::{assert_same, for_all_lengths};

fn iota_counts_and_wraps(queue: &Queue) {
    for_all_lengths(queue, |len, _| {
        let (mut bytes, mut floats) = (queue.zeros::<i8>(len)?, queue.zeros::<f32>(len)?);
        iota(queue, &mut bytes, 120)?;
        iota(queue, &mut floats, -2.5)?;
        let wrapped: Vec<_> = (0..len).map(|i| (120 + i) as i8).collect();
        assert_same(&queue.download(&bytes)?, &wrapped);
        let shifted: Vec<_> = (0..len).map(|i| i as f32 - 2.5).collect();
        assert_same(&queue.download(&floats)?, &shifted);
        Ok(())
    });
}

fn gather_follows_a_permutation(queue: &Queue) {
    for_all_lengths(queue, |len, random| {
        let input = random.any_bits::<u32>(len);
        let mut order: Vec<i32> = (0..len as i32).collect();
        order.sort_by_key(|at| input[*at as usize]);
        let mut output = queue.zeros(len + 1)?;
        gather(
            queue,
            &queue.upload(&input)?,
            &queue.upload(&order)?,
            &mut output,
        )?;
        let mut expected = input;
        expected.sort_unstable();
        expected.push(0);
        assert_same(&queue.download(&output)?, &expected);
        Ok(())
    });
}

fn gather_names_bad_input(queue: &Queue) -> Result<()> {
    let (input, mut output) = (queue.zeros::<u32>(700)?, queue.zeros(900)?);
    for (at, bad) in [(0, 700), (333, -4), (899, i32::MAX)] {
        let mut indices = vec![699; 900];
        indices[at] = bad;
        let outcome = gather(queue, &input, &queue.upload(&indices)?, &mut output);
        let parts = [&*format!("index {bad} "), "700 elements"];
        assert_error(
            outcome.and_then(|()| queue.wait()),
            ErrorKind::Kernel,
            &parts,
        );
    }
    let outcome = gather(queue, &input, &queue.zeros::<i32>(901)?, &mut output);
    assert_error(
        outcome,
        ErrorKind::InvalidInput,
        &["too short", "900", "901"],
    );
    let outcome = gather(
        queue,
        input.slice(..0)?,
        &queue.zeros::<i32>(40)?,
        &mut output,
    );
    assert_error(
        outcome.and_then(|()| queue.wait()),
        ErrorKind::Kernel,
        &["index 0 ", " 0 elements"],
    );
    Ok(())
}

conformance!(
    iota_counts_and_wraps,
    gather_follows_a_permutation,
    gather_names_bad_input
);
