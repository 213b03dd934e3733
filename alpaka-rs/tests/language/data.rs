//! Structs, tuples, arrays and references.

use crate::cases;
use alpaka::prelude::*;

#[derive(Clone, Copy, Debug, Default, Element)]
struct Padded {
    flag: bool,
    value: f64,
    parts: [u16; 3],
    inner: Wrapper<i8>,
}

#[derive(Clone, Copy, Debug, Default, Element)]
struct Wrapper<T>(T, T);

/// It never reaches memory, so it needs no derive.
struct Cursor<'a> {
    position: &'a mut usize,
    step: usize,
}

const SQUARES: [u32; 20] = {
    let (mut all, mut at) = ([0; 20], 0);
    while at < 20 {
        all[at] = (at * at) as u32;
        at += 1;
    }
    all
};
const ORIGIN: Wrapper<f32> = Wrapper(0.5, -0.5);

fn padded() -> Vec<Padded> {
    let make = |n: u16| Padded {
        flag: n.is_multiple_of(2),
        value: f64::from(n) / 3.0,
        parts: [n, n * 2, 7],
        inner: Wrapper(n as i8, -3),
    };
    (0..9).map(make).collect()
}

#[device]
fn copy_of(value: &i32) -> i32 {
    *value
}

#[device]
fn larger<'a>(a: &'a i32, b: &'a i32) -> &'a i32 {
    if *a < *b { b } else { a }
}

cases! {
    structs: padded(), |old: Padded| {
        let Padded { flag, parts: [first, .., last], inner: Wrapper(low, _), .. } = old;
        let mut new = Padded { flag: !flag, value: old.value * 2.0, ..old };
        new.parts[usize::from(first) % 3] += last;
        new.inner.1 = low;
        (new, if flag { old } else { Padded::default() }, ORIGIN.1)
    };
    arrays: (0..20).collect::<Vec<usize>>(), |n: usize| {
        let mut counts = [0u8; 100];
        let mut grid = [[Wrapper(1u32, 2); 3]; 4];
        for step in 0..n {
            counts[step * step % 100] += 1;
            grid[step % 4][step % 3].0 += SQUARES[step];
        }
        let mut sorted: [usize; 10] = std::array::from_fn(|at| (at * 7 + n) % 10);
        let unsorted = sorted;
        for pass in 1..sorted.len() {
            for at in (1..=pass).rev() {
                if sorted[at - 1] > sorted[at] {
                    sorted.swap(at - 1, at);
                }
            }
        }
        for (item, &old) in sorted.iter_mut().zip(&unsorted) {
            *item = *item * 10 + old;
        }
        let mut total = 0;
        for row in &grid {
            for Wrapper(a, b) in row {
                total += a * b;
            }
        }
        (counts[n], grid[n % 4], sorted.map(|item| item as u8), unsorted[n % 10], total, sorted == unsorted)
    };
    references: (0..6).collect::<Vec<i32>>(), |n: i32| {
        let (mut a, mut b) = (n, 3);
        let mut through = &mut a;
        #[allow(clippy::needless_borrow, reason = "the coercion is what is tested")]
        let before = copy_of(&through);
        *through += 10;
        let twice = &mut through;
        **twice *= 2;
        (a, b) = (b, a);
        std::mem::swap(&mut a, &mut b);
        let mut pair = (a, b);
        let (left, right) = &mut pair;
        *left -= *right;
        let mut position = 1;
        let cursor = Cursor { position: &mut position, step: n as usize };
        *cursor.position += cursor.step;
        (before, pair, position, *larger(&n, &2), std::mem::replace(&mut b, 0), b)
    };
    any_identifier_is_safe: [1, 2], |class: i32| {
        let (r#type, größe, 变量, int, ak_shared) = (class + 1, class * 2, class * 3, class * 4, class * 5);
        #[allow(non_snake_case)]
        let (NULL, M_PI) = (int, größe);
        let (mut fail, mut goto, v1) = (r#type * größe, 变量 - int, ak_shared);
        fail += v1;
        goto -= fail;
        (fail, goto, NULL * M_PI)
    };
}
