
// What CUDA and HIP spell alike.
#define AK_FN __device__ __forceinline__
#define AK_NATIVE_F16
namespace ak {

AK_FN u32 thread() { return threadIdx.x; }
AK_FN u32 threads() { return blockDim.x; }
AK_FN u32 block() { return blockIdx.x; }
AK_FN u32 blocks() { return gridDim.x; }
AK_FN void barrier() { __syncthreads(); }
AK_FN void fence_block() { __threadfence_block(); }
AK_FN void fence_device() { __threadfence(); }
AK_FN void fence_system() { __threadfence_system(); }

template <class To, class From> AK_FN To bits(From from) {
  static_assert(sizeof(To) == sizeof(From), "the sizes differ");
  union { From from; To to; } both = {from};
  return both.to;
}

#define AK_ONE(rust, c)                          \
  AK_FN f32 rust(f32 x) { return ::c##f(x); }    \
  AK_FN f64 rust(f64 x) { return ::c(x); }
#define AK_TWO(rust, c)                                    \
  AK_FN f32 rust(f32 x, f32 y) { return ::c##f(x, y); }    \
  AK_FN f64 rust(f64 x, f64 y) { return ::c(x, y); }
AK_MATHS(AK_ONE, AK_TWO)
AK_TWO(rem, fmod)
AK_FN f32 mul_add(f32 x, f32 y, f32 z) { return ::fmaf(x, y, z); }
AK_FN f64 mul_add(f64 x, f64 y, f64 z) { return ::fma(x, y, z); }

AK_FN u32 count_ones(u32 x) { return u32(__popc(x)); }
AK_FN u32 count_ones(u64 x) { return u32(__popcll(x)); }
AK_FN u32 leading_zeros(u32 x) { return u32(__clz(i32(x))); }
AK_FN u32 leading_zeros(u64 x) { return u32(__clzll(i64(x))); }
AK_FN u32 reverse_bits(u32 x) { return __brev(x); }
AK_FN u64 reverse_bits(u64 x) { return __brevll(x); }
AK_FN u32 mul_high(u32 x, u32 y) { return __umulhi(x, y); }
AK_FN u64 mul_high(u64 x, u64 y) { return __umul64hi(x, y); }

}  // namespace ak
