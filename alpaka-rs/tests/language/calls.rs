//! Helpers, traits, overloaded operators and closures.

use crate::cases;
use alpaka::ops::{BitXor, LogicalAnd, MaxLoc};
use alpaka::prelude::*;
use geometry::{Vector, length as renamed};

mod geometry {
    use alpaka::prelude::*;
    use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

    #[derive(Clone, Copy, Debug, Element)]
    pub struct Vector<T, const N: usize>(pub [T; N]);

    #[device]
    impl<T: Float, const N: usize> Vector<T, N> {
        pub fn splat(value: T) -> Self {
            Self([value; N])
        }

        pub fn dot(&self, other: &Self) -> T {
            let mut total = T::zero();
            for axis in 0..N {
                total += self[axis] * other[axis];
            }
            total
        }

        pub fn halve(&mut self) -> &mut Self {
            *self = *self * T::of(0.5);
            self
        }
    }

    #[device]
    impl<T: Float, const N: usize> Add for Vector<T, N> {
        type Output = Self;

        fn add(mut self, other: Self) -> Self::Output {
            self += other;
            self
        }
    }

    #[device]
    impl<T: Float, const N: usize> AddAssign for Vector<T, N> {
        fn add_assign(&mut self, other: Self) {
            for axis in 0..N {
                self[axis] += other[axis];
            }
        }
    }

    #[device]
    impl<T: Float, const N: usize> Mul<T> for Vector<T, N> {
        type Output = Self;

        fn mul(self, factor: T) -> Self {
            Self(self.0.map(|part| part * factor))
        }
    }

    #[device]
    impl<T: Float, const N: usize> Neg for Vector<T, N> {
        type Output = Self;

        fn neg(self) -> Self {
            self * -T::ONE
        }
    }

    #[device]
    impl<T, const N: usize> Index<usize> for Vector<T, N> {
        type Output = T;

        fn index(&self, axis: usize) -> &T {
            &self.0[axis]
        }
    }

    #[device]
    impl<T, const N: usize> IndexMut<usize> for Vector<T, N> {
        fn index_mut(&mut self, axis: usize) -> &mut Self::Output {
            &mut self.0[axis]
        }
    }

    #[device]
    pub fn length<T: Float, const N: usize>(vector: Vector<T, N>) -> T {
        vector.dot(&vector).sqrt()
    }
}

#[device]
trait Shape {
    const CORNERS: u32;

    fn area(&self) -> f32;

    fn doubled(&self) -> f32 {
        self.area() * 2.0
    }
}

struct Square(f32);
struct Line;

#[device]
impl Shape for Square {
    const CORNERS: u32 = 4;

    fn area(&self) -> f32 {
        self.0 * self.0
    }
}

#[device]
impl Shape for [f32; 2] {
    const CORNERS: u32 = 3;

    fn area(&self) -> f32 {
        self[0] * self[1] / 2.0
    }

    fn doubled(&self) -> f32 {
        -1.0
    }
}

#[device]
impl Line {
    fn width() -> u32 {
        1
    }
}

#[device]
fn describe<S: Shape>(shape: &S) -> (u32, f32) {
    (
        S::CORNERS + Line::width(),
        Shape::doubled(shape) + shape.area(),
    )
}

#[device]
fn repeat<const TIMES: usize>(mut action: impl FnMut(usize)) {
    for time in 0..TIMES {
        action(time);
    }
}

/// Its own `x` must not capture the caller's.
macro_rules! with_a_variable_of_the_same_name {
    ($x:ident => $body:expr) => {
        #[device]
        fn hygienic($x: i32) -> i32 {
            let x = 1000;
            x + $body
        }
    };
}
with_a_variable_of_the_same_name!(x => x * 2);

cases! {
    generic_helpers_and_operators: [0.1f32, -3.0, 7.5], |x: f32| {
        let mut v = Vector([x, 1.0, 2.0]) + -Vector::splat(x) * 3.0;
        v[x as usize % 3] = 9.0;
        v.halve().halve();
        (v, renamed(v), geometry::length::<f64, 2>(Vector([3.0, x as f64])))
    };
    trait_methods: [0.5f32, 4.0], |x: f32| (describe(&Square(x)), describe(&[x, 3.0]));
    closures: [1, 5, -2], |n: i32| {
        let mut total = n;
        let snapshot = move || total;
        repeat::<4>(|time| {
            if time == 2 {
                return;
            }
            total = total * 3 + time as i32;
        });
        let mut seed = n;
        let mut next = move || {
            seed += 7;
            seed
        };
        let compose = |f: &(i32,), x: i32| x * f.0;
        (snapshot(), total, next() * next(), seed, compose(&(3,), n), hygienic(n))
    };
    built_in_operators: crate::pairs(&[f32::NAN, -0.0, 0.0, 2.0]), |(a, b): (f32, f32)| (
        (Min.combine(a, b), Max.combine(a, b), Mean.finish(Sum.combine(a, b), 2)),
        MaxLoc.combine(Loc { value: a, index: 1u8 }, Loc { value: b, index: 0 }),
        (LogicalAnd.combine(a as i8, b as i8), BitXor.combine(a < b, b < a)),
    );
}
