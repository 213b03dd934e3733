
namespace ak {

// 64 or 32, and a constant once the architecture is known.
AK_FN u32 warp_size() { return u32(i32(warpSize)); }
AK_FN u32 lane() { return thread() % warp_size(); }
AK_FN u32 shuffle(u32 value, u32 from) { return __shfl(value, i32(from)); }
AK_FN u64 ballot(bool vote) { return __ballot(vote); }
AK_FN void warp_barrier() { fence_block(), ballot(true), fence_block(); }

AK_FN f32 widen_f16(u16 h) { return f32(bits<_Float16>(h)); }
AK_FN u16 narrow_f16(f32 x) { return bits<u16>(_Float16(x)); }

#define AK_RELAXED __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT
template <class T> AK_FN T atomic_load(const T* p) { return __hip_atomic_load(p, AK_RELAXED); }
template <class T> AK_FN void atomic_store(T* p, Same<T> v) { __hip_atomic_store(p, v, AK_RELAXED); }
#define AK_ATOMIC(name, hip) \
  template <class T> AK_FN T name(T* p, Same<T> v) { return hip(p, v, AK_RELAXED); }
AK_ATOMIC(atomic_add, __hip_atomic_fetch_add)
AK_ATOMIC(atomic_min, __hip_atomic_fetch_min)
AK_ATOMIC(atomic_max, __hip_atomic_fetch_max)
AK_ATOMIC(atomic_and, __hip_atomic_fetch_and)
AK_ATOMIC(atomic_or, __hip_atomic_fetch_or)
AK_ATOMIC(atomic_xor, __hip_atomic_fetch_xor)
AK_ATOMIC(atomic_exchange, __hip_atomic_exchange)
template <class T> AK_FN T atomic_compare_exchange(T* p, Same<T> expected, Same<T> desired) {
  __hip_atomic_compare_exchange_strong(p, &expected, desired, __ATOMIC_RELAXED, AK_RELAXED);
  return expected;
}

}  // namespace ak
