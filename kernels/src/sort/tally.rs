//! Sorting keys that have few distinct values, by counting each and writing it out again.

use std::sync::{Mutex, PoisonError};

use alpaka::{Element, Scalar, cpu};

use super::ordered;
use super::pairs::Pairs;

/// The most distinct keys.
const MOST: usize = 64;
/// So many that keys seldom collide.
const SLOTS: usize = 1024;
/// The keys that are searched for repeats before a count is tried.
const SAMPLE: usize = 24;
/// Fewer keys than this do not repay the table.
const WORTHWHILE: usize = 512;

/// A hash table of counts.
struct Tally<K> {
    /// A free slot holds the first key, which is found in its own slot before any other.
    keys: [K; SLOTS],
    counts: [usize; SLOTS],
    taken: [u16; MOST],
    distinct: usize,
}

impl<K: Scalar> Tally<K> {
    #[inline(always)]
    fn new(first: K) -> Self {
        Self {
            keys: [first; SLOTS],
            counts: [0; SLOTS],
            taken: [Self::home(first) as u16; MOST],
            distinct: 1,
        }
    }

    #[inline(always)]
    fn home(key: K) -> usize {
        (key.to_bits()
            .to::<u64>()
            .wrapping_mul(0x2545_f491_4f6c_dd1d)
            >> (64 - SLOTS.ilog2())) as usize
    }

    /// Adds `count` of `key`, unless that makes too many distinct keys.
    #[inline(always)]
    fn add(&mut self, key: K, count: usize) -> Option<()> {
        let mut slot = Self::home(key);
        while self.keys[slot].to_bits() != key.to_bits() {
            std::hint::cold_path();
            if self.counts[slot] == 0 && slot != self.taken[0].into() {
                *self.taken.get_mut(self.distinct)? = slot as u16;
                (self.keys[slot], self.distinct) = (key, self.distinct + 1);
            } else {
                slot = (slot + 1) % SLOTS;
            }
        }
        self.counts[slot] += count;
        Some(())
    }

    fn entries(&self) -> impl Iterator<Item = (K, usize)> {
        let slots = self.taken[..self.distinct]
            .iter()
            .map(|slot| usize::from(*slot));
        slots.map(|slot| (self.keys[slot], self.counts[slot]))
    }
}

/// Sorts `data` if it has no values and few distinct keys, and says whether it did.
pub(super) fn sort_few_distinct<K: Scalar, V: Element>(data: Pairs<K, V>) -> bool {
    if size_of::<V>() > 0 || data.len < WORTHWHILE || !repeats_itself(&data.keys()[..SAMPLE]) {
        return false;
    }
    let first = data.keys()[0];
    let whole = &Mutex::new(Some(Tally::new(first)));
    let lock = || whole.lock().unwrap_or_else(PoisonError::into_inner);
    cpu::for_each_range(
        data.len,
        4 * SLOTS,
        #[inline(always)]
        move |range| {
            let (mut own, part) = (Tally::new(first), data.part(range));
            let counted = part.keys().iter().try_for_each(|key| own.add(*key, 1));
            let mut whole = lock();
            let merge = |whole: &mut Tally<K>| {
                own.entries()
                    .try_for_each(|(key, count)| whole.add(key, count))
            };
            if counted.and(whole.as_mut()).and_then(merge).is_none() {
                *whole = None;
            }
        },
    );
    let Some(whole) = &*lock() else { return false };
    let mut runs = [(first, 0); MOST];
    let runs = &mut runs[..whole.distinct];
    runs.iter_mut()
        .zip(whole.entries())
        .for_each(|(run, entry)| *run = entry);
    runs.sort_unstable_by_key(|(key, _)| ordered(*key));
    let runs = &*runs;
    cpu::for_each_range(
        data.len,
        64,
        #[inline(always)]
        move |range| {
            let (mut start, clamped) = (0, |at: usize| at.clamp(range.start, range.end));
            for (key, count) in runs {
                data.part(clamped(start)..clamped(start + count))
                    .fill_keys(*key);
                start += count;
            }
        },
    );
    true
}

fn repeats_itself<K: Scalar>(keys: &[K]) -> bool {
    let mut seen = [0u64; SLOTS / 64];
    let is_repeat = |key: &&K| {
        let slot = Tally::home(**key);
        let (word, bit) = (&mut seen[slot / 64], 1 << (slot % 64));
        std::mem::replace(word, *word | bit) & bit != 0
    };
    keys.iter().filter(is_repeat).count() >= 3
}
