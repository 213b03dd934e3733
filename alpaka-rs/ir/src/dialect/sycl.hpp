
// SYCL's headers take many times longer to parse than a kernel takes to compile, so this calls
// the SPIR-V built-ins that they wrap.
#define AK_FN inline __attribute__((always_inline))
#define AK_BUILTIN __attribute__((sycl_device))
#define AK_PROPERTY(name, value) [[__sycl_detail__::add_ir_attributes_function(name, value)]]
AK_BUILTIN __attribute__((const)) unsigned long __spirv_BuiltInLocalInvocationId(int);
AK_BUILTIN __attribute__((const)) unsigned long __spirv_BuiltInWorkgroupSize(int);
AK_BUILTIN __attribute__((const)) unsigned long __spirv_BuiltInWorkgroupId(int);
AK_BUILTIN __attribute__((const)) unsigned long __spirv_BuiltInNumWorkgroups(int);
AK_BUILTIN __attribute__((const)) u32 __spirv_BuiltInSubgroupLocalInvocationId();
typedef u32 ak_u32x4 __attribute__((ext_vector_type(4)));
AK_BUILTIN __attribute__((convergent)) ak_u32x4 __spirv_GroupNonUniformBallot(u32, bool) noexcept;
AK_BUILTIN __attribute__((convergent)) u32 __spirv_SubgroupShuffleINTEL(u32, u32) noexcept;

namespace ak {

// SPIR-V's scopes, and its memory semantics.
constexpr int SYSTEM = 0, DEVICE = 1, GROUP = 2, SUB_GROUP = 3;
constexpr int RELAXED = 0x300, ACQUIRE_RELEASE = 0x308, SEQUENTIAL = 0x310;

template <class T, u64 N> struct [[__sycl_detail__::wg_scope]] alignas(16) Shared { T v[N]; };

// Without the promise, the CPU device cannot tell that neighbouring threads touch neighbouring elements.
AK_FN u32 index(unsigned long x) { return __builtin_assume(x < 0x80000000u), u32(x); }
AK_FN u32 thread() { return index(__spirv_BuiltInLocalInvocationId(0)); }
AK_FN u32 threads() { return index(__spirv_BuiltInWorkgroupSize(0)); }
AK_FN u32 block() { return index(__spirv_BuiltInWorkgroupId(0)); }
AK_FN u32 blocks() { return index(__spirv_BuiltInNumWorkgroups(0)); }
AK_FN u32 warp_size() { return AK_WARP_SIZE; }
AK_FN u32 lane() { return thread() % AK_WARP_SIZE; }
AK_FN void barrier() { __spirv_ControlBarrier(GROUP, GROUP, SEQUENTIAL); }
// The optimiser of oneAPI 2026.2 deletes a barrier next to a fence with the same ordering.
AK_FN void fence_block() { __spirv_MemoryBarrier(GROUP, ACQUIRE_RELEASE); }
AK_FN void fence_device() { __spirv_MemoryBarrier(DEVICE, ACQUIRE_RELEASE); }
AK_FN void fence_system() { __spirv_MemoryBarrier(SYSTEM, ACQUIRE_RELEASE); }
AK_FN void warp_barrier() { __spirv_ControlBarrier(SUB_GROUP, SUB_GROUP, SEQUENTIAL); }
AK_FN u32 shuffle(u32 value, u32 from) { return __spirv_SubgroupShuffleINTEL(value, from % AK_WARP_SIZE); }
AK_FN u64 ballot(bool vote) {
  const ak_u32x4 votes = __spirv_GroupNonUniformBallot(u32(SUB_GROUP), vote);
  return AK_WARP_SIZE > 32 ? votes.x | u64(votes.y) << 32 : votes.x;
}

template <class To, class From> AK_FN To bits(From from) { return __builtin_bit_cast(To, from); }

// `N` neighbouring elements as one value, for the CPU device.
template <int N, class T> AK_FN auto read_vector(const T& first) {
  T __attribute__((ext_vector_type(N))) all;
  __builtin_memcpy(&all, &first, sizeof all);
  return all;
}
template <class To, class Vector> AK_FN auto vector_bits(Vector all) {
  typedef To Lanes __attribute__((ext_vector_type(sizeof(Vector) / sizeof(To))));
  return bits<Lanes>(all);
}
template <class T, class Vector> AK_FN void write_vector(T& first, Vector all) {
  __builtin_memcpy(&first, &all, sizeof all);
}

#define AK_ONE(rust, c)                                    \
  AK_FN f32 rust(f32 x) { return __spirv_ocl_##c(x); }     \
  AK_FN f64 rust(f64 x) { return __spirv_ocl_##c(x); }
#define AK_TWO(rust, c)                                              \
  AK_FN f32 rust(f32 x, f32 y) { return __spirv_ocl_##c(x, y); }     \
  AK_FN f64 rust(f64 x, f64 y) { return __spirv_ocl_##c(x, y); }
AK_MATHS(AK_ONE, AK_TWO)
AK_TWO(library_rem, fmod)
// With AVX-512, the CPU device's `fmod` is wrong for subnormal numbers. This scales them away, exactly.
template <class T> AK_FN T scaled_rem(T x, T y, T tiny, T scale) {
  if (!(abs(y) < tiny)) return library_rem(x, y);
  return library_rem(library_rem(x, y * scale) * scale, y * scale) / scale;
}
AK_FN f32 rem(f32 x, f32 y) { return scaled_rem(x, y, 0x1p-60f, 0x1p64f); }
AK_FN f64 rem(f64 x, f64 y) { return scaled_rem(x, y, 0x1p-900, 0x1p200); }
AK_FN f32 mul_add(f32 x, f32 y, f32 z) { return __spirv_ocl_fma(x, y, z); }
AK_FN f64 mul_add(f64 x, f64 y, f64 z) { return __spirv_ocl_fma(x, y, z); }

AK_FN u32 count_ones(u32 x) { return __spirv_ocl_popcount(x); }
AK_FN u32 count_ones(u64 x) { return u32(__spirv_ocl_popcount((unsigned long)x)); }
AK_FN u32 leading_zeros(u32 x) { return __spirv_ocl_clz(x); }
AK_FN u32 leading_zeros(u64 x) { return u32(__spirv_ocl_clz((unsigned long)x)); }
AK_FN u32 reverse_bits(u32 x) { return __builtin_bitreverse32(x); }
AK_FN u64 reverse_bits(u64 x) { return __builtin_bitreverse64(x); }
AK_FN u32 mul_high(u32 x, u32 y) { return __spirv_ocl_u_mul_hi(x, y); }
AK_FN u64 mul_high(u64 x, u64 y) { return __spirv_ocl_u_mul_hi((unsigned long)x, (unsigned long)y); }

// The built-ins know 64-bit integers as `long`.
#define AK_ATOMIC(name, T, W, spirv) \
  AK_FN T name(T* p, T v) { return T(__spirv_Atomic##spirv((W*)p, DEVICE, RELAXED, (W)v)); }
#define AK_LOAD_STORE(T, W)                                                                          \
  AK_FN T atomic_load(const T* p) { return bits<T>(__spirv_AtomicLoad((W*)p, DEVICE, RELAXED)); }    \
  AK_FN void atomic_store(T* p, T v) { __spirv_AtomicStore((W*)p, DEVICE, RELAXED, bits<W>(v)); }
#define AK_INT_ATOMICS(T, W, sign)                                                                   \
  AK_LOAD_STORE(T, W) AK_ATOMIC(atomic_add, T, W, IAdd) AK_ATOMIC(atomic_exchange, T, W, Exchange)   \
  AK_ATOMIC(atomic_min, T, W, sign##Min) AK_ATOMIC(atomic_max, T, W, sign##Max)                      \
  AK_ATOMIC(atomic_and, T, W, And) AK_ATOMIC(atomic_or, T, W, Or) AK_ATOMIC(atomic_xor, T, W, Xor)   \
  AK_FN T atomic_compare_exchange(T* p, T expected, T desired) {                                     \
    return T(__spirv_AtomicCompareExchange((W*)p, DEVICE, RELAXED, RELAXED, (W)desired, (W)expected));\
  }
AK_INT_ATOMICS(i32, int, S)
AK_INT_ATOMICS(u32, unsigned, U)
AK_INT_ATOMICS(i64, long, S)
AK_INT_ATOMICS(u64, unsigned long, U)
AK_LOAD_STORE(f32, unsigned)
AK_LOAD_STORE(f64, unsigned long)
AK_ATOMIC(atomic_add, f32, f32, FAddEXT)
AK_ATOMIC(atomic_add, f64, f64, FAddEXT)

}  // namespace ak
