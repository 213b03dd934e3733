//! Filling memory with a pattern of any length, from the few widths that a vendor can fill with.

use crate::Result;

/// Writes `count` copies of `pattern` from `to` on.
///
/// `set(to, word, count)` fills with a word whose size is a power of two up to `widest`, at an
/// address that is a multiple of that size. `copy(to, from, bytes)` is ordered after it.
pub(super) fn fill(
    to: *mut u8,
    pattern: &[u8],
    count: usize,
    widest: usize,
    set: impl Fn(*mut u8, &[u8], usize) -> Result<()>,
    copy: impl Fn(*mut u8, *const u8, usize) -> Result<()>,
) -> Result<()> {
    let total = pattern.len() * count;
    if total == 0 {
        return Ok(());
    }
    let width = 1 << (to.addr() | pattern.len() | widest).trailing_zeros();
    let repeats = |size: &usize| pattern.chunks(*size).all(|word| word == &pattern[..*size]);
    if let Some(size) = (0..=usize::ilog2(width)).map(|log| 1 << log).find(repeats) {
        return set(to, &pattern[..size], total / size);
    }
    // One copy word by word, which needs no host memory to outlive the call, and then doubling.
    for (index, word) in pattern.chunks(width).enumerate() {
        set(to.wrapping_add(index * width), word, 1)?;
    }
    let mut done = pattern.len();
    while done < total {
        let bytes = done.min(total - done);
        copy(to.wrapping_add(done), to, bytes)?;
        done += bytes;
    }
    Ok(())
}
