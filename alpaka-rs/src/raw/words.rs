//! Any element as 32-bit words, which shuffles and atomics can move. These exist only in device code.

use crate::{Element, device};

/// The words in `value`, a constant: two for each number of 64 bits in it, and one for each other.
#[device(unsafe faces)]
pub unsafe fn word_count<T: Element>(value: T) -> usize {
    intrinsic!(word_count(value))
}

/// `value` with `map(position, word)` in place of each of its words. Each position is a constant.
#[device(unsafe faces)]
pub unsafe fn map_words<T: Element>(value: T, map: impl FnMut(usize, u32) -> u32) -> T {
    intrinsic!(map_words(value, map))
}
