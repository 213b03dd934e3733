//! Radix passes over host memory.

use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

use alpaka::{Element, Int, Scalar, cpu};

use super::ordered;
use super::pairs::Pairs;
use crate::vectors::Shared;

/// The most bits in a digit. The counters of two digits then leave room in the first-level cache.
pub(super) const WIDEST: u32 = 11;
pub(super) const MOST_DIGITS: usize = 1 << WIDEST;

/// `width` bits, from bit `shift` up, of how far a key's [`ordered`] bits lie above `least`.
#[derive(Clone, Copy)]
pub(super) struct Digit<B> {
    pub(super) least: B,
    pub(super) shift: u32,
    /// At most [`WIDEST`].
    pub(super) width: u32,
}

impl<B: Int> Digit<B> {
    /// This digit and all above it.
    #[inline(always)]
    pub(super) fn and_above<K: Scalar<Bits = B>>(self, key: K) -> usize {
        (ordered(key).wrapping_sub(self.least) >> self.shift as usize).to()
    }

    #[inline(always)]
    fn of<K: Scalar<Bits = B>>(self, key: K) -> usize {
        self.and_above(key) & (self.values() - 1)
    }

    #[inline(always)]
    pub(super) fn values(self) -> usize {
        1 << self.width
    }
}

/// Sorts `source` by `passes` digits from `digit` up. The result is in `target` if that number is odd.
///
/// Both are equally long, and shorter than 2³².
#[inline(always)]
pub(super) fn sort_by_digits<K: Scalar, V: Element>(
    mut source: Pairs<K, V>,
    mut target: Pairs<K, V>,
    mut digit: Digit<K::Bits>,
    passes: u32,
) {
    assert!(source.len == target.len && u32::try_from(source.len).is_ok());
    let mut room = [[MaybeUninit::<u32>::uninit(); MOST_DIGITS + 16]; 2];
    let [places, counts] = room.each_mut().map(|room| {
        let table = &mut room[..digit.values()];
        table.fill(MaybeUninit::new(0));
        // SAFETY: it has just been filled.
        unsafe { table.assume_init_mut() }
    });
    // SAFETY: a digit is below `digit.values()`. The places come from counts of these keys, so they are a
    // permutation of the target's.
    unsafe {
        let mut count = |key: &K| *counts.get_unchecked_mut(digit.of(*key)) += 1;
        let (rows, rest) = source.keys().as_chunks::<8>();
        for (at, row) in rows.iter().enumerate() {
            target.prefetch(8 * at, 0);
            row.iter().for_each(&mut count);
        }
        rest.iter().for_each(count);
        for pass in 1..=passes {
            let mut next = 0;
            for (place, count) in places.iter_mut().zip(&mut *counts) {
                (*place, next) = (next, next + *count);
            }
            let mut put = |at: usize| {
                let pair = source.get(at);
                let place = places.get_unchecked_mut(digit.of(pair.0));
                let to = *place;
                *place = to + 1;
                target.set(to as usize, pair);
                pair.0
            };
            if pass == passes {
                for at in 0..source.len {
                    put(at);
                }
                return;
            }
            let above = Digit {
                shift: digit.shift + digit.width,
                ..digit
            };
            counts.fill(0);
            for at in 0..source.len {
                *counts.get_unchecked_mut(above.of(put(at))) += 1;
            }
            (source, target, digit) = (target, source, above);
        }
    }
}

/// Moves `source` to `target` in the order of `digit`, and returns in `ends` where each value's bucket ends.
///
/// `table` has [`MOST_DIGITS`] words for each part that may run on a thread of its own.
pub(super) fn split<K: Scalar, V: Element>(
    source: Pairs<K, V>,
    target: Pairs<K, V>,
    digit: Digit<K::Bits>,
    table: &mut [usize],
    ends: &mut [usize],
) {
    assert!(source.len == target.len && digit.width <= WIDEST);
    let parts = table.len() / MOST_DIGITS;
    let each = source.len.div_ceil(parts);
    let share = move |part: usize| {
        source.part((part * each).min(source.len)..((part + 1) * each).min(source.len))
    };
    let rows = Shared(table.as_mut_ptr());
    // SAFETY: each part asks for its own row, and lets go of it before it is asked for again.
    let row = move |part: usize| unsafe {
        std::slice::from_raw_parts_mut(rows.at(part * MOST_DIGITS), digit.values())
    };
    cpu::for_each_part(
        parts,
        #[inline(always)]
        move |part| {
            let (counts, digit) = (row(part), digit);
            counts.fill(0);
            for key in share(part).keys() {
                counts[digit.of(*key)] += 1;
            }
        },
    );
    let mut next = 0;
    for (value, end) in ends.iter_mut().enumerate() {
        for part in 0..parts {
            next += std::mem::replace(&mut row(part)[value], next);
        }
        *end = next;
    }
    assert_eq!(next, source.len);
    cpu::for_each_part(
        parts,
        #[inline(always)]
        move |part| {
            let (places, share, target, digit) = (row(part), share(part), target, digit);
            for at in 0..share.len {
                // SAFETY: the places come from counts of these keys, so they are a permutation of the target's.
                unsafe {
                    let pair = share.get(at);
                    let place = places.get_unchecked_mut(digit.of(pair.0));
                    let to = *place;
                    *place = to + 1;
                    target.set(to, pair);
                    // There are too many streams for the processor to follow by itself.
                    target.prefetch(to, 64);
                }
            }
        },
    );
}

/// [`Pairs::extremes`], on as many threads as pay.
pub(super) fn extremes<K: Scalar, V: Element>(pairs: Pairs<K, V>) -> (K::Bits, K::Bits) {
    let found = &Mutex::new(pairs.part(0..0).extremes());
    let lock = || found.lock().unwrap_or_else(PoisonError::into_inner);
    cpu::for_each_range(
        pairs.len,
        64,
        #[inline(always)]
        move |range| {
            let (least, greatest) = pairs.part(range).extremes();
            let mut found = lock();
            *found = (found.0.min(least), found.1.max(greatest));
        },
    );
    *lock()
}
