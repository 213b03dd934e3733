//! Faces for the conversions between numbers and their bytes. Every device is little-endian.

use crate::{Scalar, device};

/// The methods of a number of `N` bytes.
#[device(unsafe faces)]
pub trait BytesFaces<const N: usize>: Scalar {
    fn to_le_bytes(self) -> [u8; N] {
        std::array::from_fn(|byte| (self.to_bits() >> (8 * byte)).to())
    }

    fn to_be_bytes(self) -> [u8; N] {
        reversed(self.to_le_bytes())
    }

    fn to_ne_bytes(self) -> [u8; N] {
        self.to_le_bytes()
    }

    fn from_le_bytes(bytes: [u8; N]) -> Self {
        let add = |bits: u64, byte: usize| bits | (bytes[byte] as u64) << (8 * byte);
        Self::from_bits(crate::raw::unrolled(N, 0, add).to())
    }

    fn from_be_bytes(bytes: [u8; N]) -> Self {
        Self::from_le_bytes(reversed(bytes))
    }

    fn from_ne_bytes(bytes: [u8; N]) -> Self {
        Self::from_le_bytes(bytes)
    }
}

#[device(unsafe faces)]
fn reversed<const N: usize>(bytes: [u8; N]) -> [u8; N] {
    std::array::from_fn(|byte| bytes[N - 1 - byte])
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl BytesFaces<{ size_of::<$ty>() }> for $ty {}
    )*};
}
numbers!(u8 i8 u16 i16 u32 i32 u64 i64 usize isize f32 f64);
