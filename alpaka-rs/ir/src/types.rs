//! How data lies in memory.

/// A value that fits a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "named after the Rust types")]
pub enum Primitive {
    Bool,
    U8,
    U16,
    U32,
    /// Also `usize`.
    U64,
    I8,
    I16,
    I32,
    /// Also `isize`.
    I64,
    F16,
    Bf16,
    F32,
    F64,
    /// An address, counted in bytes.
    Address,
}

impl Primitive {
    /// The size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::Address => 8,
        }
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether it is an integer.
    pub const fn is_int(self) -> bool {
        self.is_signed() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether it is a floating-point number of any width.
    pub const fn is_float(self) -> bool {
        self.is_half() || matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is `f16` or `bf16`.
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }
}

/// The layout of a Rust type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// A number or a `bool`.
    Primitive(Primitive),
    /// A raw pointer.
    Pointer {
        /// What it points to.
        to: Box<Type>,
        /// Whether nothing writes that memory while a kernel runs.
        frozen: bool,
    },
    /// An array of this many elements.
    Array(Box<Type>, usize),
    /// A struct or a tuple.
    Record {
        /// The size in bytes, with padding.
        size: usize,
        /// The fields. Those of a tuple are named by their position.
        fields: Vec<Field>,
    },
}

/// A field of a [`Type::Record`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The name, without `r#`.
    pub name: &'static str,
    /// The distance from the start of the record, in bytes.
    pub offset: usize,
    /// The field's own layout.
    pub ty: Type,
}

impl Type {
    /// The record `T`, from each field's name, offset and layout.
    pub fn record<T>(fields: impl IntoIterator<Item = (&'static str, usize, Type)>) -> Self {
        let field = |(name, offset, ty)| Field { name, offset, ty };
        Self::Record {
            size: size_of::<T>(),
            fields: fields.into_iter().map(field).collect(),
        }
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Primitive(primitive) => primitive.size(),
            Self::Pointer { .. } => Primitive::Address.size(),
            Self::Array(element, len) => element.size() * len,
            Self::Record { size, .. } => *size,
        }
    }

    /// The offset and kind of every primitive inside, in the order of declaration. Bytes that none
    /// of them covers are padding.
    pub fn leaves(&self) -> Vec<(usize, Primitive)> {
        let inside = |base: usize, ty: &Type| {
            let leaves = ty.leaves().into_iter();
            leaves.map(move |(offset, leaf)| (base + offset, leaf))
        };
        match self {
            Self::Primitive(primitive) => vec![(0, *primitive)],
            Self::Pointer { .. } => vec![(0, Primitive::Address)],
            Self::Array(element, len) => (0..*len)
                .flat_map(|index| inside(index * element.size(), element))
                .collect(),
            Self::Record { fields, .. } => fields
                .iter()
                .flat_map(|field| inside(field.offset, &field.ty))
                .collect(),
        }
    }
}
