//! Lossless frames: a chunk of bytes, packed as numbers or by LZ4, whichever is shorter.
//!
//! A frame is a CRC-32 of the rest of it, the chunk's length, a format, and that format's bytes.

mod blocks;
#[cfg(test)]
mod tests;

use alpaka::{Error, ErrorKind, Result, cpu};

/// The size of the numbers that a chunk is taken to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Four,
    Eight,
}

const STORED: u8 = 0;
const PACKED_FOUR: u8 = 1;
const PACKED_EIGHT: u8 = 2;
const LZ4: u8 = 3;

const CHECKSUM: usize = 4;
const FRONT: usize = CHECKSUM + 4 + 1;

/// The room that encoding `len` bytes needs, in the frame and in the spare buffer.
pub(crate) const fn room(len: usize) -> usize {
    FRONT + len + len / 8 + 4096
}

/// Writes the frame of `chunk`, which is shorter than 4 GiB, and returns its length. That is at
/// most [`FRONT`] more than the chunk's.
pub(crate) fn encode(chunk: &[u8], word: Word, frame: &mut [u8], spare: &mut [u8]) -> usize {
    let (front, body) = frame.split_at_mut(FRONT);
    let mut format = match word {
        Word::Four => PACKED_FOUR,
        Word::Eight => PACKED_EIGHT,
    };
    let mut len = cpu::vectorized(
        #[inline(always)]
        || blocks::pack(chunk, word, body),
    );
    // LZ4 finds repeats, which packing does not, but is several times slower where there are many.
    if len > chunk.len() / 2
        && let Ok(shorter) = lz4_flex::block::compress_into(chunk, spare)
        && shorter < len
    {
        body[..shorter].copy_from_slice(&spare[..shorter]);
        (format, len) = (LZ4, shorter);
    }
    if len >= chunk.len() {
        body[..chunk.len()].copy_from_slice(chunk);
        (format, len) = (STORED, chunk.len());
    }
    front[CHECKSUM..FRONT - 1].copy_from_slice(&(chunk.len() as u32).to_le_bytes());
    front[FRONT - 1] = format;
    seal(&mut frame[..FRONT + len]);
    FRONT + len
}

fn seal(frame: &mut [u8]) {
    let (checksum, rest) = frame.split_at_mut(CHECKSUM);
    checksum.copy_from_slice(&crc32fast::hash(rest).to_le_bytes());
}

/// Fills `chunk` from `frame`, or fails if that is not the frame of a chunk of this length.
pub(crate) fn decode(frame: &[u8], chunk: &mut [u8]) -> Result<()> {
    let wanted = chunk.len();
    let damaged = |how: &str| {
        let got = frame.len();
        let message = format!("a compressed chunk of {wanted} bytes in {got} is damaged: {how}");
        Error::new(ErrorKind::Communication, message)
    };
    let Some((&[a, b, c, d, e, f, g, h, format], body)) = frame.split_first_chunk::<FRONT>() else {
        return Err(damaged("it is cut short"));
    };
    if u32::from_le_bytes([a, b, c, d]) != crc32fast::hash(&frame[CHECKSUM..]) {
        return Err(damaged("its checksum is wrong"));
    }
    if u32::from_le_bytes([e, f, g, h]) as usize != wanted {
        return Err(damaged("it states another length"));
    }
    let whole = match format {
        STORED if body.len() == wanted => {
            chunk.copy_from_slice(body);
            true
        }
        PACKED_FOUR | PACKED_EIGHT => {
            let word = if format == PACKED_FOUR {
                Word::Four
            } else {
                Word::Eight
            };
            cpu::vectorized(
                #[inline(always)]
                || blocks::unpack(body, word, chunk).is_some(),
            )
        }
        LZ4 => lz4_flex::block::decompress_into(body, chunk).is_ok_and(|len| len == wanted),
        _ => false,
    };
    whole
        .then_some(())
        .ok_or_else(|| damaged("its contents do not fit its format"))
}
