//! The drivers and the preludes, tested below the queue and the kernel language.

#![cfg(any(feature = "cuda", feature = "hip", feature = "oneapi"))]

/// Instantiates each `fn(&Rig)` for every device back end that is compiled in.
macro_rules! on_each_driver {
    ($($test:ident),* $(,)?) => {
        on_each_driver!(@ cuda, "cuda", Cuda, 0, $($test)*);
        on_each_driver!(@ hip64, "hip", Hip, 0, $($test)*);
        on_each_driver!(@ hip32, "hip", Hip, 1, $($test)*);
        on_each_driver!(@ oneapi, "oneapi", OneApi, 0, $($test)*);
    };
    (@ $module:ident, $feature:literal, $backend:ident, $index:literal, $($test:ident)*) => {
        #[cfg(feature = $feature)]
        mod $module {$(
            #[test]
            fn $test() {
                if let Some(rig) = crate::rig::Rig::new(alpaka::driver::Backend::$backend, $index) {
                    super::$test(&rig);
                }
            }
        )*}
    };
}

mod caching;
mod contract;
mod loading;
mod prelude;
mod rig;
#[cfg(feature = "cuda")]
mod strictness;
