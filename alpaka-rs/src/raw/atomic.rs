//! Atomics on raw pointers into global or block-shared memory.
//!
//! All are relaxed, at the scope of the device: order other accesses with a fence. The pointer is aligned and
//! valid for writes, and every access that may run at the same time is atomic too.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::{Int, Scalar, device};

/// A number that every device can update atomically: an integer of 32 or 64 bits, `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no atomic operations",
    note = "they exist for the integers of 32 and 64 bits, `f32` and `f64`; give a type parameter the bound `Atomic`"
)]
pub trait Atomic: Scalar + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! atomics {
    ($($ty:ty),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Atomic for $ty {}
    )*};
}
atomics!(u32, i32, u64, i64, usize, isize, f32, f64);

/// Calls a method of the atomic integer as wide as `T`, with values of `T` passed and returned as their bits.
macro_rules! on_bits {
    ($at:ident.$method:ident($($value:ident),*; $($order:ident),*) $(.$then:ident($with:expr))?) => {
        // SAFETY: the caller's promise; each of these types is aligned to its size.
        T::from_bits(unsafe {
            if size_of::<T>() == 4 {
                let cell = AtomicU32::from_ptr($at.cast());
                cell.$method($($value.to_bits().to(),)* $($order),*)$(.$then($with))?.to()
            } else {
                let cell = AtomicU64::from_ptr($at.cast());
                cell.$method($($value.to_bits().to(),)* $($order),*)$(.$then($with))?.to()
            }
        })
    };
}

/// Replaces the value with `next(value)`, and returns the old one.
#[inline(always)]
unsafe fn update<T: Atomic>(at: *mut T, next: impl Fn(T) -> T) -> T {
    let mut old = on_bits!(at.load(; Relaxed));
    loop {
        let new = next(old);
        if new.to_bits() == old.to_bits() {
            return old;
        }
        // SAFETY: the caller's promise.
        let seen = unsafe { atomic_compare_exchange(at, old, new) };
        if seen.to_bits() == old.to_bits() {
            return old;
        }
        old = seen;
    }
}

/// Reads the value, as other blocks have left it.
#[device(unsafe)]
pub unsafe fn atomic_load<T: Atomic>(at: *mut T) -> T {
    if on_host!() {
        on_bits!(at.load(; Relaxed))
    } else {
        intrinsic!(atomic_load::<T>(at))
    }
}

/// Writes the value, where other blocks will see it.
#[device(unsafe)]
pub unsafe fn atomic_store<T: Atomic>(at: *mut T, value: T) {
    if on_host!() {
        // SAFETY: the caller's promise; each of these types is aligned to its size.
        unsafe {
            if size_of::<T>() == 4 {
                AtomicU32::from_ptr(at.cast()).store(value.to_bits().to(), Relaxed);
            } else {
                AtomicU64::from_ptr(at.cast()).store(value.to_bits().to(), Relaxed);
            }
        }
    } else {
        intrinsic!(atomic_store(at, value))
    }
}

/// Writes `new` if the value has the bits of `expected`, and returns the old value.
#[device(unsafe)]
pub unsafe fn atomic_compare_exchange<T: Atomic>(at: *mut T, expected: T, new: T) -> T {
    if on_host!() {
        on_bits!(at.compare_exchange(expected, new; Relaxed, Relaxed).unwrap_or_else(|seen| seen))
    } else {
        intrinsic!(atomic_compare_exchange::<T>(at, expected, new))
    }
}

/// Declares operations that combine a value into memory and return what was there.
macro_rules! updates {
    ($($(#[$doc:meta])* fn $name:ident<T $(: $bound:ident)?>($at:ident, $value:ident) $host:block)*) => {$(
        $(#[$doc])*
        #[device(unsafe)]
        pub unsafe fn $name<T: Atomic $(+ $bound)?>($at: *mut T, $value: T) -> T {
            if on_host!() { $host } else { intrinsic!($name::<T>($at, $value)) }
        }
    )*};
}

updates! {
    /// Adds `value`, wrapping on integers, and returns the old value.
    fn atomic_add<T>(at, value) {
        if T::IS_FLOAT {
            // SAFETY: the caller's promise.
            return unsafe { update(at, |old| old + value) };
        }
        on_bits!(at.fetch_add(value; Relaxed))
    }

    /// Subtracts `value`, wrapping on integers, and returns the old value.
    fn atomic_sub<T>(at, value) {
        if T::IS_FLOAT {
            // SAFETY: the caller's promise.
            return unsafe { update(at, |old| old - value) };
        }
        on_bits!(at.fetch_sub(value; Relaxed))
    }

    /// Keeps the lesser value, and returns the old one. As in `f32::min`, a NaN loses to a number.
    fn atomic_min<T>(at, value) {
        // SAFETY: the caller's promise.
        unsafe { update(at, |old| lesser(old, value)) }
    }

    /// Keeps the greater value, and returns the old one. As in `f32::max`, a NaN loses to a number.
    fn atomic_max<T>(at, value) {
        // SAFETY: the caller's promise.
        unsafe { update(at, |old| greater(old, value)) }
    }

    /// Writes `value`, and returns the old one.
    fn atomic_exchange<T>(at, value) {
        on_bits!(at.swap(value; Relaxed))
    }

    /// Keeps the bits that `value` has too, and returns the old value.
    fn atomic_and<T: Int>(at, value) {
        on_bits!(at.fetch_and(value; Relaxed))
    }

    /// Sets the bits of `value`, and returns the old value.
    fn atomic_or<T: Int>(at, value) {
        on_bits!(at.fetch_or(value; Relaxed))
    }

    /// Flips the bits of `value`, and returns the old value.
    fn atomic_xor<T: Int>(at, value) {
        on_bits!(at.fetch_xor(value; Relaxed))
    }
}

#[inline(always)]
pub(crate) fn lesser<T: Scalar>(old: T, value: T) -> T {
    if value < old || is_nan(old) {
        value
    } else {
        old
    }
}

#[inline(always)]
pub(crate) fn greater<T: Scalar>(old: T, value: T) -> T {
    if value > old || is_nan(old) {
        value
    } else {
        old
    }
}

#[inline(always)]
fn is_nan<T: Scalar>(value: T) -> bool {
    value.partial_cmp(&value).is_none()
}
