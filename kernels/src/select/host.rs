//! Selection on `Cpu`: a chunk's verdicts become bits, and the bits steer the copy with no branch.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use alpaka::{Element, Function, cpu};

use super::Job;
use crate::chain::host::Relay;
use crate::vectors::top_bits;

/// The elements in a word of verdicts.
const WORD: usize = 64;
/// The most elements in a chunk.
const CHUNK: usize = 16 << 10;
/// The chunk of a thread that works alone, which stays in the first-level cache between its two passes.
const LONE_CHUNK: usize = 2 << 10;
/// Fewer elements than this do not repay a second thread.
const PARALLEL: usize = 32 << 10;

/// The number of `keys` for which `keep` holds.
pub(super) fn count<K: Element>(keys: &[K], keep: impl Function<K, Output = bool>) -> usize {
    let total = AtomicUsize::new(0);
    let sum = &total;
    cpu::for_each_range(
        keys.len(),
        WORD,
        #[inline(always)]
        move |range| {
            // Counters of 32 bits fill the lanes better.
            for piece in keys[range].chunks(u32::MAX as usize) {
                let mut kept = 0;
                for key in piece {
                    kept += u32::from(keep.call(*key));
                }
                sum.fetch_add(kept as usize, Relaxed);
            }
        },
    );
    total.into_inner()
}

/// Copies what fits, and returns the number of elements for which the predicate holds.
///
/// # Safety
///
/// The memory is as [`Job`] says.
pub(super) unsafe fn select<
    T: Element,
    K: Element,
    F: Function<K, Output = bool>,
    const PARTITION: bool,
>(
    job: Job<T, K, F>,
) -> usize {
    if job.len < PARALLEL || cpu::threads() == 1 {
        let mut total = 0;
        for start in (0..job.len).step_by(LONE_CHUNK) {
            let mut claim = |kept| {
                total += kept;
                Some(total - kept)
            };
            // SAFETY: the caller's promise.
            unsafe { select_chunk::<T, K, F, PARTITION>(job, start, LONE_CHUNK, &mut claim) };
        }
        return total;
    }
    let each = (job.len / (2 * cpu::threads()))
        .next_multiple_of(WORD)
        .clamp(LONE_CHUNK, CHUNK);
    Relay::run(job.len.div_ceil(each), 0, &move |chunk, relay| {
        let mut claim = |kept| relay.advance(chunk, |before| before + kept);
        // SAFETY: the caller's promise, and the relay gives each chunk its own places.
        unsafe { select_chunk::<T, K, F, PARTITION>(job, chunk * each, each, &mut claim) };
    })
}

/// Selects among up to `most` elements from `start`. `claim(kept)` gives the number kept before them.
unsafe fn select_chunk<
    T: Element,
    K: Element,
    F: Function<K, Output = bool>,
    const PARTITION: bool,
>(
    job: Job<T, K, F>,
    start: usize,
    most: usize,
    claim: &mut dyn FnMut(usize) -> Option<usize>,
) {
    let len = most.min(job.len - start);
    // SAFETY: the chunk lies inside both.
    let (keys, input) = unsafe {
        use std::slice::from_raw_parts;
        (
            from_raw_parts(job.keys.add(start), len),
            from_raw_parts(job.input.add(start), len),
        )
    };
    let mut room = [MaybeUninit::uninit(); CHUNK / WORD];
    let words = &mut room[..len.div_ceil(WORD)];
    let kept = cpu::vectorized(
        #[inline(always)]
        || judge(keys, job.keep, words),
    );
    // SAFETY: `judge` has written them all.
    let words = unsafe { words.assume_init_mut() };
    let Some(before) = claim(kept) else { return };
    if before + kept <= job.room {
        // SAFETY: these places are inside the output, and claimed.
        unsafe { copy_marked(input, words, kept, job.output.add(before)) };
    }
    let (others, place) = (len - kept, job.room + (start - before));
    if PARTITION && place + others <= job.len {
        words.iter_mut().for_each(|word| *word = !*word);
        // SAFETY: as above.
        unsafe { copy_marked(input, words, others, job.output.add(place)) };
    }
}

/// Fills `words` with a bit for each key, and returns how many are set.
#[inline(always)]
fn judge<K: Element>(
    keys: &[K],
    keep: impl Function<K, Output = bool>,
    words: &mut [MaybeUninit<u64>],
) -> usize {
    const BATCH: usize = 8;
    let (mut flags, mut kept) = ([0; BATCH * WORD], 0);
    for (keys, words) in keys.chunks(BATCH * WORD).zip(words.chunks_mut(BATCH)) {
        for (flag, key) in flags.iter_mut().zip(keys) {
            *flag = if keep.call(*key) { u8::MAX } else { 0 };
        }
        if keys.len() < flags.len() {
            flags[keys.len()..].fill(0);
        }
        for (word, flags) in words.iter_mut().zip(flags.as_chunks().0) {
            kept += word.write(top_bits(flags)).count_ones() as usize;
        }
    }
    kept
}

/// Copies the first `count` elements of `input` whose bits are set, and writes nothing beyond them.
///
/// # Safety
///
/// That many have their bits set, and `target` has room for them.
unsafe fn copy_marked<T: Element>(input: &[T], words: &[u64], count: usize, target: *mut T) {
    #[allow(unused_mut, reason = "only x86-64 has a vector loop")]
    let (mut read, mut written) = (0, 0);
    // Where few are kept, visiting those alone is faster.
    #[cfg(target_arch = "x86_64")]
    if count > input.len() / 64 && crate::vectors::fits_avx2::<T>() {
        // SAFETY: the caller's promise, and the test above.
        (read, written) = unsafe { super::avx2::copy_marked(input, words, count, target) };
    }
    while written < count {
        let mut word = words[read / WORD] >> (read % WORD);
        for _ in 0..(word.count_ones() as usize).min(count - written) {
            // SAFETY: fewer than `count` have been written.
            unsafe { *target.add(written) = input[read + word.trailing_zeros() as usize] };
            (word, written) = (word & (word - 1), written + 1);
        }
        read = (read + 1).next_multiple_of(WORD);
    }
}
