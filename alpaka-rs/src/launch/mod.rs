//! Launching a kernel: natively on `Cpu`, and through the IR elsewhere.

pub(crate) mod arguments;
pub(crate) mod failure;
mod lowered;

use std::marker::PhantomData;

pub(crate) use arguments::word;
pub use arguments::{Accesses, Arg, Param};

use crate::__private::Face;
use crate::{Acc, Queue, Result};
use arguments::Arguments;

/// A kernel with its arguments, which calling a `#[kernel]` function returns.
#[must_use = "a kernel runs only when it is given to `Queue::launch`"]
pub trait Kernel: sealed::Run {}

mod sealed {
    pub trait Run {
        fn run(self, queue: &crate::Queue) -> crate::Result<()>;
    }
}

impl Queue {
    /// Runs a kernel after the queue's earlier work.
    ///
    /// On `Cpu` it has finished when this returns. Elsewhere it is compiled on first use and then only
    /// queued. A check that fails inside it is an [`ErrorKind::Kernel`](crate::ErrorKind) error from this call or the next wait;
    /// the outputs are then unspecified, and the queue stays usable.
    #[inline(always)]
    pub fn launch(&self, kernel: impl Kernel) -> Result<()> {
        kernel.run(self)
    }
}

struct Launch<'a, A, N, F> {
    name: &'static str,
    arguments: A,
    native: N,
    face: PhantomData<(&'a (), F)>,
}

/// Packs a kernel's arguments with its two faces.
///
/// # Safety
///
/// Both closures call the same kernel function.
#[inline(always)]
pub unsafe fn kernel<'a, A: Arguments<'a>, F: Face>(
    name: &'static str,
    arguments: A,
    native: impl FnOnce(&Acc, A::Params),
    _face: impl FnOnce(&'static Acc, A::Params) -> F,
) -> impl Kernel {
    let face = PhantomData::<(&'a (), F)>;
    Launch {
        name,
        arguments,
        native,
        face,
    }
}

impl<'a, A: Arguments<'a>, N: FnOnce(&Acc, A::Params), F: Face> Kernel for Launch<'a, A, N, F> {}

impl<'a, A: Arguments<'a>, N: FnOnce(&Acc, A::Params), F: Face> sealed::Run
    for Launch<'a, A, N, F>
{
    #[inline(always)]
    fn run(self, queue: &Queue) -> Result<()> {
        let mut accesses = Accesses::new();
        let params = self.arguments.into_params(&mut accesses);
        // Where nothing can use it, the face is not even compiled.
        if cfg!(any(
            debug_assertions,
            feature = "cuda",
            feature = "hip",
            feature = "oneapi"
        )) {
            let source: lowered::Source = || (F::function(), A::Params::param_layout());
            if !queue.is_cpu() {
                let params = (&raw const params).cast();
                // SAFETY: the source describes these parameters, whose accesses are listed.
                return unsafe { lowered::launch(queue, self.name, source, params, accesses) };
            }
            if cfg!(debug_assertions) {
                lowered::check(self.name, source)?;
            }
        }
        queue.ordered(
            accesses.as_slice()?,
            #[inline(always)]
            |_| failure::run(self.name, || (self.native)(&Acc::new(), params)),
        )
    }
}
