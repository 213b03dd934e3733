//! The OpenMP peers, each absent where it cannot be built.

use alpaka_bench::{Native, Suite};

pub type ScanFn<T> = unsafe extern "C" fn(*const T, *mut T, usize);

pub struct OpenMp {
    pub iota: unsafe extern "C" fn(*mut u32, usize),
    pub gather: unsafe extern "C" fn(*const f32, *const u32, *mut f32, usize),
    /// On one thread, and on all.
    pub scan_f32: [ScanFn<f32>; 2],
    pub scan_u32: [ScanFn<u32>; 2],
    pub select_below: unsafe extern "C" fn(*const f32, *mut f32, usize, f32, bool) -> usize,
    pub histogram: unsafe extern "C" fn(*const f32, *mut u64, usize),
}

impl OpenMp {
    pub fn load(suite: &mut Suite) -> Option<Self> {
        let c = Native::new("algorithms.c", include_str!("peers.c"))
            .openmp()
            .fast_math();
        // SAFETY: the fields have the types of these functions.
        let load = || unsafe {
            Ok(Self {
                iota: c.function("iota")?,
                gather: c.function("gather")?,
                scan_f32: [
                    c.function("scan_f32_simd")?,
                    c.function("scan_f32_parallel")?,
                ],
                scan_u32: [
                    c.function("scan_u32_simd")?,
                    c.function("scan_u32_parallel")?,
                ],
                select_below: c.function("select_below")?,
                histogram: c.function("histogram")?,
            })
        };
        suite.optional("OpenMP", load())
    }
}

pub type SortFn = unsafe extern "C" fn(*mut u32, usize);

/// Apart from the others, since it takes seconds to compile.
pub fn load_sort(suite: &mut Suite) -> Option<SortFn> {
    let source = Native::new("sort.cpp", include_str!("sort.cpp")).openmp();
    // SAFETY: that is the function's type.
    suite.optional("OpenMP's sort", unsafe { source.function("sort_u32") })
}
