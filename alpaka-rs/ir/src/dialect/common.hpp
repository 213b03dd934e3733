
// Rust's meaning, built from the dialect's primitives above.
namespace ak {

template <class T> struct alignas(16) Chunk { T v[16 / sizeof(T)]; };

// A NaN operand is ignored.
template <class T> AK_FN T min(T a, Same<T> b) { return b < a || a != a ? b : a; }
template <class T> AK_FN T max(T a, Same<T> b) { return b > a || a != a ? b : a; }
AK_FN f32 rsqrt(f32 x) { return 1.0f / sqrt(x); }
AK_FN f64 rsqrt(f64 x) { return 1.0 / sqrt(x); }
AK_FN u32 trailing_zeros(u32 x) { return count_ones(~x & (x - 1)); }
AK_FN u32 trailing_zeros(u64 x) { return count_ones(~x & (x - 1)); }

template <class Int, class Float> AK_FN Int saturate(Float x) {
  constexpr bool is_signed = Int(-1) < Int(0);
  constexpr u64 half = u64(1) << (8 * sizeof(Int) - 1 - is_signed);
  constexpr Int highest = Int(half - 1 + half), lowest = is_signed ? Int(~highest) : Int(0);
  constexpr Float above = Float(half) * Float(2);
  return x != x ? Int(0) : x >= above ? highest : x <= Float(lowest) ? lowest : Int(x);
}
#ifdef __CUDA_ARCH__
// PTX's conversions saturate, and between these types NaN gives 0.
template <> AK_FN u32 saturate<u32, f32>(f32 x) { return __float2uint_rz(x); }
template <> AK_FN i32 saturate<i32, f32>(f32 x) { return __float2int_rz(x); }
#endif

AK_FN f32 f16_to_f32(u16 h) {
  const u32 sign = u32(h & 0x8000u) << 16, rest = h & 0x7fffu;
  if (rest > 0x7c00u) return bits<f32>(sign | 0x7f800000u | rest << 13);
#ifdef AK_NATIVE_F16
  return widen_f16(h);
#else
  const u32 subnormal = bits<u32>(f32(rest) * 5.9604644775390625e-8f);
  const u32 normal = (rest << 13) + (rest == 0x7c00u ? 0x70000000u : 0x38000000u);
  return bits<f32>(sign | (rest < 0x400u ? subnormal : normal));
#endif
}
AK_FN u16 f32_to_f16(f32 x) {
  const u32 sign = bits<u32>(x) >> 16 & 0x8000u, rest = bits<u32>(x) & 0x7fffffffu;
  if (rest > 0x7f800000u) return u16(sign | 0x7e00u | (rest >> 13 & 0x3ffu));
#ifdef AK_NATIVE_F16
  return narrow_f16(x);
#else
  // Adding one half rounds to a multiple of 2^-24, the spacing of f16's subnormals.
  const u32 subnormal = bits<u32>(bits<f32>(rest) + 0.5f) - 0x3f000000u;
  const u32 normal = (rest - 0x38000000u + 0xfffu + (rest >> 13 & 1u)) >> 13;
  return u16(sign | (rest >= 0x47800000u ? 0x7c00u : rest < 0x38800000u ? subnormal : normal));
#endif
}
AK_FN f32 bf16_to_f32(u16 h) { return bits<f32>(u32(h) << 16); }
AK_FN u16 f32_to_bf16(f32 x) {
  const u32 all = bits<u32>(x);
  return u16(x != x ? all >> 16 | 0x40u : (all + 0x7fffu + (all >> 16 & 1u)) >> 16);
}
AK_FN f64 f16_to_f64(u16 h) { return f16_to_f32(h); }
AK_FN f64 bf16_to_f64(u16 h) { return bf16_to_f32(h); }
// Both round twice, through f32.
AK_FN u16 f64_to_f16(f64 x) { return f32_to_f16(f32(x)); }
AK_FN u16 f64_to_bf16(f64 x) { return f32_to_bf16(f32(x)); }

// Floats are compared by their bits.
AK_FN f32 atomic_compare_exchange(f32* p, f32 expected, f32 desired) {
  return bits<f32>(atomic_compare_exchange((u32*)p, bits<u32>(expected), bits<u32>(desired)));
}
AK_FN f64 atomic_compare_exchange(f64* p, f64 expected, f64 desired) {
  return bits<f64>(atomic_compare_exchange((u64*)p, bits<u64>(expected), bits<u64>(desired)));
}
#define AK_BY_EXCHANGE(name, T, Bits, next)                                  \
  AK_FN T name(T* p, T v) {                                                  \
    for (T old = atomic_load(p);;) {                                         \
      const T seen = atomic_compare_exchange(p, old, next(old, v));          \
      if (bits<Bits>(seen) == bits<Bits>(old)) return old;                   \
      old = seen;                                                            \
    }                                                                        \
  }
#define AK_FLOAT_ATOMICS(T, Bits)                                            \
  AK_BY_EXCHANGE(atomic_min, T, Bits, min)                                   \
  AK_BY_EXCHANGE(atomic_max, T, Bits, max)                                   \
  AK_FN T atomic_sub(T* p, T v) { return atomic_add(p, -v); }                \
  AK_FN T atomic_exchange(T* p, T v) { return bits<T>(atomic_exchange((Bits*)p, bits<Bits>(v))); }
AK_FLOAT_ATOMICS(f32, u32)
AK_FLOAT_ATOMICS(f64, u64)
template <class T> AK_FN T atomic_sub(T* p, Same<T> v) { return atomic_add(p, T(u64(0) - u64(v))); }

}  // namespace ak
