//! Stable radix sort.

mod device;
mod host;
mod pairs;
mod passes;
mod tally;

use alpaka::{Element, Error, Number, Queue, Result, Scalar, SpanMut, device};

/// Queues a sort of `keys` into ascending order.
///
/// Floats take the order of [`f32::total_cmp`]: −NaN, −∞, …, −0, +0, …, +∞, NaN. The sort borrows one copy of
/// the keys from the queue's scratch memory.
pub fn sort<'a, K: Scalar>(queue: &Queue, keys: impl Into<SpanMut<'a, K>>) -> Result<()> {
    run::<K, ()>(queue, keys.into(), None)
}

/// As [`sort`], and moves each value with its key. Equal keys keep their order.
///
/// Fails unless there are as many values as keys.
///
/// ```
/// use alpaka::prelude::*;
///
/// let queue = Device::from_env()?.queue()?;
/// let (mut keys, mut order) = (queue.upload(&[2.5f32, -1.0, 2.5, 0.0])?, queue.zeros::<u32>(4)?);
/// alpaka_kernels::iota(&queue, &mut order, 0)?;
/// alpaka_kernels::sort_pairs(&queue, &mut keys, &mut order)?;
/// assert_eq!(queue.download(&order)?, [1, 3, 0, 2]);
/// # Ok::<(), alpaka::Error>(())
/// ```
pub fn sort_pairs<'a, K: Scalar, V: Element>(
    queue: &Queue,
    keys: impl Into<SpanMut<'a, K>>,
    values: impl Into<SpanMut<'a, V>>,
) -> Result<()> {
    let (keys, values) = (keys.into(), values.into());
    if keys.len() != values.len() {
        return Err(Error::invalid_input(format!(
            "a sort of pairs needs a value for each key, and has {} values for {} keys",
            values.len(),
            keys.len()
        )));
    }
    run(queue, keys, Some(values))
}

/// Keys and their values. There are as many of each, or the values have no size.
struct Columns<'a, K, V> {
    keys: SpanMut<'a, K>,
    values: SpanMut<'a, V>,
}

fn run<K: Scalar, V: Element>(
    queue: &Queue,
    mut keys: SpanMut<K>,
    values: Option<SpanMut<V>>,
) -> Result<()> {
    let len = keys.len();
    let mut spare_keys = queue.scratch::<K>(len)?;
    let mut spare_values = match values {
        Some(_) => Some(queue.scratch::<V>(len)?),
        None => None,
    };
    let mut values = values.unwrap_or(SpanMut::from(&mut []));
    let data = Columns {
        keys: keys.reborrow(),
        values: values.reborrow(),
    };
    let spare = Columns {
        keys: spare_keys.span_mut(),
        values: spare_values
            .as_mut()
            .map_or(SpanMut::from(&mut []), |values| values.span_mut()),
    };
    if queue.is_cpu() {
        host::sort(queue, data, spare)
    } else {
        device::sort(queue, data, spare)
    }
}

/// Bits that are in the same order as the keys.
#[device]
fn ordered<K: Scalar>(key: K) -> K::Bits {
    let (bits, all) = (key.to_bits(), !K::Bits::ZERO);
    let sign = !(all >> 1);
    if K::IS_FLOAT {
        bits ^ if bits >= sign { all } else { sign }
    } else if K::IS_SIGNED {
        bits ^ sign
    } else {
        bits
    }
}
