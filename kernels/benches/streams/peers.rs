//! The C loops and OpenBLAS, as safe functions on slices.

use alpaka_bench::toolchain::Peer;
use alpaka_bench::{Native, Result, Suite};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Triad(unsafe extern "C" fn(usize, *mut f32, *const f32, *const f32, f32));

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Axpy(unsafe extern "C" fn(usize, f32, *const f32, *mut f32));

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Dot(unsafe extern "C" fn(usize, *const f32, *const f32) -> f32);

impl Triad {
    pub fn call(self, a: &mut [f32], b: &[f32], c: &[f32], scale: f32) {
        assert!(a.len() == b.len() && a.len() == c.len());
        // SAFETY: each slice has this length.
        unsafe { self.0(a.len(), a.as_mut_ptr(), b.as_ptr(), c.as_ptr(), scale) }
    }
}

impl Axpy {
    pub fn call(self, scale: f32, x: &[f32], y: &mut [f32]) {
        assert_eq!(x.len(), y.len());
        // SAFETY: each slice has this length.
        unsafe { self.0(x.len(), scale, x.as_ptr(), y.as_mut_ptr()) }
    }
}

impl Dot {
    pub fn call(self, x: &[f32], y: &[f32]) -> f32 {
        assert_eq!(x.len(), y.len());
        // SAFETY: each slice has this length.
        unsafe { self.0(x.len(), x.as_ptr(), y.as_ptr()) }
    }
}

pub const OPENMP: &str = "C OpenMP";
pub const SERIAL: &str = "C, 1 thread";

/// Each job's peers, by name.
pub struct Peers {
    pub triads: Vec<(&'static str, Triad)>,
    pub axpys: Vec<(&'static str, Axpy)>,
    pub dots: Vec<(&'static str, Dot)>,
}

impl Peers {
    pub fn load(suite: &mut Suite) -> Result<Self> {
        let c = Native::new("streams.c", include_str!("peers.c"))
            .openmp()
            .fast_math();
        // SAFETY: the three types wrap the signatures in the C files.
        unsafe {
            let mut peers = Self {
                triads: vec![
                    (OPENMP, c.function("openmp_triad")?),
                    (SERIAL, c.function("serial_triad")?),
                ],
                axpys: vec![
                    (OPENMP, c.function("openmp_axpy")?),
                    (SERIAL, c.function("serial_axpy")?),
                ],
                dots: vec![
                    (OPENMP, c.function("openmp_dot")?),
                    (SERIAL, c.function("serial_dot")?),
                ],
            };
            let name = Peer::OpenBlas.name();
            if let Some(flags) = suite.optional(name, Peer::openblas_flags()) {
                let blas = Native::new("openblas.c", include_str!("openblas.c")).link_flags(flags);
                peers.axpys.extend([
                    (name, blas.function("serial_axpy")?),
                    (name, blas.function("threaded_axpy")?),
                ]);
                peers.dots.push((name, blas.function("threaded_dot")?));
            }
            Ok(peers)
        }
    }
}
