//! Packing a register's marked lanes with one permutation.

use std::arch::x86_64::*;

/// For each pattern of marks on `8 / width` elements of `width` lanes, the marked lanes in order.
const fn permutations<const PATTERNS: usize>(width: usize) -> [[u8; 8]; PATTERNS] {
    let mut table = [[0; 8]; PATTERNS];
    let mut pattern = 0;
    while pattern < PATTERNS {
        let (mut lane, mut packed) = (0, 0);
        while lane < 8 {
            if pattern >> (lane / width) & 1 == 1 {
                table[pattern][packed] = lane as u8;
                packed += 1;
            }
            lane += 1;
        }
        pattern += 1;
    }
    table
}

static NARROW: [[u8; 8]; 256] = permutations(1);
static WIDE: [[u8; 8]; 16] = permutations(2);

/// Copies marked elements for as long as whole registers fit into `count` places, and returns how many
/// elements it has read and written.
///
/// # Safety
///
/// [`fits_avx2::<T>()`](crate::vectors::fits_avx2) holds, and `target` has room for `count` elements.
#[target_feature(enable = "avx2,popcnt")]
pub(super) unsafe fn copy_marked<T>(
    input: &[T],
    words: &[u64],
    count: usize,
    target: *mut T,
) -> (usize, usize) {
    let (lanes, table): (usize, &[[u8; 8]]) = if size_of::<T>() == 4 {
        (8, &NARROW)
    } else {
        (4, &WIDE)
    };
    let (mut read, mut written) = (0, 0);
    let pack = |read: usize, written: usize, marks: u64| {
        let pattern = marks as usize % table.len();
        // SAFETY: the loops below leave a whole register to read and to write.
        unsafe {
            let order = _mm256_cvtepu8_epi32(_mm_loadl_epi64(table[pattern].as_ptr().cast()));
            let values = _mm256_loadu_si256(input.as_ptr().add(read).cast());
            _mm256_storeu_si256(
                target.add(written).cast(),
                _mm256_permutevar8x32_epi32(values, order),
            );
        }
        (read + lanes, written + pattern.count_ones() as usize)
    };
    for word in &words[..input.len() / 64] {
        if written + word.count_ones() as usize + lanes > count {
            break;
        }
        for register in 0..64 / lanes {
            (read, written) = pack(read, written, word >> (register * lanes));
        }
    }
    while read + lanes <= input.len() && written + lanes <= count {
        (read, written) = pack(read, written, words[read / 64] >> (read % 64));
    }
    (read, written)
}
