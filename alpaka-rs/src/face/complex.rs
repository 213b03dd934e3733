//! Faces for `num-complex`, which round as it does.

use crate::{Complex, Float, device};

macro_rules! operators {
    ($($op:ident $method:ident, $assign:ident $update:ident, $symbol:tt, $right:ty:
        |$a:ident, $b:ident| $re:expr, $im:expr;)*) => {$(
        #[device(unsafe faces)]
        impl<T: Float> std::ops::$op<$right> for Complex<T> {
            fn $method(self, $b: $right) -> Self {
                let $a = self;
                Complex { re: $re, im: $im }
            }
        }

        #[device(unsafe faces)]
        impl<T: Float> std::ops::$assign<$right> for Complex<T> {
            fn $update(&mut self, other: $right) {
                *self = *self $symbol other;
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign, +, Complex<T>: |a, b| a.re + b.re, a.im + b.im;
    Sub sub, SubAssign sub_assign, -, Complex<T>: |a, b| a.re - b.re, a.im - b.im;
    Mul mul, MulAssign mul_assign, *, Complex<T>:
        |a, b| a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re;
    Div div, DivAssign div_assign, /, Complex<T>:
        |a, b| (a.re * b.re + a.im * b.im) / b.norm_sqr(), (a.im * b.re - a.re * b.im) / b.norm_sqr();
    Add add, AddAssign add_assign, +, T: |a, b| a.re + b, a.im;
    Sub sub, SubAssign sub_assign, -, T: |a, b| a.re - b, a.im;
    Mul mul, MulAssign mul_assign, *, T: |a, b| a.re * b, a.im * b;
    Div div, DivAssign div_assign, /, T: |a, b| a.re / b, a.im / b;
}

macro_rules! scaled_from_the_left {
    ($($real:ty),*) => {$(
        #[device(unsafe faces)]
        impl std::ops::Mul<Complex<$real>> for $real {
            fn mul(self, other: Complex<$real>) -> Complex<$real> {
                other * self
            }
        }
    )*};
}
scaled_from_the_left!(f32, f64);

#[device(unsafe faces)]
impl<T: Float> std::ops::Neg for Complex<T> {
    fn neg(self) -> Self {
        Complex::new(-self.re, -self.im)
    }
}

/// The methods of [`Complex`].
#[device(unsafe faces)]
pub trait ComplexFaces<T: Float>: Copy {
    fn new(re: T, im: T) -> Self;
    fn parts(self) -> (T, T);

    fn conj(self) -> Self {
        let (re, im) = self.parts();
        Self::new(re, -im)
    }

    fn scale(self, factor: T) -> Self {
        let (re, im) = self.parts();
        Self::new(re * factor, im * factor)
    }

    fn unscale(self, divisor: T) -> Self {
        let (re, im) = self.parts();
        Self::new(re / divisor, im / divisor)
    }

    fn norm_sqr(self) -> T {
        let (re, im) = self.parts();
        re * re + im * im
    }

    fn norm(self) -> T {
        let (re, im) = self.parts();
        re.hypot(im)
    }

    fn arg(self) -> T {
        let (re, im) = self.parts();
        im.atan2(re)
    }

    fn inv(self) -> Self {
        self.conj().unscale(self.norm_sqr())
    }

    fn from_polar(radius: T, angle: T) -> Self {
        Self::new(radius * angle.cos(), radius * angle.sin())
    }
}

#[device(unsafe faces)]
impl<T: Float> ComplexFaces<T> for Complex<T> {
    fn new(re: T, im: T) -> Self {
        Complex { re, im }
    }

    fn parts(self) -> (T, T) {
        (self.re, self.im)
    }
}
