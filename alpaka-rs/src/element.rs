//! What buffers hold.

use crate::{Complex, bf16, f16};

/// Plain data that can live in a buffer on any device.
///
/// # Safety
///
/// The type holds no pointer, and all-zero bytes are a valid value of it.
pub unsafe trait Element: Copy + Send + Sync + 'static {}

macro_rules! elements {
    ($($ty:ty),*) => {$(
        // SAFETY: a number, whose zero is all-zero bytes.
        unsafe impl Element for $ty {}
    )*};
}
elements!(
    u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, bool, f16, bf16, f32, f64
);
elements!(Complex<f32>, Complex<f64>);
