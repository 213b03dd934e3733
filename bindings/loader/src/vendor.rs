//! What CUDA's driver and HIP's runtime have in common.
//!
//! Each function's type comes from its declaration in `cust` or `hip-sys`, and its address from
//! `dlopen`. Only the return type is replaced: those crates model it as a Rust enum, and newer
//! drivers return codes that the enums lack.

use crate::{Library, rtc::Compiler};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;

/// A `CUresult` or `hipError_t`. The codes named here are the same in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(pub c_int);

impl Status {
    /// The call succeeded.
    pub const SUCCESS: Self = Self(0);
    /// An allocation cannot be had.
    pub const OUT_OF_MEMORY: Self = Self(2);
    /// Queued work has not finished.
    pub const NOT_READY: Self = Self(600);

    /// `Ok` for success, and else the status.
    pub fn ok(self) -> Result<(), Self> {
        if self == Self::SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }
}

/// The flag for a stream that does not synchronise with the default one.
pub const STREAM_NON_BLOCKING: c_uint = 1;
/// The flag for an event that records no time.
pub const EVENT_DISABLE_TIMING: c_uint = 2;
/// The flags for pinned memory that is portable between devices and mapped into them.
pub const PINNED_PORTABLE_MAPPED: c_uint = 1 | 2;
/// The flag for unified memory that every stream may use.
pub const ATTACH_GLOBAL: c_uint = 1;

/// What a vendor reports about a device.
#[derive(Debug)]
pub struct Properties {
    /// The product name.
    pub name: String,
    /// Such as `sm_90`, or `gfx90a` with its features.
    pub architecture: String,
    /// The number of multiprocessors.
    pub compute_units: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The lanes in a warp.
    pub warp_size: u32,
    /// The most shared memory in a block.
    pub shared_bytes_per_block: usize,
    /// The size of device memory.
    pub memory_bytes: usize,
    /// Whether the host may use unified memory while kernels run.
    pub has_unified_memory: bool,
    /// The compiler for it, or why there is none.
    pub compiler: Result<Compiler, String>,
}

/// CUDA or HIP: the types and calls in which they differ.
pub trait Vendor: Sized + Send + Sync + 'static {
    /// The maker's PCI id.
    const PCI_ID: u32;
    /// What a stream handle points to.
    type Stream;
    /// What an event handle points to.
    type Event;
    /// What a module handle points to.
    type Module;
    /// What a function handle points to.
    type Function;
    /// An address on the device, of a pointer's size.
    type Pointer: Copy;
    /// A 32-bit value to fill memory with.
    type Word;

    /// Loads and initialises the runtime, or says why that cannot be done.
    fn load() -> Result<Self, String>;
    /// The calls that both vendors have.
    fn calls(&self) -> &Calls<Self>;
    /// The driver's version.
    fn version(&self) -> String;
    /// The number of devices.
    fn device_count(&self) -> usize;
    /// Asks about a device, without opening it.
    fn properties(&self, device: usize) -> Result<Properties, Status>;
    /// Directs this thread's calls to the device's primary context.
    fn activate(&self, device: usize) -> Status;
    /// The name of a status, if the driver knows it.
    fn status_name(&self, status: Status) -> Option<String>;
    /// An address, as the calls take it.
    fn pointer(address: *const u8) -> Self::Pointer;
    /// A fill value, as the calls take it.
    fn word(bits: u32) -> Self::Word;

    /// Queues a copy in the direction that the addresses imply.
    ///
    /// # Safety
    /// The stream must be live, and the memory valid until the copy has run.
    unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        stream: *mut Self::Stream,
    ) -> Status;

    /// Queues a copy of `[width in bytes, rows]`. Each address comes with its pitch.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn copy_rows(
        &self,
        to: (*mut u8, usize),
        from: (*const u8, usize),
        size: [usize; 2],
        stream: *mut Self::Stream,
    ) -> Status;

    /// A status, in words and as a number.
    fn describe(&self, status: Status) -> String {
        format!(
            "{} (code {})",
            self.status_name(status)
                .as_deref()
                .unwrap_or("unknown error"),
            status.0
        )
    }
}

/// The type of a function that returns a [`Status`].
macro_rules! call {
    ($($argument:ty),*) => { unsafe extern "C" fn($($argument),*) -> $crate::vendor::Status };
}
pub(crate) use call;

type Words = *mut *mut c_void;

/// The calls whose arguments and meaning are the same for both vendors.
#[allow(missing_docs, reason = "each is the vendor's function of that name")]
#[allow(clippy::type_complexity)]
pub struct Calls<V: Vendor> {
    pub stream_create: call!(*mut *mut V::Stream, c_uint),
    pub stream_destroy: call!(*mut V::Stream),
    pub stream_synchronize: call!(*mut V::Stream),
    pub stream_wait_event: call!(*mut V::Stream, *mut V::Event, c_uint),
    pub event_create: call!(*mut *mut V::Event, c_uint),
    pub event_destroy: call!(*mut V::Event),
    pub event_record: call!(*mut V::Event, *mut V::Stream),
    pub event_query: call!(*mut V::Event),
    pub event_synchronize: call!(*mut V::Event),
    pub event_elapsed_time: call!(*mut f32, *mut V::Event, *mut V::Event),
    pub malloc: call!(*mut V::Pointer, usize),
    pub malloc_managed: call!(*mut V::Pointer, usize, c_uint),
    pub malloc_host: call!(*mut *mut c_void, usize, c_uint),
    pub free: call!(V::Pointer),
    pub free_host: call!(*mut c_void),
    pub memset_8: call!(V::Pointer, u8, usize, *mut V::Stream),
    pub memset_16: call!(V::Pointer, u16, usize, *mut V::Stream),
    pub memset_32: call!(V::Pointer, V::Word, usize, *mut V::Stream),
    pub module_load_data: call!(*mut *mut V::Module, *const c_void),
    pub module_get_function: call!(*mut *mut V::Function, *mut V::Module, *const c_char),
    pub launch_host_func: call!(
        *mut V::Stream,
        Option<unsafe extern "C" fn(*mut c_void)>,
        *mut c_void
    ),
    pub launch_kernel: call!(
        *mut V::Function,
        u32,
        u32,
        u32,
        u32,
        u32,
        u32,
        u32,
        *mut V::Stream,
        Words,
        Words
    ),
}

/// A function pointer as `cust` or `hip-sys` declares it.
pub(crate) trait Declared {
    /// The same, returning a [`Status`].
    type Call: Copy;
}

macro_rules! declared {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<R, $first, $($rest),*> Declared for unsafe extern "C" fn($first, $($rest),*) -> R {
            type Call = call!($first $(, $rest)*);
        }
        declared!($($rest)*);
    };
}
declared!(A B C D E F G H I J K);

pub(crate) const fn type_of<F: Copy>(_: F) -> PhantomData<F> {
    PhantomData
}

/// Looks up the function `name`, which was declared with the type `F`.
pub(crate) fn look_up<F: Declared>(
    library: Library,
    name: &str,
    _: PhantomData<F>,
) -> Result<F::Call, String> {
    // SAFETY: `bind!`, the only caller, takes the name and the type from one declaration, and a C
    // enum is returned as an `int` is.
    unsafe { library.function(name) }
}

/// Finds `sys::$name`, which has one `_` per argument. Naming it only in a constant keeps the
/// linker from seeing a reference to it.
macro_rules! bind {
    ($library:expr, $name:ident($($argument:ty),*)) => {
        $crate::vendor::look_up($library, stringify!($name), const {
            $crate::vendor::type_of(sys::$name as unsafe extern "C" fn($($argument),*) -> _)
        })?
    };
}
pub(crate) use bind;

/// The text in a C array, up to its first zero.
pub(crate) fn text(array: &[c_char]) -> String {
    let bytes: Vec<u8> = array
        .iter()
        .map(|c| c.to_ne_bytes()[0])
        .take_while(|c| *c != 0)
        .collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A copy of a C string, or `None` for null.
pub(crate) unsafe fn owned(text: *const c_char) -> Option<String> {
    // SAFETY: the caller passes null or a C string.
    let text = unsafe { (!text.is_null()).then(|| CStr::from_ptr(text)) }?;
    Some(text.to_string_lossy().into_owned())
}
