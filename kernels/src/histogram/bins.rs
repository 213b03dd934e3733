//! From a value to its bin, where the bins are equally wide.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use alpaka::{Element, Error, Function, Int, Result, Scalar, device};

/// The bin of a value that has none.
const OUTSIDE: u32 = u32::MAX;

type Range<T> = (Bound<T>, Bound<T>);

#[cold]
fn bad_range<T: Scalar>((low, high): Range<T>, fault: &str) -> Error {
    let low = match low {
        Included(low) | Excluded(low) => low.to_string(),
        Unbounded => String::new(),
    };
    let high = match high {
        Included(high) => format!("={high}"),
        Excluded(high) => high.to_string(),
        Unbounded => String::new(),
    };
    Error::invalid_input(format!("a histogram's range, {low}..{high}, is {fault}"))
}

/// Bins of floats whose accumulator is `A`.
#[derive(Clone, Copy, Element)]
pub(super) struct FloatBins<A> {
    origin: A,
    scale: A,
    /// The least and the greatest value that count.
    inside: (A, A),
    last: u32,
}

impl<A: Scalar> FloatBins<A> {
    pub(super) fn new<T: Scalar<Accumulator = A>>(range: Range<T>, bins: u32) -> Result<Self> {
        let (Included(low) | Excluded(low), Included(high) | Excluded(high)) = range else {
            return Err(bad_range(range, "not finite"));
        };
        let (low, high) = (low.widen(), high.widen());
        let width: f64 = (high - low).to();
        if !width.is_finite() {
            return Err(bad_range(range, "not finite, or its width is not"));
        }
        if width <= 0.0 {
            return Err(bad_range(range, "empty or reversed"));
        }
        // Rounded up, so that a value exactly on an edge is in the bin above it.
        let mut scale = A::of(f64::from(bins) / width);
        if scale.to::<f64>().mul_add(width, -f64::from(bins)) < 0.0 {
            scale = next_up(scale);
        }
        if scale == A::HIGHEST {
            return Err(bad_range(range, &format!("too narrow for {bins} bins")));
        }
        let least = if let Excluded(_) = range.0 {
            next_up(low)
        } else {
            low
        };
        let greatest = if let Excluded(_) = range.1 {
            A::ZERO - next_up(A::ZERO - high)
        } else {
            high
        };
        Ok(Self {
            origin: low,
            scale,
            inside: (least, greatest),
            last: bins - 1,
        })
    }
}

fn next_up<A: Scalar>(value: A) -> A {
    if size_of::<A>() == 4 {
        value.to::<f32>().next_up().to()
    } else {
        value.to::<f64>().next_up().to()
    }
}

#[device]
impl<T: Scalar<Accumulator = A>, A: Scalar> Function<T> for FloatBins<A> {
    type Output = u32;

    fn call(self, value: T) -> u32 {
        let value = value.widen();
        let inside = (self.inside.0 <= value) & (value <= self.inside.1);
        let scaled = (value - self.origin) * self.scale;
        // SAFETY: inside the range it is at most the number of bins, give or take rounding.
        let bin = unsafe { truncated(if inside { scaled } else { A::ZERO }) };
        if inside { bin.min(self.last) } else { OUTSIDE }
    }
}

/// `value as u32`, whose saturation would keep a loop from being vectorised.
///
/// # Safety
///
/// `value` is an `f32` or an `f64` from 0 up to, but not including, 2³¹.
#[device(unsafe)]
unsafe fn truncated<A: Scalar>(value: A) -> u32 {
    if on_host!() {
        // SAFETY: the caller's promise.
        unsafe {
            if size_of::<A>() == 4 {
                value.to::<f32>().to_int_unchecked::<i32>() as u32
            } else {
                value.to::<f64>().to_int_unchecked::<i32>() as u32
            }
        }
    } else {
        value.to()
    }
}

/// The integers from `low` to `low + span`, as bits.
#[derive(Clone, Copy, Element)]
struct Interval<B> {
    low: B,
    span: B,
}

/// Bins of integers, whose bits are `B`, with a width that is a power of two.
#[derive(Clone, Copy, Element)]
pub(super) struct ShiftedBins<B> {
    low: B,
    shift: u32,
}

/// Bins of integers, whose bits are `B`.
#[derive(Clone, Copy, Element)]
pub(super) struct IntegerBins<B> {
    interval: Interval<B>,
    bins: u32,
    /// The bins per integer: the whole part, and two words of fraction, rounded up. With twice the bits of
    /// an offset, the rounding never reaches the next bin.
    whole: u32,
    fraction: (u64, u64),
}

impl<B: Int> IntegerBins<B> {
    pub(super) fn new<T: Scalar<Bits = B>>(range: Range<T>, bins: u32) -> Result<Self> {
        let exact = |value: T| match T::IS_SIGNED {
            true => i128::from(value.to::<i64>()),
            false => i128::from(value.to::<u64>()),
        };
        let end = |bound, inward: i128, extreme| match bound {
            Included(value) => exact(value),
            Excluded(value) => exact(value) + inward,
            Unbounded => exact(extreme),
        };
        let (low, high) = (end(range.0, 1, T::LOWEST), end(range.1, -1, T::HIGHEST));
        if high < low {
            return Err(bad_range(range, "empty or reversed"));
        }
        let width = (high - low) as u128 + 1;
        let rest = (u128::from(bins) % width) << 64;
        let (upper, lower) = (
            (rest / width) as u64,
            ((rest % width) << 64).div_ceil(width) as u64,
        );
        Ok(Self {
            interval: Interval {
                low: B::of(low as u64),
                span: B::of((high - low) as u64),
            },
            bins,
            whole: (u128::from(bins) / width) as u32,
            fraction: if B::BITS > 32 {
                (upper, lower)
            } else {
                (upper + u64::from(lower > 0), 0)
            },
        })
    }

    /// The same bins, if a shift finds them.
    pub(super) fn by_shifting(&self) -> Option<ShiftedBins<B>> {
        let width = u128::from(self.interval.span.to::<u64>()) + 1;
        let shift = width.ilog2().checked_sub(self.bins.ilog2())?;
        let low = self.interval.low;
        (u128::from(self.bins) << shift == width && shift < B::BITS)
            .then_some(ShiftedBins { low, shift })
    }
}

#[device]
impl<T: Scalar<Bits = B>, B: Int> Function<T> for ShiftedBins<B> {
    type Output = B;

    fn call(self, value: T) -> B {
        value.to_bits().wrapping_sub(self.low) >> self.shift as usize
    }
}

#[device]
impl<T: Scalar<Bits = B>, B: Int> Function<T> for IntegerBins<B> {
    type Output = u32;

    fn call(self, value: T) -> u32 {
        let offset = value.to_bits().wrapping_sub(self.interval.low);
        let (wide, (upper, lower)) = (offset.to::<u64>(), self.fraction);
        let part = if B::BITS > 32 {
            let (_, carries) = wide
                .wrapping_mul(upper)
                .overflowing_add(upper_product(wide, lower));
            upper_product(wide, upper) + carries as u64
        } else {
            (wide * (upper >> 32) + ((wide * (upper & 0xffff_ffff)) >> 32)) >> 32
        };
        let bin = (wide as u32)
            .wrapping_mul(self.whole)
            .wrapping_add(part as u32);
        if offset <= self.interval.span {
            bin
        } else {
            OUTSIDE
        }
    }
}

/// The upper 64 bits of `a * b`.
#[device(unsafe)]
fn upper_product(a: u64, b: u64) -> u64 {
    if on_host!() {
        ((u128::from(a) * u128::from(b)) >> 64) as u64
    } else {
        intrinsic!(mul_high::<u64>(a, b))
    }
}
