//! Branches, loops, jumps and patterns.

use crate::{cases, pairs};
use alpaka::prelude::*;

const SPECIAL: i32 = 17;

fn numbers() -> Vec<i32> {
    (-12..40).collect()
}

#[device]
fn first_divisor(n: i32) -> i32 {
    for candidate in 2..n {
        if n % candidate == 0 {
            return candidate;
        }
    }
    n
}

#[device]
fn note(log: &mut u32, digit: u32, answer: bool) -> bool {
    *log = *log * 10 + digit;
    answer
}

cases! {
    branches_and_matches: numbers(), |n: i32| {
        let sign = if n < 0 { -1 } else if n == 0 { 0 } else { 1 };
        let class = match n {
            i32::MIN..=-10 => 0,
            -1 | 1 => 1,
            SPECIAL => 2,
            small @ 2..8 if small % 2 == 0 => small * 100,
            30.. => 3,
            other => other,
        };
        let pair = match (n % 2 == 0, n % 3) {
            (true, 0) => 6,
            (false, rest) if rest > 0 => rest,
            (_, -1) => -1,
            _ => 9,
        };
        let real = match n as f32 * 0.5 {
            0.5 => 1,
            -2.0..=0.0 => 2,
            _ => 3,
        };
        let set;
        if let (0, rest) = (n % 4, n / 4) { set = rest } else { set = -1 }
        (sign, class, pair, real, set, matches!(n, 3..=5 | 9))
    };
    jumps: numbers(), |n: i32| {
        let (mut value, mut steps) = (n.max(1), 0);
        while value != 1 {
            value = if value % 2 == 0 { value / 2 } else { 3 * value + 1 };
            steps += 1;
        }
        let mut power = 1;
        let above = loop {
            if power > n {
                break power;
            }
            power *= 2;
        };
        let mut visited = 0;
        'outer: for row in 0..n {
            for column in 0..n {
                if column > row {
                    continue 'outer;
                }
                if column == 2 {
                    continue;
                }
                if row * column > 50 {
                    break 'outer;
                }
                visited += row + column;
            }
        }
        let early = 'block: {
            let 0..=9 = n else { break 'block -1 };
            n * n
        };
        (steps, above, visited, early, first_divisor(n))
    };
    ranges_and_adaptors: pairs(&[-128i8, -3, 0, 1, 9, 126, 127]), |(a, b): (i8, i8)| {
        let mut hashes = [0u32; 6];
        let mut add = |at: usize, item: i8| hashes[at] = hashes[at].wrapping_mul(31) ^ item as u32;
        for item in a..=b {
            add(0, item);
        }
        for item in (a..b).rev() {
            add(1, item);
        }
        for item in (a..=b).step_by(7) {
            add(2, item);
        }
        for item in (a..b).step_by(5).rev() {
            add(3, item);
        }
        for (count, (x, y)) in (a..b).rev().step_by(2).zip([a, b, 5]).enumerate() {
            add(4, x ^ y ^ count as i8);
        }
        for huge in (0..u64::MAX).step_by(1 << 63) {
            add(5, (huge >> 60) as i8 + 1);
        }
        hashes
    };
    order_of_evaluation: pairs(&[false, true]), |(a, b): (bool, bool)| {
        let mut log = 0;
        let lazy = note(&mut log, 1, a) && note(&mut log, 2, b) || note(&mut log, 3, a);
        let eager = note(&mut log, 4, a) & note(&mut log, 5, b);
        let mut x = 1;
        let sum = x + {
            x = 10;
            x
        };
        x += {
            x = 100;
            5
        };
        (log, lazy, eager, sum, x)
    };
}
