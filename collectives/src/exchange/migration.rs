//! The exchange of varying numbers of elements, such as particles that have left a rank's domain.

use std::marker::PhantomData;
use std::sync::Arc;

use alpaka::{Element, Error, Result, Span};

use super::require_started;
use super::routes::Routes;
use crate::Communicator;
use crate::communicator::Shared;
use crate::engine::copy;
use crate::messages::Contents;
use crate::reduction::TypeInfo;

/// A repeatable exchange with a fixed list of neighbours, in which each message has any length.
///
/// ```
/// use alpaka_collectives::prelude::*;
///
/// Communicator::run_in_process(2, |world| {
///     let mut migration = world.migration::<f32>(&[1 - world.rank()])?;
///     migration.start([&vec![0.5; 3 * world.rank()]])?;
///     let mut particles = Vec::new();
///     migration.finish(|_, arrived| Ok(particles.extend_from_slice(arrived)))?;
///     assert_eq!(particles.len(), 3 - 3 * world.rank());
///     Ok(())
/// })?;
/// # Ok::<(), alpaka::Error>(())
/// ```
pub struct Migration<'a, T> {
    shared: &'a Arc<Shared>,
    routes: Routes,
    started: bool,
    element: PhantomData<T>,
}

impl Communicator {
    /// Sets up a migration. All ranks call this, and all get an error unless any two name each other
    /// equally often. Their messages pair up in the order of the lists.
    pub fn migration<T: Element>(&self, neighbours: &[usize]) -> Result<Migration<'_, T>> {
        const {
            assert!(
                align_of::<T>() <= 64 && size_of::<T>() > 0,
                "a migrating element has a size, and is aligned to at most 64 bytes"
            )
        };
        let routes = [(); 2].map(|()| neighbours.iter().map(|&rank| (rank, 0)).collect());
        let routes = Routes::agree(&self.shared, TypeInfo::of::<T>(), routes, None)?;
        Ok(Migration {
            shared: &self.shared,
            routes,
            started: false,
            element: PhantomData,
        })
    }
}

impl<T: Element> Migration<'_, T> {
    /// Sends each neighbour, in the order of the list, its elements, which may be on any device.
    pub fn start<'a, I>(&mut self, leaving: I) -> Result<()>
    where
        I: IntoIterator<Item: Into<Span<'a, T>>, IntoIter: ExactSizeIterator>,
    {
        require_started(self.started, false)?;
        let (mut leaving, neighbours) = (leaving.into_iter(), self.routes.sends.len());
        let wrong_count = |lists| {
            Error::invalid_input(format!(
                "there are {lists} lists of elements for {neighbours} neighbours"
            ))
        };
        if leaving.len() != neighbours {
            return Err(wrong_count(leaving.len()));
        }
        self.routes.start(self.shared, |place, _| {
            let elements = leaving.next().ok_or_else(|| wrong_count(place))?.into();
            let len = elements.len() * size_of::<T>();
            let mut message = self.shared.link.post.lock().spare().take(len)?;
            copy(elements, message.zeroed(elements.len()).into())?;
            Ok((message, len))
        })?;
        self.started = true;
        Ok(())
    }

    /// Waits for the neighbours, and calls `arrived` with each one's place in the list and its
    /// elements, in that order. [`Buffer::extend`](alpaka::Buffer::extend) takes them to a device.
    pub fn finish(&mut self, mut arrived: impl FnMut(usize, &[T]) -> Result<()>) -> Result<()> {
        require_started(std::mem::take(&mut self.started), true)?;
        self.routes
            .finish(self.shared, |place, message, len| match message {
                Contents::Owned(scratch) => {
                    // SAFETY: the ranks agreed on the element type, and this is what one of them sent.
                    let elements = unsafe { scratch.as_slice(len / size_of::<T>()) };
                    arrived(place, elements)
                }
                Contents::Borrowed(_) => arrived(place, &[]),
            })
    }
}

impl<T> Drop for Migration<'_, T> {
    fn drop(&mut self) {
        self.routes.abandon(self.shared);
    }
}
