//! Copies that write past the caches, which saves reading the destination first.

use super::cache_sizes;

/// The bytes that a pass must touch, in all, before streaming its output pays: below this the result
/// would still be in this process's last-level caches when its consumer reads it.
#[inline]
pub fn streaming_threshold() -> usize {
    let caches = cache_sizes();
    caches.l3 * super::threads().div_ceil(caches.l3_sharers)
}

/// Copies `source` to `target` with streaming stores, where the processor has them.
///
/// # Panics
///
/// If the lengths differ.
pub fn copy_streaming<T: Copy>(source: &[T], target: &mut [T]) {
    assert_eq!(source.len(), target.len(), "a copy needs equal lengths");
    // SAFETY: the slices are disjoint and of this size, and the fence follows at once.
    unsafe {
        stream_bytes(
            source.as_ptr().cast(),
            target.as_mut_ptr().cast(),
            size_of_val(source),
        )
    };
    stream_fence();
}

/// Copies `bytes` bytes, initialised or not, with streaming stores and no fence.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`]. This thread must also call [`stream_fence`] before any
/// thread accesses the target again.
#[inline]
pub unsafe fn stream_bytes(source: *const u8, target: *mut u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    if bytes >= 128 {
        // A streaming store to part of a line is slow, so the ragged ends are stored normally.
        let head = target.addr().wrapping_neg() % 64;
        let tail = head + (bytes - head) / 64 * 64;
        // SAFETY: the three pieces make up the caller's range, and the middle one is whole lines.
        unsafe {
            if head > 0 {
                source.copy_to_nonoverlapping(target, head);
            }
            stream_lines(source.add(head), target.add(head), tail - head);
            if tail < bytes {
                source
                    .add(tail)
                    .copy_to_nonoverlapping(target.add(tail), bytes - tail);
            }
        }
        return;
    }
    // SAFETY: the caller's promise.
    unsafe { source.copy_to_nonoverlapping(target, bytes) }
}

/// Orders this thread's streaming stores before its later stores.
#[inline]
pub fn stream_fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// Copies one or more whole lines to an aligned target. It is assembly because the intrinsics may not
/// load padding bytes.
#[cfg(target_arch = "x86_64")]
#[inline]
unsafe fn stream_lines(source: *const u8, target: *mut u8, bytes: usize) {
    macro_rules! copy {
        ($($line:literal),*; $($after:literal)?) => {
            std::arch::asm!(
                "2:", $($line,)* "add rcx, 64", "jnz 2b", $($after,)?
                in("rsi") source.add(bytes), in("rdi") target.add(bytes), inout("rcx") bytes.wrapping_neg() => _,
                clobber_abi("sysv64"), options(nostack),
            )
        };
    }
    // SAFETY: the caller gives valid ranges, and AVX is used only at a level that has it.
    unsafe {
        if super::simd_level() >= super::SimdLevel::Avx2 {
            copy!(
                "vmovdqu ymm0, [rsi + rcx]", "vmovdqu ymm1, [rsi + rcx + 32]",
                "vmovntdq [rdi + rcx], ymm0", "vmovntdq [rdi + rcx + 32], ymm1";
                "vzeroupper"
            );
        } else {
            copy!(
                "movdqu xmm0, [rsi + rcx]", "movdqu xmm1, [rsi + rcx + 16]",
                "movdqu xmm2, [rsi + rcx + 32]", "movdqu xmm3, [rsi + rcx + 48]",
                "movntdq [rdi + rcx], xmm0", "movntdq [rdi + rcx + 16], xmm1",
                "movntdq [rdi + rcx + 32], xmm2", "movntdq [rdi + rcx + 48], xmm3";
            );
        }
    }
}
