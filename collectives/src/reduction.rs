//! An operator and its element type, erased.

use std::any::{TypeId, type_name};
use std::ops::Range;

use alpaka::{Buffer, Element, MemoryKind, Operator, Queue, Result, ops};
use alpaka_kernels::{Combiner, Join, combine_into};
use parking_lot::Mutex;

use crate::bytes::Bytes;
use crate::header::digest;

/// What ranks compare, and print, about a type.
#[derive(Clone, Copy)]
pub(crate) struct TypeInfo {
    pub id: TypeId,
    pub size: usize,
    name: fn() -> &'static str,
}

impl TypeInfo {
    #[inline]
    pub fn of<T: 'static>() -> &'static Self {
        const {
            &Self {
                id: TypeId::of::<T>(),
                size: size_of::<T>(),
                name: type_name::<T>,
            }
        }
    }

    #[inline]
    pub fn digest(&self) -> u64 {
        // A `TypeId` can stay the same from one build to the next while the type's fields change.
        digest((self.id, self.size))
    }

    /// The name without its modules, as in `Loc<f32, i32>`.
    pub fn name(&self) -> String {
        let paths = (self.name)().split_inclusive(['<', '(', '[', ' ']);
        paths.filter_map(|path| path.rsplit("::").next()).collect()
    }
}

/// The element types that MPI's own collectives are trusted with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    I32,
    I64,
    U32,
    U64,
    F32,
    F64,
}

/// The operators that MPI's own collectives are trusted with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Sum,
    Mean,
    Product,
    Min,
    Max,
}

/// An operator on one element type, behind a type that names neither.
#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    combiner: Combiner<'a>,
    pub(crate) element: &'static TypeInfo,
    pub(crate) operator: &'static TypeInfo,
    /// A digest of the operator's fields, or 0 if it has none.
    pub(crate) fields: u64,
    pub(crate) commutative: bool,
    /// The operator's bytes, and its kernel. Only builds that can use the kernel compile it.
    on_device: Option<(Bytes, DeviceJoin)>,
}

type DeviceJoin = unsafe fn(Bytes, &Queue, [Bytes; 2], Join) -> Result<()>;

/// Whether this build can meet a transport that takes device pointers.
const DEVICE_POINTERS: bool = cfg!(all(
    feature = "mpi",
    any(feature = "cuda", feature = "hip", feature = "oneapi")
));

/// # Safety
///
/// `operator` holds an `O`. The rest is as for [`Reduction::combine_on_device`].
unsafe fn join_on_device<T: Element, O: Operator<T::Accumulator>>(
    operator: Bytes,
    queue: &Queue,
    sides: [Bytes; 2],
    join: Join,
) -> Result<()> {
    // SAFETY: the caller's promise, and dropping a buffer waits for its work.
    unsafe {
        let len = sides[0].len() / size_of::<T>();
        let [total, other] = sides.map(|side| {
            Buffer::<T>::from_raw_parts(
                queue.device(),
                MemoryKind::Device,
                side.as_ptr().cast(),
                len,
                (),
            )
        });
        combine_into(
            queue,
            &mut total?,
            &other?,
            *operator.as_ptr().cast::<O>(),
            join,
        )
    }
}

/// A digest of the numbers in `value`, which leaves out its padding.
fn digest_of_fields<T: Element>(value: &T) -> u64 {
    /// The bytes of each type's numbers, which are kept so that a call allocates nothing.
    static NUMBERS: Mutex<Vec<(TypeId, Vec<Range<usize>>)>> = Mutex::new(Vec::new());
    let (mut known, id) = (NUMBERS.lock(), TypeId::of::<T>());
    let at = known
        .iter()
        .position(|(seen, _)| *seen == id)
        .unwrap_or_else(|| {
            let leaves = T::layout().leaves().into_iter();
            known.push((
                id,
                leaves
                    .map(|(offset, leaf)| offset..offset + leaf.size())
                    .collect(),
            ));
            known.len() - 1
        });
    known[at].1.iter().fold(1, |so_far, bytes| {
        let start = std::ptr::from_ref(value)
            .cast::<u8>()
            .wrapping_add(bytes.start);
        // SAFETY: an element's layout lists initialised numbers inside it.
        digest((so_far, unsafe {
            std::slice::from_raw_parts(start, bytes.len())
        }))
    })
}

impl<'a> Reduction<'a> {
    /// Erases `operator` on elements of type `T`.
    #[inline]
    pub fn new<T: Element, O: Operator<T::Accumulator>>(operator: &'a O) -> Self {
        let join: Option<DeviceJoin> = const {
            if DEVICE_POINTERS {
                Some(join_on_device::<T, O>)
            } else {
                None
            }
        };
        // SAFETY: the operator is borrowed for as long as this value lives, and is only read.
        let bytes = unsafe { Bytes::new(std::ptr::from_ref(operator).cast(), size_of::<O>()) };
        Self {
            on_device: join.map(|join| (bytes, join)),
            combiner: Combiner::new::<T, O>(operator),
            element: TypeInfo::of::<T>(),
            operator: TypeInfo::of::<O>(),
            fields: if size_of::<O>() == 0 {
                0
            } else {
                digest_of_fields(operator)
            },
            commutative: O::COMMUTATIVE,
        }
    }

    /// The size of an element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.element.size
    }

    pub(crate) fn widens(&self) -> bool {
        self.combiner.widens()
    }

    /// The largest whole number of elements within `bytes`, and at least one, in bytes.
    #[inline]
    pub(crate) fn whole_elements(&self, bytes: usize) -> usize {
        let size = self.element.size.max(1);
        if size.is_power_of_two() {
            bytes & !(size - 1)
        } else {
            bytes - bytes % size
        }
        .max(size)
    }

    #[inline]
    fn count(&self, bytes: Bytes) -> usize {
        match self.element.size {
            size if size.is_power_of_two() => bytes.len() >> size.trailing_zeros(),
            size => bytes.len() / size.max(1),
        }
    }

    /// Fills `out` with the combination of the starts of `input(0)` to `input(inputs - 1)`.
    ///
    /// `finish` is the number of ranks in all, if this is the top of the tree.
    #[inline(always)]
    pub(crate) fn combine(
        &self,
        out: Bytes,
        inputs: usize,
        input: impl Fn(usize) -> Bytes,
        finish: Option<usize>,
    ) {
        let input = |index| input(index).part(0, out.len()).as_ptr().cast_const();
        // SAFETY: the lengths are checked, and the ranks have agreed on the element type. A call's
        // buffers are equal or disjoint, and every algorithm cuts them alike.
        unsafe {
            self.combiner
                .apply(inputs, input, out.as_ptr(), self.count(out), finish)
        }
    }

    pub(crate) fn runs_on_devices(&self) -> bool {
        self.on_device.is_some()
    }

    /// Queues the combination of `other` into `total`.
    ///
    /// # Safety
    ///
    /// They are disjoint memory of `queue`'s device, with equally many elements of this type.
    pub(crate) unsafe fn combine_on_device(
        &self,
        queue: &Queue,
        total: Bytes,
        other: Bytes,
        join: Join,
    ) -> Result<()> {
        let (operator, kernel) = self.on_device.expect("`runs_on_devices` said so");
        // SAFETY: the caller's promise, and the kernel was made for this operator.
        unsafe { kernel(operator, queue, [total, other], join) }
    }

    pub(crate) fn fill_identity(&self, out: Bytes) {
        // SAFETY: the count is that of `out`.
        unsafe { self.combiner.fill_identity(out.as_ptr(), self.count(out)) }
    }

    /// Which built-in operator on which plain number this is, if it is one of those.
    #[cfg_attr(not(feature = "mpi"), allow(dead_code, reason = "only MPI asks"))]
    pub(crate) fn built_in(&self) -> Option<(Number, Operation)> {
        let numbers = [
            (TypeId::of::<i32>(), Number::I32),
            (TypeId::of::<i64>(), Number::I64),
            (TypeId::of::<u32>(), Number::U32),
            (TypeId::of::<u64>(), Number::U64),
            (TypeId::of::<f32>(), Number::F32),
            (TypeId::of::<f64>(), Number::F64),
        ];
        let operations = [
            (TypeId::of::<ops::Sum>(), Operation::Sum),
            (TypeId::of::<ops::Mean>(), Operation::Mean),
            (TypeId::of::<ops::Product>(), Operation::Product),
            (TypeId::of::<ops::Min>(), Operation::Min),
            (TypeId::of::<ops::Max>(), Operation::Max),
        ];
        let (_, number) = numbers.into_iter().find(|(id, _)| *id == self.element.id)?;
        let (_, operation) = operations
            .into_iter()
            .find(|(id, _)| *id == self.operator.id)?;
        Some((number, operation))
    }
}
