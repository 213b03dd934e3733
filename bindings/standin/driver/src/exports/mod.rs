//! The C entry points. Their callers promise what the vendors' documentation asks of them, so each
//! body may write through its output pointers.

#![allow(non_snake_case)]

/// Defines C functions that return a status, from bodies that may use `?`.
macro_rules! export {
    ($(fn $name:ident($($argument:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::redundant_closure_call)]
        unsafe extern "C" fn $name($($argument: $type),*) -> i32 {
            // SAFETY: the caller keeps the vendor's contract for this function.
            let result = (|| -> $crate::Result { unsafe { $body }; Ok(()) })();
            result.map_or_else(|failure| failure as i32, |()| 0)
        }
    )*};
}

/// Defines each function under CUDA's name and HIP's, with `$device` the current device.
macro_rules! export_both {
    ($device:ident; $(fn $cuda:ident | $hip:ident $arguments:tt $body:block)*) => {$(
        export! {
            fn $cuda $arguments { #[allow(unused)] let $device = Vendor::Cuda.current()?; $body }
            fn $hip $arguments { #[allow(unused)] let $device = Vendor::Hip.current()?; $body }
        }
    )*};
}

mod devices;
mod rtc;
mod work;
