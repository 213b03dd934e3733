//! NVRTC and hipRTC, which have one interface under two prefixes. Neither needs a GPU.

use crate::{Library, Search, cache};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

type Program = *mut c_void;
type Texts = *const *const c_char;

/// A compiler, set up for one architecture and for Rust's floating-point rules.
#[derive(Debug)]
pub struct Compiler {
    library: Library,
    prefix: &'static str,
    /// The word in the names of the functions that fetch the result.
    output: &'static str,
    file: PathBuf,
    options: Vec<String>,
}

/// The result of a compilation.
#[derive(Debug)]
pub struct Compiled {
    /// What the driver loads.
    pub image: Vec<u8>,
    /// The compiler's remarks.
    pub log: String,
}

impl Compiler {
    /// NVRTC for `sm_{architecture}`, no newer than a driver of CUDA `driver_major` can serve.
    pub fn nvrtc(architecture: i32, driver_major: i32) -> Result<Self, String> {
        const SEARCH: Search = Search {
            variables: &["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"],
            roots: &["/usr/local/cuda", "/opt/cuda"],
            runtime: Some("nvrtc"),
        };
        let versions = [
            (13, "libnvrtc.so.13"),
            (12, "libnvrtc.so.12"),
            (11, "libnvrtc.so.11.2"),
        ];
        let usable = versions
            .iter()
            .filter(|(major, _)| *major <= driver_major.max(11));
        let names: Vec<&str> = usable.map(|(_, name)| *name).collect();
        let mut compiler = Self::open(SEARCH, &names, "nvrtc", "cuda")?;
        let (major, minor) = compiler.version()?;
        // NVRTC opens this by its bare name, which finds it only if it is loaded already.
        _ = Library::open(
            &compiler
                .file
                .with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")),
        );

        let known = compiler.nvrtc_architectures()?;
        let Some(nearest) = known
            .into_iter()
            .filter(|known| *known <= architecture)
            .max()
        else {
            return Err(format!(
                "NVRTC {major}.{minor} no longer supports sm_{architecture}; put an older one on LD_LIBRARY_PATH"
            ));
        };
        // For a GPU newer than the compiler, the driver finishes the job from PTX.
        let (target, output) = if nearest == architecture {
            ("sm", "CUBIN")
        } else {
            ("compute", "PTX")
        };
        compiler.output = output;
        Ok(compiler.with_options([
            &format!("--gpu-architecture={target}_{nearest}"),
            "--std=c++17",
            "--fmad=false",
            "--ftz=false",
            "--prec-div=true",
            "--prec-sqrt=true",
        ]))
    }

    /// hipRTC for an architecture such as `gfx90a` or `gfx90a:sramecc+:xnack-`.
    pub fn hiprtc(architecture: &str) -> Result<Self, String> {
        let names = ["libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5"];
        let compiler = Self::open(ROCM, &names, "hiprtc", "hip")?;
        let processor = architecture.split(':').next().unwrap_or_default();
        // hipRTC crashes the process on an architecture that it does not know.
        if amd_processors(&compiler.file)
            .is_some_and(|known| !known.iter().any(|name| name == processor))
        {
            let file = compiler.file.display();
            return Err(format!(
                "{file} does not know {processor}; install a newer ROCm"
            ));
        }
        Ok(compiler.with_options([
            &format!("--offload-arch={architecture}"),
            "-std=c++17",
            "-O3",
            // With these markers, a `goto` out of a loop keeps hipRTC 6.3 from unrolling it.
            "-Xclang",
            "-disable-lifetime-markers",
            // It would cut each 128-bit access in two, to suit packed arithmetic.
            "-fno-slp-vectorize",
            "-ffp-contract=off",
            "-fno-gpu-flush-denormals-to-zero",
            "-fhip-fp32-correctly-rounded-divide-sqrt",
        ]))
    }

    /// Adds command-line options.
    #[must_use]
    pub fn with_options<'a>(mut self, options: impl IntoIterator<Item = &'a str>) -> Self {
        self.options.extend(options.into_iter().map(str::to_owned));
        self
    }

    /// Makes NVRTC's image the PTX that the machine code was made from.
    #[must_use]
    pub fn keeping_ptx(self) -> Self {
        Self {
            output: "PTX",
            ..self
        }
    }

    /// The compiler's build and options: all that a result depends on, beside the source.
    pub fn identity(&self) -> String {
        format!(
            "{} {:?} {:?}",
            cache::identity(&self.file),
            self.version(),
            self.options
        )
    }

    /// Compiles `source`. The error is the compiler's log.
    pub fn compile(&self, source: &str) -> Result<Compiled, String> {
        type Create = unsafe extern "C" fn(
            *mut Program,
            *const c_char,
            *const c_char,
            c_int,
            Texts,
            Texts,
        ) -> c_int;
        let text = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let source = text(source)?;
        let options = self
            .options
            .iter()
            .map(|option| text(option))
            .collect::<Result<Vec<_>, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the signatures are those of nvrtc.h and hiprtc.h, the strings outlive the calls,
        // and the program is used only between its creation and its destruction.
        unsafe {
            let create: Create = self.function("CreateProgram")?;
            let compile: unsafe extern "C" fn(Program, c_int, Texts) -> c_int =
                self.function("CompileProgram")?;
            let destroy: unsafe extern "C" fn(*mut Program) -> c_int =
                self.function("DestroyProgram")?;
            let mut program = null_mut();
            self.check(create(
                &mut program,
                source.as_ptr(),
                c"kernel.cu".as_ptr(),
                0,
                null(),
                null(),
            ))?;
            let compiled = self.check(compile(program, options.len() as c_int, options.as_ptr()));
            let log = self.fetch(program, "ProgramLog").unwrap_or_default();
            let log = String::from_utf8_lossy(&log)
                .trim_end_matches('\0')
                .to_owned();
            let image = compiled.and_then(|()| self.fetch(program, self.output));
            destroy(&mut program);
            match image {
                Ok(image) => Ok(Compiled { image, log }),
                Err(status) => Err(format!("{status}\n{log}")),
            }
        }
    }

    fn open(
        search: Search,
        names: &[&str],
        prefix: &'static str,
        backend: &str,
    ) -> Result<Self, String> {
        let library = search.open(names).map_err(|why| {
            format!("{why}; `cargo xtask select-backend {backend} --install` fetches it")
        })?;
        let file = library.file_of(&format!("{prefix}Version"))?;
        Ok(Self {
            library,
            prefix,
            output: "Code",
            file,
            options: Vec::new(),
        })
    }

    fn version(&self) -> Result<(c_int, c_int), String> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the signature is the header's, and both pointers are valid.
        self.check(unsafe {
            self.function::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("Version")?(
                &mut major, &mut minor,
            )
        })?;
        Ok((major, minor))
    }

    fn nvrtc_architectures(&self) -> Result<Vec<c_int>, String> {
        type Get = unsafe extern "C" fn(*mut c_int) -> c_int;
        let mut count = 0;
        // SAFETY: the signatures are the header's, and the list has the length that NVRTC asked for.
        unsafe {
            self.check(self.function::<Get>("GetNumSupportedArchs")?(&mut count))?;
            let mut known = vec![0; count as usize];
            self.check(self.function::<Get>("GetSupportedArchs")?(
                known.as_mut_ptr(),
            ))?;
            Ok(known)
        }
    }

    /// Calls `Get{what}Size` and `Get{what}` on a live program.
    unsafe fn fetch(&self, program: Program, what: &str) -> Result<Vec<u8>, String> {
        type Get<T> = unsafe extern "C" fn(Program, *mut T) -> c_int;
        let mut size = 0;
        // SAFETY: every such pair has these signatures, and the buffer has the size asked for.
        unsafe {
            self.check(self.function::<Get<usize>>(&format!("Get{what}Size"))?(
                program, &mut size,
            ))?;
            let mut bytes = vec![0; size];
            if size > 0 {
                self.check(self.function::<Get<u8>>(&format!("Get{what}"))?(
                    program,
                    bytes.as_mut_ptr(),
                ))?;
            }
            Ok(bytes)
        }
    }

    fn check(&self, status: c_int) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the signature is the header's, and the result is a static string for any status.
        let name = unsafe {
            CStr::from_ptr(self
                .function::<unsafe extern "C" fn(c_int) -> *const c_char>(
                    "GetErrorString",
                )?(status))
        };
        Err(name.to_string_lossy().into_owned())
    }

    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.library.function(&format!("{}{name}", self.prefix)) }
    }
}

/// Where ROCm's libraries may be.
pub(crate) const ROCM: Search = Search {
    variables: &["HIP_PATH", "ROCM_PATH"],
    roots: &["/opt/rocm"],
    runtime: Some("hiprtc"),
};

/// The processors known to the code object manager that lies beside `hiprtc`, if one does.
fn amd_processors(hiprtc: &Path) -> Option<Vec<String>> {
    let comgr = ["libamd_comgr.so.3", "libamd_comgr.so.2"]
        .iter()
        .find_map(|name| Library::open(&hiprtc.with_file_name(name)).ok())?;
    // SAFETY: the signatures are those of amd_comgr.h, and a name that it gives is a static string.
    unsafe {
        let count: unsafe extern "C" fn(*mut usize) -> c_int =
            comgr.function("amd_comgr_get_isa_count").ok()?;
        let name: unsafe extern "C" fn(usize, *mut *const c_char) -> c_int =
            comgr.function("amd_comgr_get_isa_name").ok()?;
        let mut total = 0;
        count(&mut total);
        let processor = |index| {
            let mut text = null();
            let isa =
                (name(index, &mut text) == 0).then(|| CStr::from_ptr(text).to_string_lossy())?;
            Some(isa.split_once("--")?.1.to_owned())
        };
        (0..total).map(processor).collect()
    }
}
