//! Element loops: every position once, at any length, alignment and number of dimensions.

use alpaka::Result;
use alpaka::prelude::*;
use alpaka_testkit::conformance;

#[kernel]
fn triad<T: Number>(acc: &Acc, a: ViewMut<T>, b: View<T>, c: View<T>, scalar: T) {
    acc.for_each(a, |i, a| *a = b[i] + scalar * c[i]);
}

#[kernel]
fn mixed(
    acc: &Acc,
    bytes: ViewMut<u8>,
    pairs: ViewMut<Complex<f32>>,
    input: View<u16>,
    step: ScalarView<u8>,
) {
    let step = step.get();
    acc.for_each((bytes, pairs), |i, (byte, pair)| {
        if i < input.len() && input[i].is_multiple_of(3) {
            *byte = byte.wrapping_add(step);
            return;
        }
        pair.im = i as f32;
    });
}

#[kernel]
fn two_loops(acc: &Acc, forwards: ViewMut<u32>, backwards: ViewMut<u32>, input: View<u32>) {
    acc.for_each(forwards, |i, out| *out = input[i]);
    acc.for_each(backwards, |i, out| *out = input[input.len() - 1 - i]);
}

#[kernel]
fn shifted(acc: &Acc, out: ViewMut<u32, 3>, input: View<u32, 3>) {
    acc.for_each(out, |[z, y, x], out| {
        *out = input[[z, y + 1, x]] * 1000 + input[[z, y, x + 1]]
    });
}

/// Runs `check` on lengths around every vector and block size, starting 0 to 2 elements into a buffer.
fn lengths_and_offsets(mut check: impl FnMut(usize, usize) -> Result<()>) -> Result<()> {
    let lengths = [
        0, 1, 2, 3, 4, 5, 15, 16, 17, 63, 64, 65, 1023, 1024, 1025, 4099,
    ];
    (0..3).try_for_each(|offset| lengths.iter().try_for_each(|len| check(*len, offset)))
}

fn triad_of<T: Scalar>(queue: &Queue) -> Result<()> {
    lengths_and_offsets(|len, offset| {
        let values = |period: usize| (0..len + 3).map(|i| T::of(i % period)).collect::<Vec<T>>();
        let (mut expected, b, c) = (values(5), values(7), values(11));
        let (mut a, on_b, on_c) = (
            queue.upload(&expected)?,
            queue.upload(&b)?,
            queue.upload(&c)?,
        );
        queue.launch(triad(
            a.slice_mut(offset..offset + len)?,
            &on_b,
            on_c.slice(offset..)?,
            T::of(3),
        ))?;
        for i in 0..len {
            expected[offset + i] = b[i] + T::of(3) * c[offset + i];
        }
        assert_eq!(
            queue.download(&a)?,
            expected,
            "{len} elements from {offset}"
        );
        Ok(())
    })
}

fn triad_covers_exactly_its_output(queue: &Queue) -> Result<()> {
    triad_of::<f32>(queue)?;
    triad_of::<f64>(queue)?;
    triad_of::<u8>(queue)
}

fn zipped_outputs_keep_what_is_not_written(queue: &Queue) -> Result<()> {
    let step = DeviceScalar::new(queue, 5)?;
    lengths_and_offsets(|len, offset| {
        let input: Vec<u16> = (0..len as u16 / 2).collect();
        let (mut bytes, mut pairs) = (
            queue.upload(&vec![1; len + offset])?,
            queue.upload(&vec![Complex::ONE; len])?,
        );
        let on_device = queue.upload(&input)?;
        queue.launch(mixed(
            bytes.slice_mut(offset..)?,
            &mut pairs,
            &on_device,
            &step,
        ))?;
        queue.launch(mixed(bytes.slice_mut(offset..)?, &mut pairs, &on_device, 2))?;
        let (bytes, pairs) = (queue.download(&bytes)?, queue.download(&pairs)?);
        for i in 0..len {
            let expected = if i < len / 2 && i % 3 == 0 {
                (8, 0.0)
            } else {
                (1, i as f32)
            };
            assert_eq!(
                (bytes[offset + i], pairs[i]),
                (expected.0, Complex::new(1.0, expected.1))
            );
        }
        Ok(())
    })
}

fn loops_in_one_kernel_have_their_own_lengths(queue: &Queue) -> Result<()> {
    let input: Vec<u32> = (0..3000).collect();
    let (mut forwards, mut backwards) = (queue.zeros(3)?, queue.zeros(3000)?);
    queue.launch(two_loops(
        &mut forwards,
        &mut backwards,
        &queue.upload(&input)?,
    ))?;
    assert_eq!(queue.download(&forwards)?, [0, 1, 2]);
    assert!(queue.download(&backwards)?.iter().eq(input.iter().rev()));
    Ok(())
}

fn sub_views_of_three_dimensions(queue: &Queue) -> Result<()> {
    for width in [2, 8, 13, 40] {
        let (shape, len) = ([3, 4, width], 12 * width);
        let input = queue.upload(&(0..len as u32).collect::<Vec<_>>())?;
        let mut out: Buffer<u32> = queue.zeros(len)?;
        let part = out
            .span_mut()
            .reshape(shape)?
            .slice([0..2, 0..3, 0..width - 1])?;
        queue.launch(shifted(part, input.span().reshape(shape)?))?;
        for (at, got) in queue.download(&out)?.into_iter().enumerate() {
            let inside = at / width / 4 < 2 && at / width % 4 < 3 && at % width < width - 1;
            assert_eq!(
                got as usize,
                if inside {
                    (at + width) * 1000 + at + 1
                } else {
                    0
                }
            );
        }
    }
    Ok(())
}

#[kernel]
fn running_sums(acc: &Acc, totals: ViewMut<[f64; 2]>, x: View<f64>) {
    let work = |totals: &mut [f64; 2]| {
        let mut total = 0.0;
        for i in 0..x.len() {
            total += x[i];
        }
        totals[0] = total;
        for i in 0..x.len() {
            totals[1] += x[i];
        }
    };
    // SAFETY: there is one block of one thread, and the output has an element.
    unsafe { alpaka::raw::for_each_block(acc, 1, 1, |_| work(&mut *totals.as_mut_ptr())) }
}

fn a_float_sum_keeps_the_order_that_was_written(queue: &Queue) -> Result<()> {
    for len in [8, 9, 64, 1000] {
        let x: Vec<f64> = (1..=len).map(|i| f64::from(i).sqrt().sin() * 1e3).collect();
        let mut totals = queue.zeros(1)?;
        queue.launch(running_sums(&mut totals, &queue.upload(&x)?))?;
        assert_eq!(queue.download(&totals)?, [[x.iter().sum::<f64>(); 2]]);
    }
    Ok(())
}

conformance!(
    a_float_sum_keeps_the_order_that_was_written,
    triad_covers_exactly_its_output,
    zipped_outputs_keep_what_is_not_written,
    loops_in_one_kernel_have_their_own_lengths,
    sub_views_of_three_dimensions
);

#[test]
fn cpu_kernels_take_slices_and_run_inside_rayon() {
    use rayon::prelude::*;
    let (queue, ones) = (Queue::cpu().unwrap(), vec![1.0f32; 200_000]);
    (0..8).into_par_iter().for_each(|job| {
        let mut out = vec![0.0; ones.len()];
        queue
            .launch(triad(&mut out, &ones, &ones[..], job as f32))
            .unwrap();
        assert!(out.iter().all(|value| *value == 1.0 + job as f32));
    });
}
