
namespace ak {

AK_FN u32 warp_size() { return 32; }
AK_FN u32 lane() { return thread() % 32; }
AK_FN u32 shuffle(u32 value, u32 from) { return __shfl_sync(0xffffffffu, value, i32(from)); }
AK_FN u64 ballot(bool vote) { return __ballot_sync(0xffffffffu, vote); }
AK_FN void warp_barrier() { __syncwarp(); }

// NVRTC has no cuda_fp16.h of its own, so the conversions are written in PTX.
#ifdef __CUDA_ARCH__
AK_FN f32 widen_f16(u16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x; }
AK_FN u16 narrow_f16(f32 x) { u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
#else
#undef AK_NATIVE_F16
#endif

// A volatile access is a relaxed one that bypasses the multiprocessor's own cache.
template <class T> AK_FN T atomic_load(const T* p) { return *(const volatile T*)p; }
template <class T> AK_FN void atomic_store(T* p, Same<T> v) { *(volatile T*)p = v; }
template <class T> AK_FN T atomic_min(T* p, Same<T> v) { return atomicMin(p, v); }
template <class T> AK_FN T atomic_max(T* p, Same<T> v) { return atomicMax(p, v); }
// CUDA has the others for every integer type but i64.
template <class T> struct Word { typedef T Type; };
template <> struct Word<i64> { typedef u64 Type; };
#define AK_ATOMIC(name, cuda)                                   \
  template <class T> AK_FN T name(T* p, Same<T> v) {            \
    typedef typename Word<T>::Type W;                           \
    return T(cuda((W*)p, W(v)));                                \
  }
AK_ATOMIC(atomic_add, atomicAdd)
AK_ATOMIC(atomic_and, atomicAnd)
AK_ATOMIC(atomic_or, atomicOr)
AK_ATOMIC(atomic_xor, atomicXor)
AK_ATOMIC(atomic_exchange, atomicExch)
template <class T> AK_FN T atomic_compare_exchange(T* p, Same<T> expected, Same<T> desired) {
  typedef typename Word<T>::Type W;
  return T(atomicCAS((W*)p, W(expected), W(desired)));
}

}  // namespace ak
