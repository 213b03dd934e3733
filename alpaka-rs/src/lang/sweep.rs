//! The element loop on the host.
//!
//! Each row is cut into runs, and one loop, which vectorises, serves them all. A long row starts with a
//! short run that aligns the stores of the rest. An output that is only overwritten, and too large to
//! stay cached, is made a run at a time in a small buffer and streamed out, so that it is never read.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::acc::for_each_row;
use super::index::with;
use super::{Coordinates, Dim, Domain, IndexOf, Rank, outputs};
use crate::cpu;

/// Threads split a loop at multiples of this many elements, so that they share no cache line.
const GRANULE: usize = 64;
/// In a shorter row, the unaligned run would cost more than it saves.
const ALIGNED_ROW_BYTES: usize = 4096;
/// Short enough that the next run's loads overlap this one's streaming stores.
const STREAMED_RUN_BYTES: usize = 1024;

/// Proof that a loop's closure does nothing with its first item but assign to it, and always does.
pub struct Overwrites(());

impl Overwrites {
    /// # Safety
    ///
    /// The closure that goes with it is such a one.
    #[inline(always)]
    pub unsafe fn promise() -> Self {
        Self(())
    }
}

#[repr(align(64))]
struct RunBuffer([MaybeUninit<u8>; STREAMED_RUN_BYTES]);

/// Calls `work` for each of the `len` positions in `shape`.
///
/// # Safety
///
/// `shape` passed the domain's check. With `OVERWRITES`, `work` is as [`Overwrites`] says.
#[inline(always)]
pub(super) unsafe fn run<const OVERWRITES: bool, const D: usize, O, F>(
    domain: O,
    shape: [usize; D],
    len: usize,
    work: F,
) where
    Dim<D>: Rank<D>,
    O: Domain<D>,
    F: Fn(IndexOf<D>, O::Item) + Sync,
{
    cpu::for_each_range(
        len,
        GRANULE,
        #[inline(always)]
        // SAFETY: the caller's promises, and each position is in one range.
        move |range| unsafe {
            let streams = const { can_stream::<OVERWRITES, D, O>() }
                && should_stream(len, shape[D - 1], O::OUTPUT_BYTES);
            outputs::apart(
                &domain,
                &work,
                range.clone(),
                streams,
                #[inline(always)]
                move |original, domain, work| {
                    run_range::<OVERWRITES, D, O, F>(
                        [original, domain],
                        work,
                        shape,
                        streams,
                        range,
                    )
                },
            );
        },
    );
}

#[inline(always)]
unsafe fn run_range<const OVERWRITES: bool, const D: usize, O, F>(
    domains: [&O; 2],
    work: &F,
    shape: [usize; D],
    streams: bool,
    range: Range<usize>,
) where
    Dim<D>: Rank<D>,
    O: Domain<D>,
    F: Fn(IndexOf<D>, O::Item),
{
    let mut buffer = MaybeUninit::uninit();
    // Zeroed, so that the reference which `work` gets is to a valid element.
    let buffer = (const { can_stream::<OVERWRITES, D, O>() } && streams).then(|| {
        Fenced(
            buffer
                .write(RunBuffer([MaybeUninit::new(0); _]))
                .0
                .as_mut_ptr()
                .cast(),
        )
    });
    for_each_row(
        shape,
        range,
        #[inline(always)]
        // SAFETY: the caller's promises, and each position is in one row of one range.
        |row, columns| unsafe {
            run_row::<OVERWRITES, D, O, F>(domains, work, row, columns, buffer.as_ref())
        },
    );
}

/// The buffer of a thread that streams. Its stores are ordered when it is dropped, even by a failed check.
struct Fenced(*mut u8);

impl Drop for Fenced {
    fn drop(&mut self) {
        cpu::stream_fence();
    }
}

const fn can_stream<const OVERWRITES: bool, const D: usize, O: Domain<D>>() -> bool {
    let fills_lines = O::OUTPUT_BYTES.is_power_of_two() && O::OUTPUT_BYTES <= 64;
    OVERWRITES && O::ITEM_AT.is_some() && fills_lines && cfg!(target_arch = "x86_64")
}

/// The inputs are taken to be at least as large as the output.
#[inline(always)]
fn should_stream(len: usize, columns: usize, element_bytes: usize) -> bool {
    // No last-level cache is smaller than this, and a small launch need not look further.
    let large = len * element_bytes >= 1 << 20 && columns * element_bytes >= ALIGNED_ROW_BYTES;
    large && len * element_bytes > cpu::streaming_threshold() / 2
}

#[inline(always)]
unsafe fn run_row<const OVERWRITES: bool, const D: usize, O, F>(
    [original, domain]: [&O; 2],
    work: &F,
    row: [usize; D],
    Range {
        start: mut first,
        end,
    }: Range<usize>,
    buffer: Option<&Fenced>,
) where
    Dim<D>: Rank<D>,
    O: Domain<D>,
    F: Fn(IndexOf<D>, O::Item),
{
    let bytes = O::OUTPUT_BYTES;
    while first < end {
        // SAFETY: the position is inside the domain.
        let (output, in_place) = unsafe {
            let at = with(row, D - 1, first);
            (O::OUTPUT_AT(original, at), O::OUTPUT_AT(domain, at))
        };
        let mut count = end - first;
        if buffer.is_some() {
            count = count.min(((STREAMED_RUN_BYTES - output.addr() % 64) / bytes).max(1));
        } else if bytes.is_power_of_two() && count >= ALIGNED_ROW_BYTES / bytes {
            let skew = (output.addr().wrapping_neg() & (cpu::simd_bytes() - 1)) / bytes;
            count = if skew > 0 { skew } else { count };
        }
        let target = buffer.map_or(in_place, |buffer| buffer.0);
        for column in first..first + count {
            let at = with(row, D - 1, column);
            // SAFETY: the position is visited once. The target holds `count` valid elements, and an
            // overwriting closure lets no reference to the buffer escape.
            let item = unsafe {
                match const {
                    if can_stream::<OVERWRITES, D, O>() {
                        O::ITEM_AT
                    } else {
                        None
                    }
                } {
                    Some(item_at) => item_at(domain, at, target.add((column - first) * bytes)),
                    None => domain.item(at),
                }
            };
            work(IndexOf::<D>::from_array(at), item);
        }
        if buffer.is_some() {
            // SAFETY: these elements are this thread's, and the buffer's drop fences.
            unsafe { cpu::stream_bytes(target, output, count * bytes) };
        }
        first += count;
    }
}
