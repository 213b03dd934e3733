//! Numbers in blocks of 256, each in the shortest of four forms.
//!
//! Three forms are bit-packed distances from a least value: of the numbers (noise), of their
//! differences (slopes) or of the differences of those (curves). The fourth leaves out zeros.
//! A block starts with a tag, which holds its form and the width of its distances.

use std::array;

use bitpacking::{BitPacker, BitPacker8x};

use super::Word;

const LEN: usize = BitPacker8x::BLOCK_LEN;
type Block = [u32; LEN];

/// The forms before it are named by how often differences were taken.
const SPARSE: usize = 3;
const WIDTH_BITS: u32 = 6;

/// `words` as a block, with the last one repeated if they are too few.
#[inline(always)]
fn padded<'a, const N: usize>(
    words: &'a [[u8; N]],
    room: &'a mut [[u8; N]; LEN],
) -> &'a [[u8; N]; LEN] {
    if let Some(whole) = words.first_chunk() {
        return whole;
    }
    room.fill(words[words.len() - 1]);
    room[..words.len()].copy_from_slice(words);
    room
}

/// Packs `chunk` into `out`, and returns the length. Bytes after the last number are copied.
#[inline(always)]
pub(super) fn pack(chunk: &[u8], word: Word, out: &mut [u8]) -> usize {
    let mut writer = Writer {
        out,
        len: 0,
        packer: BitPacker8x::new(),
        levels: [[0; LEN]; 3],
    };
    let rest = match word {
        Word::Four => {
            let ((words, rest), mut room) = (chunk.as_chunks(), [[0; 4]; LEN]);
            for words in words.chunks(LEN) {
                writer.block(padded(words, &mut room), u32::from_ne_bytes);
            }
            rest
        }
        Word::Eight => {
            let ((words, rest), mut room) = (chunk.as_chunks(), [[0; 8]; LEN]);
            for words in words.chunks(LEN) {
                let words = padded(words, &mut room);
                writer.block(
                    words,
                    #[inline(always)]
                    |word| u64::from_ne_bytes(word) as u32,
                );
                // With this offset the upper half is 0 for small numbers of either sign.
                writer.block(
                    words,
                    #[inline(always)]
                    |word| (u64::from_ne_bytes(word).wrapping_add(1 << 31) >> 32) as u32,
                );
            }
            rest
        }
    };
    writer.put(rest);
    writer.len
}

/// The reverse of [`pack`], or `None` if `packed` is not what that makes.
#[inline(always)]
pub(super) fn unpack(packed: &[u8], word: Word, chunk: &mut [u8]) -> Option<()> {
    let mut reader = Reader {
        rest: packed,
        packer: BitPacker8x::new(),
    };
    let (mut lower, mut upper) = ([0; LEN], [0; LEN]);
    let rest = match word {
        Word::Four => {
            let (words, rest) = chunk.as_chunks_mut();
            for words in words.chunks_mut(LEN) {
                reader.block(&mut lower)?;
                for (word, value) in words.iter_mut().zip(&lower) {
                    *word = value.to_ne_bytes();
                }
            }
            rest
        }
        Word::Eight => {
            let (words, rest) = chunk.as_chunks_mut();
            for words in words.chunks_mut(LEN) {
                reader.block(&mut lower)?;
                reader.block(&mut upper)?;
                for ((word, &lower), &upper) in words.iter_mut().zip(&lower).zip(&upper) {
                    let value = (u64::from(upper) << 32).wrapping_add_signed((lower as i32).into());
                    *word = value.to_ne_bytes();
                }
            }
            rest
        }
    };
    rest.copy_from_slice(reader.take(rest.len())?);
    reader.rest.is_empty().then_some(())
}

/// The least of `block` as signed numbers, and the bits that the distances from it need.
#[inline(always)]
fn range(block: &Block) -> (u32, usize) {
    let (mut least, mut most) = (i32::MAX, i32::MIN);
    for &value in block {
        (least, most) = (least.min(value as i32), most.max(value as i32));
    }
    (
        least as u32,
        (u32::BITS - most.abs_diff(least).leading_zeros()) as usize,
    )
}

/// The first number has nothing before it. It gets the second's difference, which widens nothing.
#[inline(always)]
fn differences(block: &Block, out: &mut Block) {
    for index in 1..LEN {
        out[index] = block[index].wrapping_sub(block[index - 1]);
    }
    out[0] = out[1];
}

struct Writer<'a> {
    out: &'a mut [u8],
    len: usize,
    packer: BitPacker8x,
    /// A block, its differences, and theirs.
    levels: [Block; 3],
}

impl Writer<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.out[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    #[inline(always)]
    fn block<W: Copy>(&mut self, words: &[W; LEN], number: impl Fn(W) -> u32) {
        let [values, slopes, curves] = &mut self.levels;
        let mut nonzero = 0u32;
        for (value, &word) in values.iter_mut().zip(words) {
            *value = number(word);
            nonzero += u32::from(*value != 0);
        }
        differences(values, slopes);
        differences(slopes, curves);
        let ranges = [range(values), range(slopes), range(curves)];
        let (mut form, mut shortest) = (SPARSE, LEN / 8 + 4 * nonzero as usize);
        for (order, (_, width)) in ranges.into_iter().enumerate() {
            let len = 4 * (order + 1) + LEN / 8 * width;
            if len < shortest {
                (form, shortest) = (order, len);
            }
        }
        if form == SPARSE {
            return self.sparse();
        }
        let (least, width) = ranges[form];
        self.put(&[(form << WIDTH_BITS | width) as u8]);
        self.put(&least.to_le_bytes());
        for order in (0..form).rev() {
            self.put(&self.levels[order][0].to_le_bytes());
        }
        let distances = &mut self.levels[form];
        for distance in distances.iter_mut() {
            *distance = distance.wrapping_sub(least);
        }
        self.len += (self.packer).compress(distances, &mut self.out[self.len..], width as u8);
    }

    /// For each 32 numbers, a mask of those that are not zero, and then those.
    #[inline(always)]
    fn sparse(&mut self) {
        self.put(&[(SPARSE << WIDTH_BITS) as u8]);
        for start in (0..LEN).step_by(32) {
            let group: [u32; 32] = array::from_fn(|index| self.levels[0][start + index]);
            let mut mask = 0u32;
            for (index, &value) in group.iter().enumerate() {
                mask |= u32::from(value != 0) << index;
            }
            self.put(&mask.to_le_bytes());
            while mask != 0 {
                self.put(&group[mask.trailing_zeros() as usize].to_le_bytes());
                mask &= mask - 1;
            }
        }
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    packer: BitPacker8x,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..len)
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(*self.take(4)?.first_chunk()?))
    }

    #[inline(always)]
    fn block(&mut self, block: &mut Block) -> Option<()> {
        let tag = usize::from(self.take(1)?[0]);
        let (form, width) = (tag >> WIDTH_BITS, tag % (1 << WIDTH_BITS));
        if form == SPARSE && width == 0 {
            return self.sparse(block);
        }
        if form == SPARSE || width > u32::BITS as usize {
            return None;
        }
        let (least, mut firsts) = (self.number()?, [0; 2]);
        for first in &mut firsts[..form] {
            *first = self.number()?;
        }
        let packed = self.take(LEN / 8 * width)?;
        self.packer.decompress(packed, block, width as u8);
        for distance in block.iter_mut() {
            *distance = distance.wrapping_add(least);
        }
        // One pass keeps both running sums, whose additions then overlap.
        match (form, firsts) {
            (1, [mut value, _]) => {
                block[0] = value;
                for slot in &mut block[1..] {
                    value = value.wrapping_add(*slot);
                    *slot = value;
                }
            }
            (2, [mut slope, mut value]) => {
                block[0] = value;
                for slot in &mut block[1..] {
                    slope = slope.wrapping_add(*slot);
                    value = value.wrapping_add(slope);
                    *slot = value;
                }
            }
            _ => {}
        }
        Some(())
    }

    #[inline(always)]
    fn sparse(&mut self, block: &mut Block) -> Option<()> {
        block.fill(0);
        for group in block.as_chunks_mut::<32>().0 {
            let mut mask = self.number()?;
            while mask != 0 {
                group[mask.trailing_zeros() as usize] = self.number()?;
                mask &= mask - 1;
            }
        }
        Some(())
    }
}
