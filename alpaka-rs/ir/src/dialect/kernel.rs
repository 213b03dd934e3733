//! A kernel as the emitter hands it over: C++ that is the same in every dialect.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The `u8*` through which a body reaches its launch-sized shared memory, aligned to 16 bytes.
pub const DYNAMIC_SHARED: &str = "ak_shared";

/// One kernel's signature and body.
///
/// The text may use the type names `u8` to `u64`, `i8` to `i64`, `f32` and `f64`, and the helpers
/// in the namespace `ak`. Names that start with `ak_` or `AK_` belong to the prelude.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KernelSource {
    /// The name for people: any text. The entry point and dump files are named after it.
    pub name: String,
    /// The parameters, in the order that a launch gives them.
    pub params: Vec<Param>,
    /// The block-shared arrays of fixed size. They start uninitialised.
    pub shared: Vec<SharedArray>,
    /// Whether the body uses [`DYNAMIC_SHARED`].
    pub dynamic_shared: bool,
    /// The most threads per block that any launch asks for.
    pub max_threads: u32,
    /// The statements between the braces.
    pub body: String,
}

impl KernelSource {
    /// The kernel's symbol, which is also safe as a file name. Different kernels get different ones.
    pub fn entry_point(&self) -> String {
        let words = self.name.split(|c: char| !c.is_ascii_alphanumeric());
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        format!("ak_{:.80}_{:016x}", words.join("_"), hasher.finish())
    }

    /// Whether the kernel computes in `f64`, which not every device can.
    pub fn uses_f64(&self) -> bool {
        self.mentions(&["f64", "f16_to_f64", "bf16_to_f64"])
    }

    /// Whether the kernel's types or code, outside of comments, hold one of these identifiers.
    pub(super) fn mentions(&self, identifiers: &[&str]) -> bool {
        let params = self.params.iter().map(|param| param.ty.as_str());
        let shared = self.shared.iter().map(|array| array.ty.as_str());
        let code = self.body.lines().filter_map(|line| line.split("//").next());
        (params.chain(shared).chain(code))
            .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
            .any(|word| identifiers.contains(&word))
    }
}

/// A kernel's parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// The C++ type, such as `u64` or `const f32* __restrict__`.
    pub ty: String,
    /// A C++ identifier.
    pub name: String,
    /// How a launch passes it.
    pub kind: ParamKind,
}

/// How a launch passes a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParamKind {
    /// An address that the device can reach, or null.
    Pointer,
    /// A number of 1, 2, 4 or 8 bytes. A `bool` travels as a `u8`.
    Scalar(u8),
}

/// A block-shared array, aligned to 16 bytes, that the body indexes by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SharedArray {
    /// The C++ type of an element.
    pub ty: String,
    /// A C++ identifier.
    pub name: String,
    /// The number of elements.
    pub len: usize,
}
