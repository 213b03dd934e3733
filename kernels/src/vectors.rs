//! What the hand-vectorised loops on `Cpu` share.

/// Whether `T` is a number of 4 or 8 bytes, so that it has no padding and fits the lanes of a register,
/// and kernels may use AVX2.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn fits_avx2<T: 'static>() -> bool {
    use alpaka::cpu::{SimdLevel, simd_level};
    use std::any::TypeId;

    macro_rules! is_one_of {
        ($($number:ty),*) => { $(TypeId::of::<T>() == TypeId::of::<$number>())||* };
    }
    is_one_of!(u32, i32, f32, u64, i64, f64, usize, isize) && simd_level() >= SimdLevel::Avx2
}

/// Starts to load the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}

/// The top bit of each byte.
#[inline(always)]
pub(crate) fn top_bits(bytes: &[u8; 64]) -> u64 {
    let mut word = 0;
    for (at, piece) in bytes.as_chunks::<16>().0.iter().enumerate() {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE2, and the piece is 16 bytes.
        let bits = unsafe {
            use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8};
            _mm_movemask_epi8(_mm_loadu_si128(piece.as_ptr().cast())) as u64
        };
        #[cfg(not(target_arch = "x86_64"))]
        let bits = piece
            .iter()
            .rfold(0, |bits, byte| bits << 1 | u64::from(byte >> 7));
        word |= bits << (16 * at);
    }
    word
}

/// An output that several threads write, each its own elements.
#[derive(Debug)]
pub(crate) struct Shared<T>(pub(crate) *mut T);

impl<T> Shared<T> {
    /// The address of element `index`.
    #[inline(always)]
    pub(crate) fn at(self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

impl<T> Copy for Shared<T> {}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

// SAFETY: it is only an address, and each access through it has its own proof.
unsafe impl<T: Send> Sync for Shared<T> {}
