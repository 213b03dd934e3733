//! Counter-based random numbers.

use crate::{Element, Float, Number, Scalar, device};

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// The Philox4x32-10 generator of Salmon, Moraes, Dror and Shaw, for kernels and for the host.
///
/// Its output is a function of a seed, a stream and a position, and it costs nothing to make. Give each
/// element the stream of its index, and the numbers do not depend on the device or the thread count.
///
/// ```
/// use alpaka::prelude::*;
///
/// #[kernel]
/// fn noise(acc: &Acc, seed: u64, out: ViewMut<f32>) {
///     acc.for_each(out, |i, out| *out = Philox::new(seed, i as u64).uniform());
/// }
///
/// let mut out = [0.0; 100];
/// Queue::cpu()?.launch(noise(7, &mut out))?;
/// assert_eq!(out[42], Philox::new(7, 42).uniform());
/// # Ok::<(), alpaka::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Element, PartialEq, Eq)]
pub struct Philox {
    key: [u32; 2],
    stream: u64,
    position: u64,
}

#[device]
impl Philox {
    /// The start of one of a seed's streams, each of which has 2^64 blocks of 128 bits.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self {
            key: [seed as u32, (seed >> 32) as u32],
            stream,
            position: 0,
        }
    }

    /// This generator, `blocks` blocks further on. Each draw starts a new block.
    #[must_use]
    pub fn skip(self, blocks: u64) -> Self {
        Self {
            key: self.key,
            stream: self.stream,
            position: self.position.wrapping_add(blocks),
        }
    }

    /// The next block. The key is the seed, and the counter the position and then the stream, low words first.
    pub fn bits(&mut self) -> [u32; 4] {
        let (position, stream, key) = (self.position, self.stream, self.key);
        *self = self.skip(1);
        let counter = [
            position as u32,
            (position >> 32) as u32,
            stream as u32,
            (stream >> 32) as u32,
        ];
        crate::raw::unrolled(10, counter, |[a, b, c, d], round| {
            let (first, second) = (a as u64 * MULTIPLIERS[0], c as u64 * MULTIPLIERS[1]);
            let low = key[0].wrapping_add(KEY_STEPS[0].wrapping_mul(round as u32));
            let high = key[1].wrapping_add(KEY_STEPS[1].wrapping_mul(round as u32));
            [
                (second >> 32) as u32 ^ b ^ low,
                second as u32,
                (first >> 32) as u32 ^ d ^ high,
                first as u32,
            ]
        })
    }

    /// A number from 0 up to, but never, 1.
    pub fn uniform<T: Float>(&mut self) -> T {
        self.uniforms::<T, 1>()[0]
    }

    /// `N` numbers as [`uniform`](Self::uniform) gives them: two `f64` from each block, or four of another type.
    pub fn uniforms<T: Float, const N: usize>(&mut self) -> [T; N] {
        let start = *self;
        *self = start.skip(N.div_ceil(per_block::<T>()) as u64);
        array(|index| start.uniform_at(index))
    }

    /// A number from the normal distribution with mean 0 and variance 1.
    pub fn normal<T: Float>(&mut self) -> T {
        self.normals::<T, 1>()[0]
    }

    /// `N` numbers as [`normal`](Self::normal) gives them, a pair from each pair of uniform numbers by the
    /// Box-Muller transform. They reach 5.8 in `f32` and 8.6 in `f64`.
    pub fn normals<T: Float, const N: usize>(&mut self) -> [T; N] {
        let start = *self;
        *self = start.skip(N.div_ceil(per_block::<T>()) as u64);
        array(|index| T::narrow(start.normal_at(index)))
    }

    /// The uniform number `index` places on. The compiler merges the calls that share a block.
    fn uniform_at<T: Float>(self, index: usize) -> T {
        let bits = self.skip((index / per_block::<T>()) as u64).bits();
        let spacing = T::epsilon().widen() / T::Wide::of(2);
        // As many bits as `T` holds, so that nothing rounds up to 1.
        let digits = (T::Wide::ONE / spacing).to::<u64>().trailing_zeros();
        let count = if per_block::<T>() == 2 {
            let word = (bits[index % 2 * 2 + 1] as u64) << 32 | bits[index % 2 * 2] as u64;
            // In two parts, since AVX2 converts only 32-bit integers.
            let (high, low) = ((word >> 37) as i32, (word >> 11) as i32 & 0x3ff_ffff);
            T::Wide::of(high) * T::Wide::of(1 << 26) + T::Wide::of(low)
        } else {
            T::Wide::of(bits[index % 4].wrapping_shr(32u32.wrapping_sub(digits)) as i32)
        };
        T::narrow(count * spacing)
    }

    fn normal_at<T: Float>(self, index: usize) -> T {
        let first = index / 2 * 2;
        let radius = (T::of(-2) * (T::ONE - self.uniform_at(first)).ln()).sqrt();
        let angle = T::TAU() * self.uniform_at(first + 1);
        radius
            * if index == first {
                angle.cos()
            } else {
                angle.sin()
            }
    }
}

#[device]
fn per_block<T: Float>() -> usize {
    if size_of::<T>() == 8 { 2 } else { 4 }
}

/// `array::from_fn`, which on `Cpu` is not always inlined.
#[device(unsafe)]
fn array<T: Scalar, const N: usize>(item: impl Fn(usize) -> T) -> [T; N] {
    if on_host!() {
        let mut items = [T::ZERO; N];
        for (index, slot) in items.iter_mut().enumerate() {
            *slot = item(index);
        }
        items
    } else {
        std::array::from_fn(item)
    }
}
