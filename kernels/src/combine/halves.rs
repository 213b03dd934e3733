//! Pairs of `f16` through the processor's own conversions, which the compiler does not find in the
//! portable ones. The bits are the same.

use alpaka::Element;

/// Sets `out[i]` to `join(left[i], right[i])`, rounded, for as many of the first `len` elements as it
/// can do faster than a plain loop, and returns that number.
///
/// # Safety
///
/// Each pointer is valid for `len` elements.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(super) unsafe fn pair<T: Element>(
    left: *const T,
    right: *const T,
    out: *mut T,
    len: usize,
    join: impl Fn(T::Accumulator, T::Accumulator) -> T::Accumulator,
) -> usize {
    #[cfg(target_arch = "x86_64")]
    if const { size_of::<T>() == 2 && size_of::<T::Accumulator>() == 4 }
        && std::any::TypeId::of::<T>() == std::any::TypeId::of::<alpaka::f16>()
        && alpaka::cpu::simd_level() >= alpaka::cpu::SimdLevel::Avx2
    {
        // SAFETY: the caller's promise, `T` is `f16`, and this level has the instructions.
        return unsafe { with_f16c(left, right, out, len, join) };
    }
    0
}

/// # Safety
///
/// As for [`pair`], and `T` is `f16` and `A` is `f32`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn with_f16c<T, A: Copy>(
    left: *const T,
    right: *const T,
    out: *mut T,
    len: usize,
    join: impl Fn(A, A) -> A,
) -> usize {
    use std::arch::x86_64::{
        _MM_FROUND_TO_NEAREST_INT, _mm_loadu_si128, _mm_storeu_si128, _mm256_cvtph_ps,
        _mm256_cvtps_ph,
    };
    use std::mem::transmute_copy;

    for at in (0..len / 8).map(|vector| 8 * vector) {
        // SAFETY: eight elements from `at` are in bounds, and eight `A`s are a vector of floats.
        unsafe {
            let mut values: [A; 8] =
                transmute_copy(&_mm256_cvtph_ps(_mm_loadu_si128(left.add(at).cast())));
            let others: [A; 8] =
                transmute_copy(&_mm256_cvtph_ps(_mm_loadu_si128(right.add(at).cast())));
            for (value, other) in values.iter_mut().zip(others) {
                *value = join(*value, other);
            }
            _mm_storeu_si128(
                out.add(at).cast(),
                _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(transmute_copy(&values)),
            );
        }
    }
    len / 8 * 8
}
