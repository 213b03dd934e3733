//! The arithmetic of steps in AVX2 registers, for any operator on numbers of 4 or 8 bytes.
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

use super::host::{Steps, Traffic, pair_up, subtree, walk};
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

impl<T: Element, O: Operator<T::Accumulator>> Steps<T, O> for Avx2 {
    /// The value in every lane.
    type Wide = Register;
    type Begun = Groups;

    #[inline(always)]
    unsafe fn begin(job: Job<T, O>, at: usize) -> Groups {
        // SAFETY: a step is at least four registers, and any bits are a register.
        unsafe {
            if lanes::<T>() == 8 {
                narrow_groups(job.op, job.input.add(at).cast())
            } else {
                std::mem::zeroed()
            }
        }
    }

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
    unsafe fn scan_step(
        job: Job<T, O>,
        at: usize,
        position: usize,
        begun: Groups,
        prefix: Register,
        streaming: bool,
    ) -> Register {
        // SAFETY: a step is four registers of 8 lanes, or eight of 4.
        unsafe {
            if lanes::<T>() == 8 {
                let (outputs, total) = narrow_step(job.op, begun, prefix, job.exclusive);
                store(job, at, position, outputs, streaming);
                total
            } else {
                let (outputs, total) =
                    wide_step(job.op, job.input.add(at).cast(), prefix, job.exclusive);
                store(job, at, position, outputs, streaming);
                total
            }
        }
    }
}

/// A step of 4-byte numbers after step 1 of the order. Each half of a register is a group.
pub(super) struct Groups {
    values: [Register; 4],
    /// In both halves, the totals of groups 0, 2, 4 and 6.
    even: Register,
    /// In both halves, each of those combined with the next group's.
    pairs: Register,
}

#[inline(always)]
unsafe fn narrow_groups<A: Element>(op: impl Operator<A>, input: *const [Register; 4]) -> Groups {
    // SAFETY: the caller gives four registers.
    unsafe {
        let (identity, mut x) = (splat(op.identity()), input.read_unaligned());
        for x in &mut x {
            *x = join(op, odd_from_even(identity, *x), *x);
        }
        for x in &mut x {
            *x = join(op, upper_from_second(identity, *x), *x);
        }
        let totals = opaque(_mm256_unpackhi_epi64(
            _mm256_unpackhi_epi32(x[0], x[1]),
            _mm256_unpackhi_epi32(x[2], x[3]),
        ));
        // Given one source, the compiler picks a permutation that takes twice as long.
        let again = opaque(totals);
        let even = opaque(_mm256_permute2x128_si256::<0x20>(totals, again));
        let pairs = join(op, even, _mm256_permute2x128_si256::<0x31>(totals, again));
        Groups {
            values: x,
            even,
            pairs,
        }
    }
}

/// The outputs and the total of a step of 4-byte numbers. The tree of its eight groups fits one register.
#[inline(always)]
unsafe fn narrow_step<A: Element>(
    op: impl Operator<A>,
    Groups {
        values: mut x,
        even,
        pairs,
    }: Groups,
    prefix: Register,
    exclusive: bool,
) -> ([Register; 4], Register) {
    // SAFETY: the module's requirement.
    unsafe {
        let identity = splat(op.identity());
        let quads = join(op, odd_from_even(identity, pairs), pairs);
        let total = join(
            op,
            _mm256_shuffle_epi32::<0x55>(quads),
            _mm256_shuffle_epi32::<0xff>(quads),
        );

        let prefixes = join(
            op,
            join(op, prefix, upper_from_second(identity, quads)),
            odd_from_even(identity, pairs),
        );
        let prefixes = join(op, prefixes, _mm256_blend_epi32::<0xf0>(identity, even));
        let prefixes = [
            _mm256_shuffle_epi32::<0x00>(prefixes),
            _mm256_shuffle_epi32::<0x55>(prefixes),
            _mm256_shuffle_epi32::<0xaa>(prefixes),
            _mm256_shuffle_epi32::<0xff>(prefixes),
        ];
        for (x, prefix) in x.iter_mut().zip(prefixes) {
            *x = join(op, prefix, *x);
        }
        if exclusive {
            for (x, prefix) in x.iter_mut().zip(prefixes) {
                *x = _mm256_alignr_epi8::<12>(*x, prefix);
            }
        }
        (x, total)
    }
}

/// `[identity, a, identity, c]` for each group `[a, b, c, d]`.
#[inline(always)]
unsafe fn odd_from_even(identity: Register, x: Register) -> Register {
    // SAFETY: the module's requirement.
    unsafe { _mm256_blend_epi32::<0xaa>(identity, _mm256_slli_epi64::<32>(x)) }
}

/// `[identity, identity, b, b]` for each group `[a, b, c, d]`.
#[inline(always)]
unsafe fn upper_from_second(identity: Register, x: Register) -> Register {
    // SAFETY: the module's requirement.
    unsafe { _mm256_blend_epi32::<0xcc>(identity, _mm256_shuffle_epi32::<0x55>(x)) }
}

/// The outputs and the total of a step of 8-byte numbers. Each register is a group.
#[inline(always)]
unsafe fn wide_step<A: Element>(
    op: impl Operator<A>,
    input: *const Register,
    prefix: Register,
    exclusive: bool,
) -> ([Register; 8], Register) {
    // SAFETY: the caller gives eight registers.
    unsafe {
        let identity = splat(op.identity());
        let (mut x, mut totals) = (
            input.cast::<[Register; 8]>().read_unaligned(),
            [identity; 8],
        );
        for (x, total) in x.iter_mut().zip(&mut totals) {
            *x = join(op, _mm256_unpacklo_epi64(identity, *x), *x);
            let pairs = opaque(_mm256_unpackhi_epi64(*x, *x));
            *x = join(op, _mm256_permute2x128_si256::<0x20>(identity, pairs), *x);
            *total = _mm256_permute4x64_epi64::<0xff>(*x);
        }
        let (prefixes, total) = subtree(
            prefix,
            totals,
            #[inline(always)]
            |left, right| join(op, left, right),
        );
        for (x, prefix) in x.iter_mut().zip(prefixes) {
            *x = join(op, prefix, *x);
            if exclusive {
                *x = _mm256_alignr_epi8::<8>(*x, _mm256_permute2x128_si256::<0x21>(prefix, *x));
            }
        }
        (x, total)
    }
}

/// Finishes a step's outputs, and writes them at `at`.
#[inline(always)]
unsafe fn store<T: Element, O: Operator<T::Accumulator>, const N: usize>(
    job: Job<T, O>,
    at: usize,
    position: usize,
    mut outputs: [Register; N],
    streaming: bool,
) {
    let counted = position + usize::from(!job.exclusive);
    // SAFETY: the step lies inside the output, which is aligned to 16 bytes if it is streamed.
    unsafe {
        for (index, output) in outputs.iter_mut().enumerate() {
            for lane in 0..lanes::<T>() {
                let value = std::ptr::from_mut(output)
                    .cast::<T::Accumulator>()
                    .add(lane);
                *value = job.op.finish(*value, counted + index * lanes::<T>() + lane);
            }
        }
        let target = job.output.add(at).cast::<Register>();
        if streaming {
            for (index, output) in outputs.into_iter().enumerate() {
                stream(target.add(index), output);
            }
        } else {
            for (index, output) in outputs.into_iter().enumerate() {
                target.add(index).write_unaligned(output);
            }
        }
    }
}

/// A streaming store to 16-byte alignment. The intrinsic has the SSE encoding, which stalls AVX code on some
/// processors.
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn stream(target: *mut Register, x: Register) {
    // SAFETY: the caller gives room for a register, and fences.
    unsafe {
        std::arch::asm!(
            "vmovntdq [{target}], {low}",
            "vmovntdq [{target} + 16], {high}",
            target = in(reg) target,
            low = in(xmm_reg) _mm256_castsi256_si128(x),
            high = in(xmm_reg) _mm256_extracti128_si256::<1>(x),
            options(nostack, preserves_flags),
        );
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
