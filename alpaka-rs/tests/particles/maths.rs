//! The methods of floats, against `std`'s.

use alpaka::cpu::{self, SimdLevel};
use alpaka::{Result, prelude::*};
use alpaka_testkit::{conformance, in_child};

use crate::output;

conformance!(
    f32_functions_are_accurate_on_the_whole_range,
    f64_functions_are_accurate_on_the_whole_range,
    halves_round_the_f32_result,
    erf_and_rsqrt_match_tables,
    other_methods_match_std,
    a_users_own_exp_is_left_alone,
);

const NAMES: [&str; 4] = ["exp", "ln", "sin", "cos"];
const REFERENCES: [fn(f64) -> f64; 4] = [f64::exp, f64::ln, f64::sin, f64::cos];
/// The bounds that docs/maths.md gives. Those of `f64` are distances from the C library's result.
const F32_ULPS: [f64; 4] = [2.5, 1.0, 0.65, 0.65];
const F64_ULPS: [f64; 4] = [1.0, 1.0, 3.0, 3.0];
/// What OpenCL demands, which is the weakest of the devices' promises.
const DEVICE_ULPS: [f64; 4] = [3.0, 3.0, 4.0, 4.0];

#[kernel]
fn elementary<T: Float>(acc: &Acc, x: View<T>, out: ViewMut<[T; 4]>) {
    acc.for_each(out, |i, out| {
        *out = [x[i].exp(), T::ln(x[i]), x[i].sin(), x[i].sin_cos().1];
    });
}

fn evaluate<T: Float>(queue: &Queue, xs: &[T]) -> Result<Vec<[T; 4]>> {
    let x = queue.upload(xs)?;
    output(queue, xs.len(), |out| queue.launch(elementary(&x, out)))
}

/// The error in units of `T`'s last place. Zeros, infinities and NaN must be exact.
fn ulps<T: Float>(got: T, want: f64) -> f64 {
    let (got, rounded) = (got.to::<f64>(), T::of(want).to::<f64>());
    if !rounded.is_finite() || want == 0.0 {
        let same = got.to_bits() == rounded.to_bits() || (got.is_nan() && want.is_nan());
        return if same { 0.0 } else { f64::INFINITY };
    }
    let binade = f64::from_bits(want.to_bits() & (0x7ff << 52));
    (got - want).abs() / (binade.max(T::min_positive_value().to()) * T::epsilon().to::<f64>())
}

/// Random bit patterns, common values, the edges of each function, and their negatives.
fn arguments<T: Float>(hard: &[T]) -> Vec<T> {
    let (tiny, least) = (T::min_positive_value(), T::from_bits(T::Bits::ONE));
    let mut xs = vec![T::ZERO, least, tiny, T::max_value(), T::HIGHEST, T::nan()];
    xs.extend(hard);
    let mut random = Philox::new(1, 0);
    for step in 0..4000 {
        let ([low, high, ..], unit) = (random.bits(), random.uniform::<T>());
        let bits = T::Bits::of(u64::from(high) << 32 | u64::from(low));
        xs.extend([
            T::from_bits(bits),
            unit * tiny,
            T::FRAC_PI_2() * T::of(step),
        ]);
        xs.extend([2.0, 10.0, 1.01 * least.ln().to::<f64>()].map(|end| unit * T::of(end)));
        xs.push(unit * T::of(2).powi(step % 64));
    }
    xs.iter().flat_map(|&x| [x, -x]).collect()
}

fn check<T: Float>(queue: &Queue, hard: &[T], on_cpu: [f64; 4]) -> Result<()> {
    let bounds = if queue.is_cpu() { on_cpu } else { DEVICE_ULPS };
    let xs = arguments(hard);
    for (x, results) in xs.iter().zip(evaluate(queue, &xs)?) {
        for (which, got) in results.into_iter().enumerate() {
            let (name, error) = (NAMES[which], ulps(got, REFERENCES[which](x.to())));
            assert!(
                error <= bounds[which],
                "{name}({x:?}) gave {got:?}, which is {error} ulps off"
            );
        }
    }
    Ok(())
}

fn f32_functions_are_accurate_on_the_whole_range(queue: &Queue) -> Result<()> {
    // The `f32` nearest to a multiple of pi / 2, and the last whose `exp` is finite.
    let nearest = 16367173.0 * 2f32.powi(72);
    check(queue, &[nearest, 2.0 * nearest, 88.72283], F32_ULPS)
}

fn f64_functions_are_accurate_on_the_whole_range(queue: &Queue) -> Result<()> {
    if queue.is_cpu() {
        // The `f64` nearest to a multiple of pi / 2, at which glibc is 8 ulps off.
        let [.., cosine] = evaluate(queue, &[6381956970095103.0 * 2f64.powi(797)])?[0];
        assert!(ulps(cosine, -4.687165924254628e-19) <= F64_ULPS[3]);
    }
    check(queue, &[1e22, 709.782712893384], F64_ULPS)
}

fn halves_round_the_f32_result(queue: &Queue) -> Result<()> {
    let xs: Vec<f16> = (0..=u16::MAX).step_by(7).map(f16::from_bits).collect();
    for (x, results) in xs.iter().zip(evaluate(queue, &xs)?) {
        for (got, reference) in results.into_iter().zip(REFERENCES) {
            assert!(ulps(got, reference(x.to())) <= 0.501, "{x} gave {got}");
        }
    }
    Ok(())
}

#[test]
fn every_simd_level_gives_the_same_bits() {
    fn bits<T: Float>(level: SimdLevel) -> Vec<T::Bits> {
        cpu::set_simd_level(level).unwrap();
        let results = evaluate(&Queue::cpu().unwrap(), &arguments::<T>(&[])[..3000]).unwrap();
        let numbers = results.into_iter().flatten().filter(|y| !y.is_nan());
        numbers.map(T::to_bits).collect()
    }
    in_child(&[], || {
        for level in SimdLevel::supported() {
            assert_eq!(bits::<f32>(level), bits::<f32>(SimdLevel::Baseline));
            assert_eq!(bits::<f64>(level), bits::<f64>(SimdLevel::Baseline));
        }
    });
}

#[kernel]
fn extras(acc: &Acc, x: View<f64>, out: ViewMut<[(f64, f32); 3]>) {
    acc.for_each(out, |i, out| {
        let (wide, narrow) = (x[i], x[i] as f32);
        *out = [
            (wide.erf(), narrow.erf()),
            (wide.rsqrt(), narrow.rsqrt()),
            (wide.fast_rsqrt(), narrow.fast_rsqrt()),
        ];
    });
}

fn erf_and_rsqrt_match_tables(queue: &Queue) -> Result<()> {
    let table = [
        (0.0, 0.0),
        (0.5, 0.5204998778130465),
        (1.0, 0.8427007929497149),
        (-2.0, -0.9953222650189527),
        (3.0, 0.9999779095030014),
        (f64::INFINITY, 1.0),
        (f64::NAN, f64::NAN),
    ];
    let x = queue.upload(&table.map(|(x, _)| x))?;
    let results = output(queue, table.len(), |out| queue.launch(extras(&x, out)))?;
    let bound = if queue.is_cpu() { 1.0 } else { 16.0 };
    for ((x, want), [erf, rsqrt, fast]) in table.into_iter().zip(results) {
        assert!(
            ulps(erf.0, want) <= bound && ulps(erf.1, want) <= bound,
            "erf({x})"
        );
        assert_eq!(ulps(rsqrt.0, 1.0 / x.sqrt()), 0.0);
        assert_eq!(ulps(rsqrt.1, (1.0 / (x as f32).sqrt()).into()), 0.0);
        assert!(
            ulps(fast.0, rsqrt.0) <= 3.0 && ulps(fast.1, rsqrt.0) <= 2.0,
            "fast_rsqrt({x})"
        );
    }
    Ok(())
}

/// Defines `methods` for kernels, and its twin `by_std`, from one list.
macro_rules! both {
    (|$x:ident, $y:ident| $($exact:expr),*; $($rounded:expr),*) => {
        const EXACT: usize = [$(stringify!($exact)),*].len();
        const CALLS: &[&str] = &[$(stringify!($exact),)* $(stringify!($rounded)),*];

        #[device]
        fn methods($x: f32, $y: f32) -> [f32; CALLS.len()] {
            [$($exact,)* $($rounded),*]
        }

        fn by_std($x: f32, $y: f32) -> [f32; CALLS.len()] {
            [$($exact,)* $($rounded),*]
        }
    };
}

both! {
    |x, y| x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract(), x.abs(), x.signum(),
    x.copysign(y), x.mul_add(y, 0.1), x.div_euclid(y), x.rem_euclid(y), x.sqrt(), x.recip(), x.min(y),
    x.max(y), x.clamp(-1.0, 2.0), x.midpoint(y), x.next_up(), x.next_down(), x.to_degrees(), x.to_radians(),
    f32::from_bits(x.to_bits() ^ 1), f32::from_be_bytes(x.to_be_bytes()), f32::from_le_bytes(x.to_ne_bytes()),
    f32::from_ne_bytes(y.to_le_bytes()), f32::from(x.to_be_bytes()[0]), f32::from(x.is_nan()),
    f32::from(x.is_finite()), f32::from(x.is_infinite()), f32::from(x.is_normal()),
    f32::from(x.is_subnormal()), f32::from(x.is_sign_negative()), f32::from(x.is_sign_positive());
    x.powi(-3), x.powf(y), x.exp2(), x.exp_m1(), x.ln_1p(), x.log(3.0), x.log2(), x.log10(), x.cbrt(),
    x.hypot(y), x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y), x.sinh(), x.cosh(), x.tanh(), x.asinh(),
    x.acosh(), x.atanh()
}

#[kernel]
fn all_methods(acc: &Acc, x: View<f32>, y: f32, out: ViewMut<[f32; CALLS.len()]>) {
    acc.for_each(out, |i, out| *out = methods(x[i], y));
}

fn other_methods_match_std(queue: &Queue) -> Result<()> {
    let xs = [
        0.0,
        -0.0,
        0.3,
        -0.5,
        2.5,
        -3.5,
        17.25,
        1e-40,
        f32::INFINITY,
        f32::NAN,
    ];
    let x = queue.upload(&xs)?;
    for y in [1.5, -2.0] {
        let results = output(queue, xs.len(), |out| queue.launch(all_methods(&x, y, out)))?;
        for (x, got) in xs.into_iter().zip(results) {
            for (at, want) in by_std(x, y).into_iter().enumerate() {
                let (call, got, bound) = (CALLS[at], got[at], if at < EXACT { 0.0 } else { 16.0 });
                let error = ulps(got, want.into());
                assert!(error <= bound, "{call} at {x}, {y}: {got}, not {want}");
            }
        }
    }
    Ok(())
}

/// A value and its derivative. It is not `Copy`, so that a call that moved it would not compile.
struct Dual(f32, f32);

#[device]
impl Dual {
    fn exp(&self) -> Self {
        Self(self.0.exp(), self.1 * self.0.exp())
    }

    fn ln(&mut self) {
        *self = Self(self.0.ln(), self.1 / self.0);
    }
}

#[device]
trait Wave {
    fn sin(self, amplitude: f32) -> f32;
}

#[device]
impl Wave for Dual {
    fn sin(self, amplitude: f32) -> f32 {
        amplitude * self.1
    }
}

#[kernel]
fn differentiate(acc: &Acc, out: ViewMut<[f32; 3]>) {
    acc.for_each(out, |_, out| {
        let (zero, mut two) = (Dual(0.0, 3.0), Dual(2.0, 1.0));
        two.ln();
        *out = [zero.exp().1, Dual::exp(&zero).0, two.sin(8.0)];
    });
}

fn a_users_own_exp_is_left_alone(queue: &Queue) -> Result<()> {
    let results = output(queue, 1, |out| queue.launch(differentiate(out)))?;
    assert_eq!(results, [[3.0, 1.0, 4.0]]);
    Ok(())
}

#[test]
fn to_saturates_as_a_cast_does() {
    macro_rules! check {
        ($($int:ty),*) => {$(
            let ends = [<$int>::MIN as f64, <$int>::MAX as f64, <$int>::MAX as f64 + 1.0];
            let near = ends.into_iter().flat_map(|end| [end - 1.0, end.next_down(), end, end.next_up()]);
            for x in near.chain([-0.5, -0.0, 2.9, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]) {
                assert_eq!(x.to::<$int>(), x as $int, "{x}");
                for x in [(x as f32).next_down(), x as f32] {
                    assert_eq!(x.to::<$int>(), x as $int, "{x}");
                }
            }
        )*};
    }
    check!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize);
}
