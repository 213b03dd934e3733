//! The arithmetic of groups in AVX2 registers, for any operator on numbers of 4 or 8 bytes.
//!
//! The shuffles are written out, and the compiler vectorises the operator. Lanes that a step leaves alone
//! are combined with the identity.
//!
//! # Safety
//!
//! Everything here requires [`fits_avx2::<T>()`](crate::vectors::fits_avx2). Such a `T` is its own accumulator.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;
use std::ops::Range;

use alpaka::{Element, Operator, cpu};

use super::host::{Groups, Traffic, pair_up, walk};
use super::{Job, TILE};

type Register = __m256i;

#[target_feature(enable = "avx2,fma,bmi1")]
pub(super) unsafe fn scan_range<T: Element, O: Operator<T::Accumulator>>(
    job: Job<T, O>,
    range: Range<usize>,
    carry: T::Accumulator,
    mut traffic: Traffic,
) {
    traffic.streaming &= job.output.addr().is_multiple_of(16);
    // SAFETY: the caller's promise.
    unsafe { walk::<T, O, Avx2>(job, range, carry, traffic) };
    if traffic.streaming {
        cpu::stream_fence();
    }
}

#[target_feature(enable = "avx2,fma")]
pub(super) unsafe fn tile_total<T: Element, O: Operator<T::Accumulator>>(
    op: O,
    tile: &[T; TILE],
) -> T::Accumulator {
    let lanes = lanes::<T>();
    let mut room = MaybeUninit::<[Register; TILE / 16]>::uninit();
    let (mut source, totals) = (
        tile.as_ptr().cast::<Register>(),
        room.as_mut_ptr().cast::<Register>(),
    );
    let mut registers = TILE / lanes;
    // SAFETY: each round reads the `registers` that the last one wrote, and writes behind what it has read.
    unsafe {
        while registers > 1 {
            registers /= lanes;
            for at in 0..registers {
                *totals.add(at) = register_totals(op, source.add(at * lanes));
            }
            source = totals;
        }
        pair_up(op, std::slice::from_raw_parts_mut(totals.cast(), lanes))
    }
}

/// The totals of as many registers as one has lanes, each in the order of a tree of neighbouring pairs.
#[inline(always)]
unsafe fn register_totals<A: Element, O: Operator<A>>(op: O, start: *const Register) -> Register {
    // SAFETY: the caller gives that many registers.
    unsafe {
        if O::EXACT {
            let mut total = start.read_unaligned();
            for next in 1..lanes::<A>() {
                total = join(op, total, start.add(next).read_unaligned());
            }
            return total;
        }
        macro_rules! pairs {
            ($a:literal, $b:literal) => {
                neighbours(
                    op,
                    start.add($a).read_unaligned(),
                    start.add($b).read_unaligned(),
                )
            };
        }
        let (mut first, mut second) = (pairs!(0, 1), pairs!(2, 3));
        if lanes::<A>() == 8 {
            first = neighbours(op, first, second);
            second = neighbours(op, pairs!(4, 5), pairs!(6, 7));
        }
        let low = _mm256_permute2x128_si256::<0x20>(first, second);
        join(op, low, _mm256_permute2x128_si256::<0x31>(first, second))
    }
}

/// In each half: the combined pairs of `a`, and then those of `b`.
#[inline(always)]
unsafe fn neighbours<A: Element>(op: impl Operator<A>, a: Register, b: Register) -> Register {
    // SAFETY: the module's requirement.
    unsafe {
        if lanes::<A>() == 4 {
            return join(op, _mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
        }
        let (a, b) = (_mm256_castsi256_ps(a), _mm256_castsi256_ps(b));
        let (even, odd) = (
            _mm256_shuffle_ps::<0x88>(a, b),
            _mm256_shuffle_ps::<0xdd>(a, b),
        );
        join(op, _mm256_castps_si256(even), _mm256_castps_si256(odd))
    }
}

struct Avx2;

impl<T: Element, O: Operator<T::Accumulator>> Groups<T, O> for Avx2 {
    /// The value in every lane.
    type Wide = Register;

    #[inline(always)]
    unsafe fn widen(value: T::Accumulator) -> Register {
        // SAFETY: the module's requirement.
        unsafe { splat(value) }
    }

    #[inline(always)]
    unsafe fn join(op: O, left: Register, right: Register) -> Register {
        // SAFETY: the module's requirement.
        unsafe { join(op, left, right) }
    }

    #[inline(always)]
    unsafe fn scan(
        job: Job<T, O>,
        at: usize,
        position: usize,
        prefix: Register,
        streaming: bool,
    ) -> Register {
        let op = job.op;
        // SAFETY: a group is one register of 8 lanes or two of 4.
        unsafe {
            let input = job.input.add(at).cast::<Register>();
            let low = scan_register(op, input.read_unaligned());
            let (total, first) = (last_lane::<T>(low), join(op, prefix, low));
            if lanes::<T>() == 8 {
                store(job, at, position, [prefix, first], streaming);
                return total;
            }
            let high = join(op, total, scan_register(op, input.add(1).read_unaligned()));
            store(job, at, position, [prefix, first], streaming);
            store(
                job,
                at + 4,
                position + 4,
                [first, join(op, prefix, high)],
                streaming,
            );
            last_lane::<T>(high)
        }
    }
}

/// Writes the outputs at `at`, given their inclusive values and those before them.
#[inline(always)]
unsafe fn store<T: Element, O: Operator<T::Accumulator>>(
    job: Job<T, O>,
    at: usize,
    position: usize,
    [before, mut values]: [Register; 2],
    streaming: bool,
) {
    // SAFETY: the register lies inside the output, which is aligned to 16 bytes if it is streamed.
    unsafe {
        if job.exclusive {
            let between = _mm256_permute2x128_si256::<0x21>(before, values);
            values = if lanes::<T>() == 8 {
                _mm256_alignr_epi8::<12>(values, between)
            } else {
                _mm256_alignr_epi8::<8>(values, between)
            };
        }
        let counted = position + usize::from(!job.exclusive);
        for lane in 0..lanes::<T>() {
            let value = (&raw mut values).cast::<T::Accumulator>().add(lane);
            *value = job.op.finish(*value, counted + lane);
        }
        let target = job.output.add(at).cast::<__m128i>();
        if streaming {
            _mm_stream_si128(target, _mm256_castsi256_si128(values));
            _mm_stream_si128(target.add(1), _mm256_extracti128_si256::<1>(values));
        } else {
            _mm256_storeu_si256(target.cast(), values);
        }
    }
}

/// Step 1 of the order, as far as one register reaches.
#[inline(always)]
unsafe fn scan_register<A: Element>(op: impl Operator<A>, mut x: Register) -> Register {
    // SAFETY: the module's requirement.
    unsafe {
        let identity = splat(op.identity());
        // Combines the lanes of `$from` that `$mask` picks into those of `x`.
        macro_rules! raise {
            ($mask:literal, $from:expr) => {
                x = join(op, _mm256_blend_epi32::<$mask>(identity, $from), x)
            };
        }
        if lanes::<A>() == 8 {
            raise!(0xaa, _mm256_slli_epi64::<32>(x));
            raise!(0xcc, _mm256_shuffle_epi32::<0x55>(x));
        } else {
            raise!(0xcc, _mm256_shuffle_epi32::<0x44>(x));
        }
        let ends = ends_of_halves::<A>(x);
        raise!(0xf0, _mm256_permute2x128_si256::<0x00>(ends, ends));
        x
    }
}

/// In each half, that half's last lane throughout.
#[inline(always)]
unsafe fn ends_of_halves<A>(x: Register) -> Register {
    // SAFETY: the module's requirement.
    unsafe {
        opaque(if lanes::<A>() == 8 {
            _mm256_shuffle_epi32::<0xff>(x)
        } else {
            _mm256_shuffle_epi32::<0xee>(x)
        })
    }
}

#[inline(always)]
unsafe fn last_lane<A>(x: Register) -> Register {
    // SAFETY: the module's requirement.
    unsafe {
        let ends = ends_of_halves::<A>(x);
        _mm256_permute2x128_si256::<0x11>(ends, ends)
    }
}

const fn lanes<A>() -> usize {
    if size_of::<A>() == 4 { 8 } else { 4 }
}

#[inline(always)]
unsafe fn splat<A: Element>(value: A) -> Register {
    // SAFETY: that many values fill a register.
    unsafe { [value; 8].as_ptr().cast::<Register>().read_unaligned() }
}

/// The operator, lane by lane.
#[inline(always)]
unsafe fn join<A: Element>(op: impl Operator<A>, left: Register, right: Register) -> Register {
    // SAFETY: a register is that many numbers.
    unsafe {
        let (left, mut right) = (opaque(left), opaque(right));
        for lane in 0..lanes::<A>() {
            let value = (&raw mut right).cast::<A>().add(lane);
            *value = op.combine(*(&raw const left).cast::<A>().add(lane), *value);
        }
        opaque(right)
    }
}

/// Hides where a register's lanes came from, or the compiler would take the shuffles apart into scalars.
#[target_feature(enable = "avx2")]
#[inline]
fn opaque(mut x: Register) -> Register {
    // SAFETY: it is no instruction at all.
    unsafe {
        std::arch::asm!("/* {0} */", inout(ymm_reg) x, options(pure, nomem, nostack, preserves_flags));
    }
    x
}
