//! Which of our reductions each pair of a predefined datatype and operator stands for.

use std::ffi::c_int;
use std::sync::LazyLock;

use alpaka::ops::{self, Loc};
use alpaka::{Element, Operator, Scalar};
use alpaka_collectives::mpi::ffi;
use alpaka_collectives::raw::{Contents, Reduction};
use num_complex::Complex;
use rustc_hash::FxHashMap;

use crate::pairs::Pair;

#[derive(Clone, Copy)]
#[repr(C)]
#[allow(dead_code, reason = "predefined.c makes the values")]
enum Class {
    Signed,
    Unsigned,
    Real,
    Complex,
    Boolean,
    Byte,
    Text,
    SignedPair,
    RealPair,
}

#[repr(C)]
struct Entry {
    handle: ffi::MPI_Datatype,
    class: Class,
    size: usize,
}

unsafe extern "C" {
    static alpaka_datatypes: [Entry; 36];
    static alpaka_operators: [ffi::MPI_Op; OPERATORS];
}

/// Sum and product, min and max, three logical, three bitwise, min-loc and max-loc.
const OPERATORS: usize = 12;

/// A handle of MPI's as a number, whether it is an `int` or a pointer.
macro_rules! key {
    ($handle:expr) => {
        $handle.0 as usize
    };
}
pub(crate) use key;

/// What we know of a predefined datatype.
pub(crate) struct Datatype {
    /// Its reductions, in the order of `alpaka_operators`.
    reductions: [Option<Reduction<'static>>; OPERATORS],
    /// The bytes of data in one element.
    pub size: usize,
    /// Where the fields lie, if this is a pair with a gap in it.
    pub gaps: Option<Pair>,
    pub contents: Contents,
}

impl Datatype {
    fn of<T: Element>() -> Self {
        Self {
            reductions: [None; OPERATORS],
            size: size_of::<T>(),
            gaps: None,
            contents: Contents::of::<T>(),
        }
    }

    fn with<T: Element, O: Operator<T::Accumulator>>(
        mut self,
        slot: usize,
        op: &'static O,
    ) -> Self {
        self.reductions[slot] = Some(Reduction::new::<T, O>(op));
        self
    }

    fn bitwise(self) -> Self {
        self.with::<u8, _>(7, &ops::BitAnd)
            .with::<u8, _>(8, &ops::BitOr)
            .with::<u8, _>(9, &ops::BitXor)
    }

    fn pair<T: Scalar>() -> Self
    where
        ops::MinLoc: Operator<<Loc<T, c_int> as Element>::Accumulator>,
        ops::MaxLoc: Operator<<Loc<T, c_int> as Element>::Accumulator>,
    {
        let pair = Self {
            size: size_of::<T>() + size_of::<c_int>(),
            gaps: Pair::with_gap::<T>(),
            ..Self::of::<Loc<T, c_int>>()
        };
        pair.with::<Loc<T, c_int>, _>(10, &ops::MinLoc)
            .with::<Loc<T, c_int>, _>(11, &ops::MaxLoc)
    }

    fn describe(entry: &Entry) -> Option<Self> {
        macro_rules! serve {
            ($start:expr, $ty:ty: $($slot:literal $op:ident),*) => {
                $start$(.with::<$ty, _>($slot, &ops::$op))*
            };
        }
        macro_rules! number {
            ($ordered:ty, $added:ty) => {{
                let ordered = serve!(Self::of::<$ordered>(), $ordered: 2 Min, 3 Max);
                serve!(ordered, $added: 0 Sum, 1 Product)
            }};
        }
        macro_rules! logical {
            ($start:expr, $ty:ty) => {
                serve!($start, $ty: 4 LogicalAnd, 5 LogicalOr, 6 LogicalXor)
            };
        }
        // Only min and max tell signed from unsigned, so the other loops are compiled once a width.
        macro_rules! integer {
            ($ordered:ty, $bits:ty) => {
                logical!(number!($ordered, $bits), $bits).bitwise()
            };
        }
        macro_rules! complex {
            ($ty:ty) => {
                serve!(Self::of::<Complex<$ty>>(), Complex<$ty>: 0 Sum, 1 Product)
            };
        }
        Some(match (entry.class, entry.size) {
            (Class::Signed, 1) => integer!(i8, u8),
            (Class::Signed, 2) => integer!(i16, u16),
            (Class::Signed, 4) => integer!(i32, u32),
            (Class::Signed, 8) => integer!(i64, u64),
            (Class::Unsigned, 1) => integer!(u8, u8),
            (Class::Unsigned, 2) => integer!(u16, u16),
            (Class::Unsigned, 4) => integer!(u32, u32),
            (Class::Unsigned, 8) => integer!(u64, u64),
            (Class::Real, 4) => number!(f32, f32),
            (Class::Real, 8) => number!(f64, f64),
            (Class::Complex, 8) => complex!(f32),
            (Class::Complex, 16) => complex!(f64),
            (Class::Boolean, 1) => logical!(Self::of::<u8>(), u8),
            (Class::Byte, 1) => Self::of::<u8>().bitwise(),
            (Class::Text, 1) => Self::of::<u8>(),
            (Class::SignedPair, 2) => Self::pair::<i16>(),
            (Class::SignedPair, 4) => Self::pair::<i32>(),
            (Class::SignedPair, 8) => Self::pair::<i64>(),
            (Class::RealPair, 4) => Self::pair::<f32>(),
            (Class::RealPair, 8) => Self::pair::<f64>(),
            _ => return None,
        })
    }

    /// The datatype behind `handle`, if it is one that we serve.
    #[inline]
    pub fn find(handle: ffi::MPI_Datatype) -> Option<&'static Self> {
        static KNOWN: LazyLock<FxHashMap<usize, Datatype>> = LazyLock::new(|| {
            // SAFETY: constants, of the types that predefined.c gives them.
            let (entries, absent) = unsafe { (&alpaka_datatypes, ffi::RSMPI_DATATYPE_NULL) };
            let present = entries.iter().filter(|entry| entry.handle != absent);
            present
                .filter_map(|entry| Some((key!(entry.handle), Datatype::describe(entry)?)))
                .collect()
        });
        KNOWN.get(&key!(handle))
    }

    /// What `operator` does to this type, if MPI defines that. A bitwise one works on bytes.
    #[inline]
    pub fn reduction(&self, operator: ffi::MPI_Op) -> Option<&Reduction<'static>> {
        // SAFETY: a constant, of the type that predefined.c gives it.
        let operators = unsafe { &alpaka_operators };
        self.reductions[operators.iter().position(|known| *known == operator)?].as_ref()
    }

    /// The distance from one element to the next.
    #[inline]
    pub fn extent(&self) -> usize {
        self.gaps.map_or(self.size, |pair| pair.extent)
    }
}
