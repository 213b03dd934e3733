// The built-ins that CUDA and HIP share, for the host's compiler. No header is included, so that
// the source can rely on no more than NVRTC gives it.
namespace standin {

enum Stop : unsigned { Barrier = 1, Shuffle = 2, Ballot = 3, Fault = 4 };

// The first fields of `Thread` in block.rs.
struct Thread {
  unsigned index, threads, block, blocks, warp_size;
  Stop stop;
  unsigned line, lane;
  unsigned long long value;
  void (*suspend)(Thread*);
};
static Thread* self;

static unsigned long long meet(Stop stop, unsigned long long value = 0, unsigned lane = 0) {
  Thread* me = self;
  me->stop = stop, me->value = value, me->lane = lane;
  me->suspend(me);
  self = me;
  return me->value;
}

struct Index { unsigned x; };

// `Description` in kernel.rs.
struct Kernel {
  void (*body)(Thread*, const unsigned long long*);
  void (*reset_shared)(unsigned);
  char* fixed_shared[2];
  unsigned max_threads, params;
  unsigned char sizes[512];
};

template <class T> constexpr unsigned char size_of = sizeof(T);
template <class T> constexpr unsigned char size_of<T*> = 0;

template <auto kernel, class... Param> struct Call {
  template <unsigned... i> static void body(Thread* thread, const unsigned long long* args) {
    self = thread;
    kernel(*(const Param*)&args[i]...);
  }
};

// The linker brackets the section that holds the fixed-size shared arrays.
extern "C" __attribute__((visibility("hidden"))) char __start_standin_shared[], __stop_standin_shared[];
__attribute__((used, section("standin_shared"))) static char no_shared[0];
}  // namespace standin

alignas(16) unsigned char ak_shared[64 << 10];

namespace standin {
static void reset_shared(unsigned dynamic) {
  const unsigned long fixed = __stop_standin_shared - __start_standin_shared;
  __builtin_memset(__start_standin_shared, 0xcd, fixed);
  __builtin_memset(ak_shared, 0xcd, dynamic);
}

template <auto kernel, class... Param> constexpr Kernel describe(void (*)(Param...), unsigned max_threads) {
  return {Call<kernel, Param...>::template body<__integer_pack(sizeof...(Param))...>,
          reset_shared, {__start_standin_shared, __stop_standin_shared},
          max_threads, sizeof...(Param), {size_of<Param>...}};
}

// Where the sanitiser found something. Its reports all start this way.
struct Location { const char* file; unsigned line; };

static void fault(const Location* at, const char* what) {
  self->line = at->line;
  meet(Fault, (unsigned long long)what);
}
}  // namespace standin

#define STANDIN_KERNEL(name, max_threads)                                                  \
  extern "C" __attribute__((visibility("default"))) const standin::Kernel standin_##name = \
      standin::describe<name>(name, max_threads);

#define STANDIN_FAULT(check, what)                                                        \
  void standin_##check(const standin::Location* at) __asm__("__ubsan_handle_" #check "_abort"); \
  void standin_##check(const standin::Location* at) { standin::fault(at, what); }
STANDIN_FAULT(type_mismatch_v1, "a misaligned or null access")
STANDIN_FAULT(out_of_bounds, "an index outside an array")
STANDIN_FAULT(shift_out_of_bounds, "an oversized shift")
STANDIN_FAULT(add_overflow, "signed overflow")
STANDIN_FAULT(sub_overflow, "signed overflow")
STANDIN_FAULT(mul_overflow, "signed overflow")
STANDIN_FAULT(negate_overflow, "signed overflow")
STANDIN_FAULT(divrem_overflow, "an undefined division")
STANDIN_FAULT(float_cast_overflow, "an undefined float conversion")

#define __global__
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static __attribute__((section("standin_shared")))
#define threadIdx (standin::Index{standin::self->index})
#define blockDim (standin::Index{standin::self->threads})
#define blockIdx (standin::Index{standin::self->block})
#define gridDim (standin::Index{standin::self->blocks})
#define warpSize int(standin::self->warp_size)

inline void __syncthreads() { standin::meet(standin::Barrier); }
inline void __threadfence_block() {}
inline void __threadfence() {}
inline void __threadfence_system() {}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; bit++) reversed |= (x >> bit & 1) << (63 - bit);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned __int128)x * y >> 64;
}

#define STANDIN_1(name) extern "C" float name##f(float); extern "C" double name(double);
#define STANDIN_2(name) extern "C" float name##f(float, float); extern "C" double name(double, double);
STANDIN_1(sqrt) STANDIN_1(fabs) STANDIN_1(floor) STANDIN_1(ceil) STANDIN_1(round) STANDIN_1(rint)
STANDIN_1(trunc) STANDIN_1(exp) STANDIN_1(exp2) STANDIN_1(expm1) STANDIN_1(log) STANDIN_1(log1p)
STANDIN_1(log2) STANDIN_1(log10) STANDIN_1(cbrt) STANDIN_1(sin) STANDIN_1(cos) STANDIN_1(tan)
STANDIN_1(asin) STANDIN_1(acos) STANDIN_1(atan) STANDIN_1(sinh) STANDIN_1(cosh) STANDIN_1(tanh)
STANDIN_1(asinh) STANDIN_1(acosh) STANDIN_1(atanh) STANDIN_1(erf)
STANDIN_2(copysign) STANDIN_2(fmod) STANDIN_2(pow) STANDIN_2(hypot) STANDIN_2(atan2)
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
extern "C" float fmaf(float, float, float);
extern "C" double fma(double, double, double);

// Only one thread runs at a time, so a plain update is atomic.
#define STANDIN_UPDATE(next) { const auto old = *p; *p = (next); return old; }
namespace standin {
template <class T> T add(T a, T b) { T sum; __builtin_add_overflow(a, b, &sum); return sum; }
inline float add(float a, float b) { return a + b; }
inline double add(double a, double b) { return a + b; }
}  // namespace standin
