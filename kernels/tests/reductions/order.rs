//! Every device follows the one order.

use alpaka::Result;
use alpaka_kernels::prelude::*;

use crate::reference::{Fingerprint, assert_same, lengths, reduced, rough, tiled, words};

/// Compares reductions of the first elements of `values`, from aligned and odd addresses.
pub fn check<T, O>(queue: &Queue, values: &[T], op: O, lengths: &[usize]) -> Result<()>
where
    T: Element + std::fmt::Debug,
    O: Operator<T::Accumulator>,
{
    let buffer = queue.upload(values)?;
    for (case, len) in lengths.iter().enumerate() {
        let part = case % 2..case % 2 + len;
        let found = reduce(queue, buffer.span().slice(part.clone())?, op)?;
        assert_same(
            found,
            reduced(&values[part.clone()], op),
            (std::any::type_name::<(T, O)>(), part),
        );
    }
    Ok(())
}

fn float_sums_have_the_same_bits(queue: &Queue) -> Result<()> {
    check(queue, &rough::<f32>(90_000, 1), Sum, &lengths::<f32>())?;
    check(queue, &rough::<f64>(45_000, 2), Sum, &lengths::<f64>())?;
    check(queue, &rough::<f16>(90_000, 3), Sum, &lengths::<f32>())?;
    check(queue, &[-0.0f32; 201], Sum, &[0, 1, 200])
}

fn the_tree_is_the_stated_one(queue: &Queue) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut lengths = lengths::<u32>();
    lengths.extend((0..8).map(|_| rng.usize(..90_000)));
    check(queue, &words(90_000, 5), Fingerprint::<true>, &lengths)?;
    check(queue, &words(90_000, 6), Fingerprint::<false>, &lengths)
}

type Matrix = [[u64; 2]; 2];

#[derive(Clone, Copy, Element)]
struct MatrixProduct;

#[device]
impl Operator<Matrix> for MatrixProduct {
    fn identity(self) -> Matrix {
        [[1, 0], [0, 1]]
    }

    fn combine(self, a: Matrix, b: Matrix) -> Matrix {
        let entry = |i: usize, j: usize| a[i][0].times(b[0][j]).plus(a[i][1].times(b[1][j]));
        [[entry(0, 0), entry(0, 1)], [entry(1, 0), entry(1, 1)]]
    }
}

fn matrices_multiply_from_left_to_right(queue: &Queue) -> Result<()> {
    // Their determinants are 1, so the product never decays to zero.
    let shear = |word: &u32| [[u64::from(*word), 1], [u64::MAX, 0]];
    for len in [0, 1, 2, 7, 300, 9001] {
        let matrices: Vec<Matrix> = words(len, 7).iter().map(shear).collect();
        let expected = (matrices.iter()).fold(MatrixProduct.identity(), |a, b| {
            MatrixProduct.combine(a, *b)
        });
        assert_eq!(
            reduce(queue, &queue.upload(&matrices)?, MatrixProduct)?,
            expected
        );
    }
    Ok(())
}

/// Wider than a vector, with padding, and of no power of two of bytes.
#[derive(Clone, Copy, Debug, Element)]
struct Body {
    moment: [f64; 4],
    count: u8,
}

#[device]
impl Operator<Body> for Gather {
    const COMMUTATIVE: bool = true;

    fn identity(self) -> Body {
        Body {
            moment: [0.0; 4],
            count: 0,
        }
    }

    fn combine(self, left: Body, right: Body) -> Body {
        Body {
            moment: std::array::from_fn(|axis| left.moment[axis] + right.moment[axis]),
            count: left.count.wrapping_add(right.count),
        }
    }
}

#[derive(Clone, Copy, Element)]
struct Gather;

fn a_users_struct_follows_the_order(queue: &Queue) -> Result<()> {
    let body = |moment: &[f64; 4]| Body {
        moment: *moment,
        count: 3,
    };
    let bodies: Vec<Body> = rough(24_000, 8).as_chunks().0.iter().map(body).collect();
    check(queue, &bodies, Gather, &lengths::<Body>())
}

fn a_pitched_view_goes_by_its_logical_index(queue: &Queue) -> Result<()> {
    let values = words(6 * 30 * 300, 9);
    let buffer = queue.upload(&values)?;
    for columns in [0, 1, 3, 128, 129, 297] {
        let view = buffer
            .span()
            .reshape([6, 30, 300])?
            .slice([1..6, 2..29, 3..3 + columns])?;
        let rows = (1..6).flat_map(|plane| (2..29).map(move |row| (plane * 30 + row) * 300 + 3));
        let inside: Vec<u32> = rows
            .flat_map(|start| &values[start..start + columns])
            .copied()
            .collect();
        let op = Fingerprint::<true>;
        assert_eq!(
            reduce(queue, view, op)?,
            reduced(&inside, op),
            "{columns} columns"
        );
    }
    Ok(())
}

#[kernel]
fn update(acc: &Acc, step: ScalarView<f32>, q: View<f32>, r: ViewMut<f32>, norm2: ViewMut<f32>) {
    let step = step.get();
    acc.reduce(r, Sum, norm2, |i, r| {
        *r -= step * q[i];
        *r * *r
    });
}

fn a_loop_writes_and_reduces_with_no_wait(queue: &Queue) -> Result<()> {
    for len in [0, 5, 4097, 70_001] {
        let (q, r) = (rough::<f32>(len, 10), rough::<f32>(len, 11));
        let (q_there, mut r_there) = (queue.upload(&q)?, queue.upload(&r)?);
        let (mut step, mut norm2) = (DeviceScalar::zero(queue)?, DeviceScalar::new(queue, -1.0)?);
        dot_into(queue, &q_there, &r_there, &mut step)?;
        queue.launch(update(&step, &q_there, &mut r_there, &mut norm2))?;

        let sum = |values: Vec<f32>| tiled(&values, 0.0, |a, b| a + b);
        let step = sum(q.iter().zip(&r).map(|(q, r)| q * r).collect());
        let r: Vec<f32> = q.iter().zip(&r).map(|(q, r)| r - step * q).collect();
        assert_eq!(queue.download(&r_there)?, r);
        assert_same(
            norm2.get(queue)?,
            sum(r.iter().map(|r| r * r).collect()),
            len,
        );
    }
    Ok(())
}

/// So many blocks that the last one pairs their totals in several rounds.
fn many_blocks_pair_in_rounds(queue: &Queue) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    struct First;

    #[device]
    impl Operator<[u32; 33]> for First {
        fn identity(self) -> [u32; 33] {
            [0; 33]
        }

        fn combine(self, left: [u32; 33], right: [u32; 33]) -> [u32; 33] {
            let mut both = right;
            both[0] = Fingerprint::<false>.combine(left[0], right[0]);
            both
        }
    }

    let values = words(140_000, 12);
    let found = map_reduce(
        queue,
        &queue.upload(&values)?,
        closure!(|word| [word; 33]),
        First,
    )?;
    assert_eq!(
        [found[0], found[32]],
        [reduced(&values, Fingerprint::<false>), values[139_999]]
    );
    Ok(())
}

alpaka_testkit::conformance!(
    float_sums_have_the_same_bits,
    the_tree_is_the_stated_one,
    matrices_multiply_from_left_to_right,
    a_users_struct_follows_the_order,
    a_pitched_view_goes_by_its_logical_index,
    a_loop_writes_and_reduces_with_no_wait,
    many_blocks_pair_in_rounds,
);
