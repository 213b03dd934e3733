//! One function of each element. C calls glibc's vector library, and rayon its scalar one.

use alpaka::prelude::*;
use alpaka_bench::{Against, Result, Suite, Target};
use rayon::prelude::*;

use crate::{C, RAYON, peers};

fn compare<T: Float>(
    suite: &mut Suite,
    (name, c_name): (&str, &str),
    ours: impl Fn(&Queue, &[T], &mut [T]) -> alpaka::Result<()>,
    by_std: impl Fn(T) -> T + Sync,
) -> Result<()> {
    let group = format!("maths {name} {}", std::any::type_name::<T>());
    if !suite.wants(&group) {
        return Ok(());
    }
    type Map<T> = unsafe extern "C" fn(usize, *const T, *mut T);
    // SAFETY: that is its type.
    let c = unsafe { peers().function::<Map<T>>(&format!("map_{c_name}")) };
    let (c, queue) = (suite.optional(C, c), Queue::cpu()?);
    let sizes = [32 << 10, 16 << 20];
    for &n in &sizes[..if suite.quick() { 1 } else { 2 }] {
        let x: Vec<T> = (0..n)
            .map(|_| T::of(0.1 + 50.0 * suite.rng().f64()))
            .collect();
        let is_right = |x: T, y: T| (y - by_std(x)).abs() <= T::of(8) * T::epsilon() * y.abs();
        // SAFETY: both slices have `n` elements.
        let c = c
            .map(|c| (c, &x))
            .map(|(c, x)| move |y: &mut Vec<T>| unsafe { c(n, x.as_ptr(), y.as_mut_ptr()) });
        suite
            .cell(&group, n, &mut vec![T::ZERO; n])
            .ours(|y| ours(&queue, &x, y).expect("equal lengths"))
            .peer_if(C, c)
            .peer(RAYON, |y| {
                y.par_iter_mut().zip(&x).for_each(|(y, x)| *y = by_std(*x))
            })
            .target(Target::AtLeast(Against::Peer(RAYON), 2.0))
            .reset(|y| y.fill(T::nan()))
            .run(|y| x.iter().zip(y).step_by(13).all(|(x, y)| is_right(*x, *y)))?;
    }
    Ok(())
}

macro_rules! functions {
    ($($name:ident $c:literal),*) => {
        $(
            #[kernel]
            fn $name<T: Float>(acc: &Acc, x: View<T>, y: ViewMut<T>) {
                acc.for_each(y, |i, y| *y = x[i].$name());
            }
        )*

        pub fn functions(suite: &mut Suite) -> Result<()> {
            $(
                let name = stringify!($name);
                compare(suite, (name, concat!($c, "f")), |queue, x, y| queue.launch($name(x, y)), f32::$name)?;
                compare(suite, (name, $c), |queue, x, y| queue.launch($name(x, y)), f64::$name)?;
            )*
            Ok(())
        }
    };
}
functions!(exp "exp", ln "log", sin "sin", cos "cos");
