//! Where the least or the greatest element is.

use std::sync::{Mutex, PoisonError};

use alpaka::ops::{MaxLoc, MinLoc};
use alpaka::prelude::*;
use alpaka::{Result, cpu};

use super::whole::fetched;

/// The host finds the best run of this many bytes, then the best line in it, and then the element.
const RUN_BYTES: usize = 2048;
const LINE_BYTES: usize = 64;

macro_rules! extremes {
    ($($(#[$example:meta])* $name:ident, $into:ident: $word:literal, $op:ident, $greatest:literal;)*) => {$(
        #[doc = concat!("The ", $word, " element and its index, for which the host waits; `None` if there is none.")]
        ///
        /// Of equal elements the first wins, and so does the first NaN. −0 is less than +0.
        $(#[$example])*
        #[inline]
        pub fn $name<'a, T: Scalar>(
            queue: &Queue,
            input: impl Into<Span<'a, T>>,
        ) -> Result<Option<Loc<T>>> {
            let found = fetched(queue, |out| $into(queue, input, out))?;
            Ok(Some(found).filter(|found| found.index != usize::MAX))
        }

        #[doc = concat!("As [`", stringify!($name), "`], but leaves the result in `out`, such as a [`DeviceScalar`], with no wait.")]
        ///
        /// If there is no element, the index is `usize::MAX`.
        #[inline]
        pub fn $into<'a, 'b, T: Scalar>(
            queue: &Queue,
            input: impl Into<Span<'a, T>>,
            out: impl Into<SpanMut<'b, Loc<T>>>,
        ) -> Result<()> {
            queue.launch(locate::<T, $op, $greatest>(input.into(), $op, out.into()))
        }
    )*};
}

extremes! {
    ///
    /// ```
    /// use alpaka_kernels::prelude::*;
    ///
    /// let least = arg_min(&Queue::cpu()?, &[4, -2, 7, -2])?;
    /// assert_eq!(least, Some(Loc { value: -2, index: 1 }));
    /// # Ok::<(), alpaka::Error>(())
    /// ```
    arg_min, arg_min_into: "least", MinLoc, false;
    arg_max, arg_max_into: "greatest", MaxLoc, true;
}

#[kernel(unsafe)]
fn locate<T: Scalar, O: Operator<Loc<T>>, const GREATEST: bool>(
    acc: &Acc,
    input: View<T>,
    op: O,
    out: ViewMut<Loc<T>>,
) {
    if on_host!() {
        let _ = acc;
        let places = out.len();
        assert!(
            places == 1,
            "a search has 1 result, but its output has {places} elements"
        );
        // SAFETY: a view of one dimension is a slice, and the output has one element.
        unsafe {
            let values = std::slice::from_raw_parts(input.as_ptr(), input.len());
            *out.as_mut_ptr() = search::<T, O, GREATEST>(values, op);
        }
    } else {
        acc.reduce(input, op, out, |index, value| Loc {
            value: *value,
            index,
        });
    }
}

/// An integer that is least for the value that wins, so that the compiler vectorises the search.
#[inline(always)]
fn rank<T: Scalar, const GREATEST: bool>(value: T) -> T::Bits {
    let (bits, none) = (value.to_bits(), T::Bits::ZERO);
    let sign = !(!none >> 1);
    let rising = match (T::IS_FLOAT, T::IS_SIGNED) {
        (true, _) => bits ^ (none.wrapping_sub(bits >> (T::Bits::BITS as usize - 1)) | sign),
        (false, true) => bits ^ sign,
        (false, false) => bits,
    };
    if T::IS_FLOAT && bits & !sign > T::HIGHEST.to_bits() {
        none
    } else if GREATEST {
        !rising
    } else {
        rising
    }
}

/// The index of the first `len` values of `values` that hold one of rank `best`.
#[inline(always)]
fn first_with<T: Scalar, const GREATEST: bool>(values: &[T], len: usize, best: T::Bits) -> usize {
    for (index, part) in values.chunks_exact(len).enumerate() {
        let mut found = false;
        for value in part {
            found |= rank::<T, GREATEST>(*value) == best;
        }
        if found {
            return index * len;
        }
    }
    values.len() / len * len
}

#[inline(always)]
fn search<T: Scalar, O: Operator<Loc<T>>, const GREATEST: bool>(values: &[T], op: O) -> Loc<T> {
    let run_len = RUN_BYTES / size_of::<T>();
    let winner = Mutex::new(op.identity());
    cpu::for_each_range(
        values.len(),
        run_len,
        #[inline(always)]
        |range| {
            let (mut best, mut index) = (T::Bits::HIGHEST, range.start);
            for (number, run) in values[range.clone()]
                .chunks(RUN_BYTES / size_of::<T>())
                .enumerate()
            {
                let mut least = T::Bits::HIGHEST;
                for value in run {
                    least = least.min(rank::<T, GREATEST>(*value));
                }
                if least < best {
                    (best, index) = (least, range.start + number * run_len);
                }
            }
            let line_len = LINE_BYTES / size_of::<T>();
            index += first_with::<T, GREATEST>(&values[index..range.end], line_len, best);
            index += first_with::<T, GREATEST>(&values[index..range.end], 1, best);
            let (value, mut winner) = (
                values[index],
                winner.lock().unwrap_or_else(PoisonError::into_inner),
            );
            *winner = op.combine(*winner, Loc { value, index });
        },
    );
    winner.into_inner().unwrap_or_else(PoisonError::into_inner)
}
