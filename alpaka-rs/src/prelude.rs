//! What a program needs, in one import: `use alpaka::prelude::*;`.

pub use crate::ops::{Max, Mean, Min, Product, Sum};
pub use crate::{Acc, ScalarView, View, ViewMut, kernel};
pub use crate::{AnyApi, Api, Cpu, Cuda, DeviceKind, Hip, OneApi};
pub use crate::{Atomic, AtomicView, Buffers, Philox, ScatterView};
pub use crate::{Buffer, DeviceScalar, MemoryKind, Span, SpanMut};
pub use crate::{Complex, Element, Float, Int, Loc, Number, Operator, Scalar, bf16, device, f16};
pub use crate::{Device, Event, Queue};
pub use crate::{Function, closure};
pub use crate::{Shared, Tile1, Tile2, Tile3, per_tile, segments};
