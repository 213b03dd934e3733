//! Choosing the SIMD level at run time.
//!
//! The dispatch is written out, not taken from a crate, because it must pass a task's environment
//! as a reference parameter (or LLVM reloads it after every store), include F16C, and obey a level
//! that is lowered while the program runs.

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::{Error, ErrorKind, Result, settings};

/// An instruction set that kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// What the build's target guarantees: SSE2 on x86-64, NEON on 64-bit Arm.
    Baseline = 1,
    /// AVX2 with FMA, F16C and BMI: x86-64-v3.
    Avx2 = 2,
    /// AVX-512 F, BW, CD, DQ and VL: x86-64-v4.
    Avx512 = 3,
}

impl SimdLevel {
    const ALL: [Self; 3] = [Self::Baseline, Self::Avx2, Self::Avx512];

    /// The levels that this processor can run, lowest first.
    pub fn supported() -> impl DoubleEndedIterator<Item = Self> {
        let best = Self::best();
        Self::ALL.into_iter().filter(move |level| *level <= best)
    }

    /// The width of a vector register.
    pub const fn bytes(self) -> usize {
        8 << self as usize
    }

    fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        if x86::has_avx2() {
            return if x86::has_avx512() {
                Self::Avx512
            } else {
                Self::Avx2
            };
        }
        Self::Baseline
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        })
    }
}

/// A [`SimdLevel`] that the processor supports, or 0 before the first use.
static LEVEL: AtomicU8 = AtomicU8::new(0);

/// The level that kernels run at: the processor's best, unless a setting lowers it.
#[inline]
pub fn simd_level() -> SimdLevel {
    match LEVEL.load(Relaxed) {
        1 => SimdLevel::Baseline,
        2 => SimdLevel::Avx2,
        3 => SimdLevel::Avx512,
        _ => choose(),
    }
}

/// The width of a vector register at [`simd_level`].
#[inline]
pub fn simd_bytes() -> usize {
    simd_level().bytes()
}

/// Makes later launches of this process run at `level`, whatever `ALPAKA_SIMD` says.
///
/// Fails if the processor lacks that level.
pub fn set_simd_level(level: SimdLevel) -> Result<()> {
    LEVEL.store(check("the SIMD level", level)? as u8, Relaxed);
    Ok(())
}

#[cold]
fn choose() -> SimdLevel {
    let level = requested().ok().flatten().unwrap_or_else(SimdLevel::best);
    if LEVEL
        .compare_exchange(0, level as u8, Relaxed, Relaxed)
        .is_ok()
    {
        tracing::info!(
            "kernels run at SIMD level {level}; the processor's best is {}",
            SimdLevel::best()
        );
    }
    simd_level()
}

pub(super) fn requested() -> Result<Option<SimdLevel>> {
    let choices = [
        ("auto", SimdLevel::best()),
        ("baseline", SimdLevel::Baseline),
        ("avx2", SimdLevel::Avx2),
        ("avx512", SimdLevel::Avx512),
    ];
    let level = settings::choice("ALPAKA_SIMD", &choices)?;
    level.map(|level| check("ALPAKA_SIMD", level)).transpose()
}

fn check(setting: &str, level: SimdLevel) -> Result<SimdLevel> {
    if level <= SimdLevel::best() {
        return Ok(level);
    }
    let good: Vec<String> = SimdLevel::supported()
        .map(|level| level.to_string())
        .collect();
    let message = format!(
        "{setting} is {level}, but this processor has only {}",
        good.join(", ")
    );
    Err(Error::new(ErrorKind::Setting, message))
}

/// Runs `f` compiled for [`simd_level`].
///
/// The level reaches only code that is inlined, so mark the closure, and every function that it
/// calls in a loop, `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(f: impl FnOnce() -> R) -> R {
    vectorized_with(
        f,
        #[inline(always)]
        |f| f(),
    )
}

/// Runs `f(argument)` compiled for [`simd_level`]. A reference keeps its no-alias promise when it is
/// the argument, and loses it inside a closure.
#[inline(always)]
pub(super) fn vectorized_with<A, R>(argument: A, f: impl FnOnce(A) -> R) -> R {
    match simd_level() {
        // SAFETY: the level is never above what `best` detected.
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx512 => unsafe { x86::avx512(argument, f) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx2 => unsafe { x86::avx2(argument, f) },
        _ => baseline(argument, f),
    }
}

#[inline(never)]
fn baseline<A, R>(argument: A, f: impl FnOnce(A) -> R) -> R {
    f(argument)
}

/// The slices that [`vectorized_apart`] takes.
pub(crate) const APART: usize = 8;
type Bytes = [MaybeUninit<u8>];

/// Defines an entry point that has each slice as a parameter of its own.
macro_rules! apart {
    ($(#[$attribute:meta])* $name:ident) => {
        apart!($(#[$attribute])* $name, a b c d e g h i);
    };
    ($(#[$attribute:meta])* $name:ident, $($slice:ident)*) => {
        $(#[$attribute])*
        #[inline(never)]
        #[allow(clippy::too_many_arguments)]
        pub(super) fn $name<A>(argument: A, f: impl FnOnce(A, [*mut Bytes; APART]), $($slice: &mut Bytes),*) {
            f(argument, [$($slice),*]);
        }
    };
}
apart!(baseline_apart);

/// As [`vectorized_with`], and the compiler knows that what `f` reaches through one of `slices` it reaches
/// in no other way.
#[inline(always)]
pub(crate) fn vectorized_apart<A>(
    argument: A,
    [a, b, c, d, e, g, h, i]: [&mut Bytes; APART],
    f: impl FnOnce(A, [*mut Bytes; APART]),
) {
    match simd_level() {
        // SAFETY: the level is never above what `best` detected.
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx512 => unsafe { x86::avx512_apart(argument, f, a, b, c, d, e, g, h, i) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        SimdLevel::Avx2 => unsafe { x86::avx2_apart(argument, f, a, b, c, d, e, g, h, i) },
        _ => baseline_apart(argument, f, a, b, c, d, e, g, h, i),
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{APART, Bytes};

    /// Defines a level's test and its entry point from one list, so that they cannot disagree.
    macro_rules! level {
        ($detect:ident, $run:ident, $apart:ident: $($feature:tt)*) => {
            pub fn $detect() -> bool {
                $(is_x86_feature_detected!($feature))&&*
            }

            $(#[target_feature(enable = $feature)])*
            #[inline]
            pub fn $run<A, R>(argument: A, f: impl FnOnce(A) -> R) -> R {
                f(argument)
            }

            apart!($(#[target_feature(enable = $feature)])* $apart);
        };
    }

    level!(has_avx2, avx2, avx2_apart: "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt" "movbe");
    level!(has_avx512, avx512, avx512_apart: "avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt" "movbe"
        "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
}
