//! Structs of buffers.

use crate::{Buffer, Domain, Element, Error, Param, Queue, Result, View, ViewMut};

/// A structure of arrays: a struct whose fields are one-dimensional [`Buffer`]s, or other such structs, of one length.
///
/// For a struct `Particles`, the derive makes four types with the same fields:
///
/// | type | its fields | comes from |
/// | --- | --- | --- |
/// | `ParticlesView<'_>` | [`View`]s | the argument `&particles` |
/// | `ParticlesViewMut<'_>` | [`ViewMut`]s | the argument `&mut particles` |
/// | `ParticlesRef<'_>` | `&T` | an element loop over the view |
/// | `ParticlesMut<'_>` | `&mut T` | an element loop over the mutable view |
///
/// ```
/// use alpaka::prelude::*;
///
/// #[derive(Buffers)]
/// struct Particles {
///     x: Buffer<f32>,
///     v: Buffer<f32>,
/// }
///
/// #[kernel]
/// fn fall(acc: &Acc, particles: ParticlesViewMut<'_>) {
///     acc.for_each(particles, |_, particle| {
///         *particle.v -= 1.0;
///         *particle.x += *particle.v;
///     });
/// }
///
/// let queue = Queue::cpu()?;
/// let mut particles = Particles::zeros(&queue, 2)?;
/// queue.launch(fall(&mut particles))?;
/// particles.resize(&queue, 3)?;
/// queue.launch(fall(&mut particles))?;
/// assert_eq!(particles.x.to_vec()?, [-3.0, -3.0, -1.0]);
/// # Ok::<(), alpaka::Error>(())
/// ```
///
/// Fields of unequal lengths are an error in a loop and in the methods here, after which the struct is as it was.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a struct of buffers",
    note = "a field is a one-dimensional `Buffer`, or a struct with `#[derive(Buffers)]`; pass anything else as an argument of its own"
)]
pub trait Buffers: Sized + 'static {
    /// What a kernel takes for `&self`.
    type View<'a>: Param + Domain<1> + Copy;
    /// What a kernel takes for `&mut self`.
    type ViewMut<'a>: Param + Domain<1>;

    /// `len` zeros in each field, in the memory of `queue`'s device.
    fn zeros(queue: &Queue, len: usize) -> Result<Self>;

    /// The length of the shortest field.
    fn len(&self) -> usize {
        self.__lengths().0
    }

    /// Whether a field is empty.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Shortens each field to at most `len`, keeping its capacity.
    fn truncate(&mut self, len: usize);

    /// Makes room for `additional` more elements in each field. See [`Buffer::reserve`].
    fn reserve(&mut self, queue: &Queue, additional: usize) -> Result<()>;

    /// Shortens each field to `len`, or lengthens it with zeros.
    fn resize(&mut self, queue: &Queue, len: usize) -> Result<()> {
        let old = common_len(self)?;
        self.truncate(len);
        let grown = self.__add_zeros(queue, len.saturating_sub(old));
        grown.inspect_err(|_| self.truncate(old))
    }

    /// Appends a copy of `from`.
    fn extend(&mut self, queue: &Queue, from: &Self) -> Result<()> {
        let (old, _) = (common_len(self)?, common_len(from)?);
        self.__add(queue, from).inspect_err(|_| self.truncate(old))
    }

    /// Moves the elements from `index` on to a struct of their own, with no copy. See [`Buffer::split_off`].
    fn split_off(&mut self, index: usize) -> Result<Self> {
        common_len(self)?;
        self.__split(index)
    }

    /// Undoes [`split_off`](Self::split_off). See [`Buffer::unsplit`].
    fn unsplit(&mut self, next: &mut Self) -> Result<()> {
        self.__can_join(next)?;
        self.__join(next)
    }

    /// The least and the greatest length of a field. The hidden methods go field by field, and stop at an error.
    #[doc(hidden)]
    fn __lengths(&self) -> (usize, usize);
    #[doc(hidden)]
    fn __add_zeros(&mut self, queue: &Queue, count: usize) -> Result<()>;
    #[doc(hidden)]
    fn __add(&mut self, queue: &Queue, from: &Self) -> Result<()>;
    #[doc(hidden)]
    fn __split(&mut self, index: usize) -> Result<Self>;
    #[doc(hidden)]
    fn __can_join(&self, next: &Self) -> Result<()>;
    #[doc(hidden)]
    fn __join(&mut self, next: &mut Self) -> Result<()>;
}

fn common_len<B: Buffers>(buffers: &B) -> Result<usize> {
    match buffers.__lengths() {
        (least, most) if least == most => Ok(least),
        (least, most) => Err(Error::invalid_input(format!(
            "the fields of `{}` have unequal lengths, {least} and {most}",
            std::any::type_name::<B>()
        ))),
    }
}

impl<T: Element> Buffers for Buffer<T> {
    type View<'a> = View<'a, T>;
    type ViewMut<'a> = ViewMut<'a, T>;

    fn zeros(queue: &Queue, len: usize) -> Result<Self> {
        queue.zeros(len)
    }

    fn truncate(&mut self, len: usize) {
        self.truncate(len);
    }

    fn reserve(&mut self, queue: &Queue, additional: usize) -> Result<()> {
        self.reserve(queue, additional)
    }

    fn __lengths(&self) -> (usize, usize) {
        (self.len(), self.len())
    }

    fn __add_zeros(&mut self, queue: &Queue, count: usize) -> Result<()> {
        // SAFETY: all-zero bytes are a valid element.
        let zero = unsafe { std::mem::zeroed() };
        self.resize(queue, self.span().len().saturating_add(count), zero)
    }

    fn __add(&mut self, queue: &Queue, from: &Self) -> Result<()> {
        self.extend(queue, from)
    }

    fn __split(&mut self, index: usize) -> Result<Self> {
        self.split_off(index)
    }

    fn __can_join(&self, next: &Self) -> Result<()> {
        self.joined_shape(next).map(drop)
    }

    fn __join(&mut self, next: &mut Self) -> Result<()> {
        self.unsplit(next)
    }
}
