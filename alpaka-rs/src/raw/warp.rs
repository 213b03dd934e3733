//! Threads that run in step.

use super::grid::queries;
use crate::{Element, device};

queries! {
    /// This thread's position in its warp.
    fn lane() -> usize = 0;
    /// The lanes in a warp: 1 on `Cpu`, and else a power of two up to 64. A constant.
    fn warp_size() -> usize = 1;
}

/// Waits for all lanes of the warp, and makes their writes visible to each other.
#[device(unsafe)]
pub unsafe fn warp_barrier() {
    if on_host!() {
    } else {
        intrinsic!(warp_barrier())
    }
}

/// The `value` of lane `from`, which is below [`warp_size`].
#[device(unsafe)]
pub unsafe fn shuffle<T: Element>(value: T, from: usize) -> T {
    if on_host!() {
        let _ = from;
        value
    } else {
        super::map_words(value, |_, word: u32| {
            intrinsic!(shuffle::<u32>(word, from as u32))
        })
    }
}

/// The `value` of the lane `distance` above this one, or this lane's own if there is none.
#[device]
pub unsafe fn shuffle_down<T: Element>(value: T, distance: usize) -> T {
    // SAFETY: the lane exists; the rest is the caller's promise.
    unsafe {
        let from = lane().saturating_add(distance);
        shuffle(value, if from < warp_size() { from } else { lane() })
    }
}

/// The `value` of the lane `distance` below this one, or this lane's own if there is none.
#[device]
pub unsafe fn shuffle_up<T: Element>(value: T, distance: usize) -> T {
    // SAFETY: the lane exists; the rest is the caller's promise.
    unsafe {
        shuffle(
            value,
            lane() - if distance <= lane() { distance } else { 0 },
        )
    }
}

/// The `value` of the lane whose position differs from this one's in the bits of `mask`.
#[device]
pub unsafe fn shuffle_xor<T: Element>(value: T, mask: usize) -> T {
    // SAFETY: the lane exists; the rest is the caller's promise.
    unsafe { shuffle(value, (lane() ^ mask) & (warp_size() - 1)) }
}

/// Each lane's `vote`, as the bit at its position.
#[device(unsafe)]
pub unsafe fn ballot(vote: bool) -> u64 {
    if on_host!() {
        vote.into()
    } else {
        intrinsic!(ballot::<u64>(vote))
    }
}

/// Whether any lane votes `true`.
#[device]
pub unsafe fn any(vote: bool) -> bool {
    // SAFETY: the caller's promise.
    unsafe { ballot(vote) != 0 }
}

/// Whether all lanes vote `true`.
#[device]
pub unsafe fn all(vote: bool) -> bool {
    // SAFETY: the caller's promise.
    unsafe { ballot(!vote) == 0 }
}
