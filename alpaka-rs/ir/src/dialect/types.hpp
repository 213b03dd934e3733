typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;

namespace ak {
// A parameter of this type converts, instead of taking part in deduction.
template <class T> struct Identity { typedef T Type; };
template <class T> using Same = typename Identity<T>::Type;
}  // namespace ak

// Each maths function, by its name in Rust and in C.
#define AK_MATHS(ONE, TWO)                                                                    \
  ONE(sqrt, sqrt) ONE(abs, fabs) ONE(floor, floor) ONE(ceil, ceil) ONE(round, round)          \
  ONE(round_ties_even, rint) ONE(trunc, trunc) ONE(exp, exp) ONE(exp2, exp2)                  \
  ONE(exp_m1, expm1) ONE(ln, log) ONE(ln_1p, log1p) ONE(log2, log2) ONE(log10, log10)         \
  ONE(cbrt, cbrt) ONE(sin, sin) ONE(cos, cos) ONE(tan, tan) ONE(asin, asin) ONE(acos, acos)   \
  ONE(atan, atan) ONE(sinh, sinh) ONE(cosh, cosh) ONE(tanh, tanh) ONE(asinh, asinh)           \
  ONE(acosh, acosh) ONE(atanh, atanh) ONE(erf, erf) TWO(copysign, copysign)                   \
  TWO(powf, pow) TWO(hypot, hypot) TWO(atan2, atan2) ONE(fast_rsqrt, rsqrt)
