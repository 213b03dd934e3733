//! A tuple of operators, which reduces a tuple of values in one pass.

use super::Operator;
use crate::device;

macro_rules! tuples {
    ($(($($op:ident $value:ident $at:tt),*))*) => {$(
        #[device]
        impl<$($value: Copy, $op: Operator<$value>),*> Operator<($($value),*)> for ($($op),*) {
            const COMMUTATIVE: bool = $($op::COMMUTATIVE)&&*;
            const EXACT: bool = $($op::EXACT)&&*;

            fn identity(self) -> ($($value),*) {
                ($(self.$at.identity()),*)
            }

            fn combine(self, left: ($($value),*), right: ($($value),*)) -> ($($value),*) {
                ($(self.$at.combine(left.$at, right.$at)),*)
            }

            fn finish(self, total: ($($value),*), count: usize) -> ($($value),*) {
                ($(self.$at.finish(total.$at, count)),*)
            }
        }
    )*};
}
tuples! {
    (O A 0, P B 1)
    (O A 0, P B 1, Q C 2)
    (O A 0, P B 1, Q C 2, R D 3)
    (O A 0, P B 1, Q C 2, R D 3, S E 4)
    (O A 0, P B 1, Q C 2, R D 3, S E 4, U F 5)
}
