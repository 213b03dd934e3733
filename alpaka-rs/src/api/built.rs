//! Macros that keep their items only if this crate has a feature, which other crates' `cfg`s
//! cannot ask. The conformance suite is instantiated through them.

macro_rules! feature_macro {
    ($name:ident, $feature:literal, $dollar:tt) => {
        #[doc(hidden)]
        #[macro_export]
        #[cfg(feature = $feature)]
        macro_rules! $name {
                                    ($dollar($dollar items:tt)*) => { $dollar($dollar items)* };
                                }

        #[doc(hidden)]
        #[macro_export]
        #[cfg(not(feature = $feature))]
        macro_rules! $name {
            ($dollar($dollar items:tt)*) => {};
        }
    };
}
feature_macro!(if_cuda, "cuda", $);
feature_macro!(if_hip, "hip", $);
feature_macro!(if_oneapi, "oneapi", $);
