//! The sort on `Cpu`.
//!
//! A long stretch is split by its top digit until the buckets fit a core's cache. A bucket is sorted from the
//! bottom up by only as many of its top bits as tell most of its keys apart. The few ties are then settled by
//! insertion, or sorted in the same way where they are many.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use alpaka::{Acc, Element, Int, Number, Queue, Result, Scalar, SpanMut, ViewMut, cpu, kernel};
use num_traits::PrimInt;

use super::Columns;
use super::pairs::Pairs;
use super::passes::{self, Digit, MOST_DIGITS, WIDEST};
use super::tally::sort_few_distinct;

/// Up to this many pairs are sorted by insertion.
const FEW: usize = 24;
/// Fewer pairs than this do not repay a second thread, and the split that it needs.
const PARALLEL: usize = 24 << 10;
/// The most bytes that one thread sorts without a split.
const LARGEST_LEAF: usize = 512 << 10;
/// The bytes in a bucket that a split aims for.
const BUCKET: usize = 8 << 10;
/// The bits that a leaf sorts by beyond those that count its keys. About one key in 2⁵ is then out of place.
const SLACK: u32 = 4;

pub(super) fn sort<K: Scalar, V: Element>(
    queue: &Queue,
    data: Columns<K, V>,
    spare: Columns<K, V>,
) -> Result<()> {
    let threads = cpu::threads().min(2 * data.keys.len() / PARALLEL);
    let mut table = (threads > 1)
        .then(|| queue.scratch(threads * MOST_DIGITS))
        .transpose()?;
    let table = table
        .as_mut()
        .map_or_else(|| SpanMut::from(&mut []), |table| table.span_mut());
    queue.launch(sort_on_cpu::<K, V>(
        data.keys,
        data.values,
        spare.keys,
        spare.values,
        table,
    ))
}

/// Each pair of views is as [`Columns`] says, and both are equally long.
#[kernel(unsafe)]
fn sort_on_cpu<K: Scalar, V: Element>(
    _acc: &Acc,
    keys: ViewMut<K>,
    values: ViewMut<V>,
    spare_keys: ViewMut<K>,
    spare_values: ViewMut<V>,
    table: ViewMut<usize>,
) {
    if on_host!() {
        // SAFETY: the views are exclusive, and the functions below give each thread its own parts.
        unsafe {
            sort_all(
                Pairs::new(keys.as_mut_ptr(), values.as_mut_ptr(), keys.len()),
                Pairs::new(
                    spare_keys.as_mut_ptr(),
                    spare_values.as_mut_ptr(),
                    keys.len(),
                ),
                std::slice::from_raw_parts_mut(table.as_mut_ptr(), table.len()),
            );
        }
    }
}

fn sort_all<K: Scalar, V: Element>(data: Pairs<K, V>, spare: Pairs<K, V>, table: &mut [usize]) {
    if lacks_step::<K, V, true>(data) {
        return;
    }
    if lacks_step::<K, V, false>(data) {
        // No two keys are equal, so this is stable.
        return cpu::for_each_range(
            data.len / 2,
            64,
            #[inline(always)]
            move |range| data.mirror(range),
        );
    }
    if sort_few_distinct(data) {
        return;
    }
    let stretch = Stretch {
        here: data,
        there: spare,
        stays: true,
    };
    stretch.sort(table);
}

/// Whether [`Pairs::find_step`] finds nothing, on as many threads as pay.
fn lacks_step<K: Scalar, V: Element, const DESCENT: bool>(pairs: Pairs<K, V>) -> bool {
    if pairs
        .part(0..pairs.len.min(8))
        .find_step::<DESCENT>(0)
        .is_some()
    {
        return false;
    }
    let found = &AtomicBool::new(false);
    cpu::for_each_range(
        pairs.len.saturating_sub(1),
        64,
        #[inline(always)]
        move |range| {
            if !found.load(Relaxed)
                && pairs
                    .part(range.start..range.end + 1)
                    .find_step::<DESCENT>(0)
                    .is_some()
            {
                found.store(true, Relaxed);
            }
        },
    );
    !found.load(Relaxed)
}

/// Pairs to sort, and as much room in the other copy.
#[derive(Clone, Copy)]
struct Stretch<K, V> {
    here: Pairs<K, V>,
    there: Pairs<K, V>,
    /// Whether the result belongs `here`.
    stays: bool,
}

impl<K: Scalar, V: Element> Stretch<K, V> {
    const PAIR_BYTES: usize = size_of::<K>() + size_of::<V>();

    fn part(self, start: usize, end: usize) -> Self {
        Self {
            here: self.here.part(start..end),
            there: self.there.part(start..end),
            ..self
        }
    }

    /// What this is once its pairs have moved to the other copy.
    fn moved(self) -> Self {
        Self {
            here: self.there,
            there: self.here,
            stays: !self.stays,
        }
    }

    /// Brings the pairs to where the result belongs.
    fn at_home(self) -> Self {
        if self.stays {
            return self;
        }
        self.here.copy_to(self.there);
        self.moved()
    }

    /// Sorts on as many threads as `table` has rows, or on this one if it is empty.
    fn sort(self, table: &mut [usize]) {
        let len = self.here.len;
        if len <= FEW {
            let home = self.at_home().here;
            for at in 1..len {
                home.insert(at, FEW);
            }
            return;
        }
        let table = if len < PARALLEL { &mut [] } else { table };
        let (least, greatest) = self.bounds(!table.is_empty());
        let bits = K::Bits::BITS - (greatest - least).leading_zeros();
        if bits == 0 {
            self.at_home();
        } else if !table.is_empty() {
            self.split(least, bits, table);
        } else if len * Self::PAIR_BYTES > LARGEST_LEAF {
            self.split_alone(least, bits);
        } else {
            cpu::vectorized(
                #[inline(always)]
                move || self.sort_leaf(least, bits),
            );
        }
    }

    /// Bounds on the keys' ordered bits: the tightest, or ones that are at most twice as far apart.
    fn bounds(self, parallel: bool) -> (K::Bits, K::Bits) {
        let (least, greatest) = self.here.part(0..FEW).extremes();
        if greatest - least > K::Bits::HIGHEST >> 1 {
            (K::Bits::ZERO, K::Bits::HIGHEST)
        } else if parallel {
            passes::extremes(self.here)
        } else {
            cpu::vectorized(
                #[inline(always)]
                move || self.here.extremes(),
            )
        }
    }

    #[inline(never)]
    fn split_alone(self, least: K::Bits, bits: u32) {
        self.split(least, bits, &mut [0; MOST_DIGITS]);
    }

    /// Sorts keys that lie less than 2^`bits` above `least` by splitting them into buckets.
    #[inline(never)]
    fn split(self, least: K::Bits, bits: u32, table: &mut [usize]) {
        let (len, threads) = (self.here.len, table.len() / MOST_DIGITS);
        let wanted =
            (len * Self::PAIR_BYTES / BUCKET).max(16 * threads).ilog2() + exponent_bits::<K>(bits);
        let width = if bits <= WIDEST {
            bits
        } else {
            wanted.min(WIDEST)
        };
        let shift = bits - width;
        let digit = Digit {
            least,
            shift,
            width,
        };
        let ends = &mut [0; MOST_DIGITS][..digit.values()];
        passes::split(self.here, self.there, digit, table, ends);

        let (buckets, ends) = (self.moved(), &*ends);
        let start = move |bucket: usize| bucket.checked_sub(1).map_or(0, |before| ends[before]);
        let bucket = move |bucket: usize| buckets.part(start(bucket), ends[bucket]);
        if threads == 1 {
            return (0..ends.len()).for_each(|at| bucket(at).sort(&mut []));
        }
        // A bucket that would keep the other threads waiting is sorted by all of them.
        let is_large = move |bucket: Self| bucket.here.len > PARALLEL.max(len / (2 * threads));
        for large in (0..ends.len())
            .map(bucket)
            .filter(|bucket| is_large(*bucket))
        {
            large.sort(table);
        }
        cpu::for_each_range(len, 1, move |range| {
            let first = ends.partition_point(|end| *end <= range.start);
            let ending_here = first..ends.partition_point(|end| *end <= range.end);
            for small in ending_here.map(bucket).filter(|bucket| !is_large(*bucket)) {
                small.sort(&mut []);
            }
        });
    }

    /// Sorts keys that lie less than 2^`bits` above `least`, and fit the cache.
    #[inline(always)]
    fn sort_leaf(self, least: K::Bits, bits: u32) {
        let counting = self.here.len.next_power_of_two().ilog2();
        let wanted = bits.min(counting + SLACK + exponent_bits::<K>(bits));
        let widest = counting.min(WIDEST);
        let count = wanted.div_ceil(widest);
        // Slightly wider digits are cheaper than settling ties.
        let sorted = if bits <= (count * widest).min(wanted + 2 * count) {
            bits
        } else {
            wanted
        };
        let width = sorted.div_ceil(count);
        let shift = bits.saturating_sub(count * width);
        let digit = Digit {
            least,
            shift,
            width,
        };
        passes::sort_by_digits(self.here, self.there, digit, count);
        let home = if count % 2 == 1 { self.moved() } else { self }.at_home();
        if shift > 0 {
            home.settle_ties(digit);
        }
    }

    /// Finishes pairs that are in the order of `digit` and all above it.
    #[inline(always)]
    fn settle_ties(self, digit: Digit<K::Bits>) {
        let mut from = 0;
        while let Some(at) = self.here.find_step::<true>(from) {
            from = at;
            if !self.here.insert(at, 8) {
                let keys = self.here.keys();
                let is_tied = |key: &&K| digit.and_above(**key) == digit.and_above(keys[at]);
                let start = at - keys[..at].iter().rev().take_while(is_tied).count();
                let end = at + keys[at..].iter().take_while(is_tied).count();
                self.part(start, end).sort(&mut []);
                from = end;
            }
        }
    }
}

/// How many of the top `bits` of a range of keys say little, since they are a float's exponent and most
/// floats share a few exponents.
fn exponent_bits<K: Scalar>(bits: u32) -> u32 {
    let mantissa = match size_of::<K>() {
        2 => 10,
        4 => 23,
        _ => 52,
    };
    if K::IS_FLOAT {
        bits.saturating_sub(mantissa + 3)
    } else {
        0
    }
}
