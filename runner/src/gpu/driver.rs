//! Calls into the NVIDIA driver.

use std::error::Error;
use std::ffi::{CStr, c_char, c_void};

use cudarc::driver::{DriverError, result, sys};

use super::presence::Failure;
use super::{CudaVersion, Gpu};
use crate::machine::capacity::gibibytes;
use crate::spec::Properties;

/// The driver's name for the error, and its own words if it can still give them.
pub(super) fn explain(error: DriverError) -> String {
    type GetText = unsafe extern "C" fn(sys::CUresult, *mut *const c_char) -> sys::CUresult;
    let mut text = std::ptr::null();
    // SAFETY: the library is loaded, since it gave the error. The type is that in cuda.h, and the text is static.
    let words = unsafe {
        if let Ok(get_text) = sys::culib().get::<GetText>("cuGetErrorString") {
            get_text(error.0, &raw mut text);
        }
        if text.is_null() {
            String::new()
        } else {
            format!(": {}", CStr::from_ptr(text).to_string_lossy())
        }
    };
    format!("the NVIDIA driver reports {:?}{words}", error.0)
}

fn failure(error: DriverError) -> Failure {
    use sys::CUresult::{CUDA_ERROR_NO_DEVICE, CUDA_ERROR_STUB_LIBRARY};
    match error.0 {
        CUDA_ERROR_NO_DEVICE | CUDA_ERROR_STUB_LIBRARY => Failure::NoDevice(explain(error)),
        _ => Failure::Other(explain(error)),
    }
}

fn load() -> Result<(), Failure> {
    const LIBRARY: &str = "libcuda.so.1";
    // SAFETY: this only loads the driver's library. Without it, any other call would panic.
    if unsafe { sys::is_culib_present() } {
        return result::init().map_err(failure);
    }
    // SAFETY: the same load again, for the loader's reason.
    let refusal = unsafe { libloading::Library::new(LIBRARY) }.err();
    match refusal
        .as_ref()
        .and_then(Error::source)
        .map(ToString::to_string)
    {
        Some(reason)
            if !reason.starts_with(&format!(
                "{LIBRARY}: cannot open shared object file: No such file"
            )) =>
        {
            Err(Failure::Other(format!(
                "the NVIDIA driver does not load: {reason}"
            )))
        }
        _ => Err(Failure::NoLibrary(format!(
            "the NVIDIA driver's {LIBRARY} is not installed"
        ))),
    }
}

pub fn properties() -> Result<Properties, DriverError> {
    use sys::CUdevice_attribute::*;
    let device = result::device::get(0)?;
    // SAFETY: `device` came from the driver.
    let get = |attribute| {
        unsafe { result::device::get_attribute(device, attribute) }.map(|value| value as u64)
    };
    Ok(Properties {
        sm_count: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        max_threads_per_sm: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        max_threads_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        max_shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
        warp_size: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
        l2_bytes: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
    })
}

/// Makes no context, which would take a fifth of a second.
pub fn describe() -> Result<Gpu, Failure> {
    use sys::CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
    };
    load()?;
    let query = || {
        let (device, mut version) = (result::device::get(0)?, 0);
        // SAFETY: `device` came from the driver, and `version` outlives the call that writes it.
        let (major, minor, memory) = unsafe {
            sys::cuDriverGetVersion(&raw mut version).result()?;
            (
                result::device::get_attribute(device, MAJOR)?,
                result::device::get_attribute(device, MINOR)?,
                result::device::total_mem(device)?,
            )
        };
        Ok(Gpu {
            name: result::device::get_name(device)?,
            architecture: (10 * major + minor) as u32,
            memory: memory as u64,
            properties: properties()?,
            driver: CudaVersion {
                major: version as u32 / 1000,
                minor: version as u32 % 1000 / 10,
            },
        })
    };
    query().map_err(failure)
}

/// Makes no context, so it takes none of the GPU's memory and none of its time.
pub fn stay_open() -> ! {
    let _ = load();
    loop {
        std::thread::park();
    }
}

/// Opens the context that the submission's runtime will share. A GPU that is busy or short of
/// memory shows here, before any of the submission's code has run.
pub fn claim(needed_bytes: u64) -> Result<(), String> {
    load().map_err(|failure| failure.reason().to_owned())?;
    // SAFETY: the device and the context came from the driver, and the context is never released.
    let open = || unsafe {
        result::ctx::set_current(result::primary_ctx::retain(result::device::get(0)?)?)
    };
    open().map_err(explain)?;
    match result::mem_get_info().map_err(explain)? {
        (free, _) if (free as u64) < needed_bytes => Err(format!(
            "it has {} free, and the task needs {}",
            gibibytes(free as u64),
            gibibytes(needed_bytes)
        )),
        _ => Ok(()),
    }
}

/// The kernel `run` of a module that the driver compiles.
pub struct Kernel(sys::CUfunction);

impl Kernel {
    pub fn load(ptx: &str) -> Result<Self, DriverError> {
        let text = [ptx.as_bytes(), b"\0"].concat();
        // SAFETY: the text ends in a zero, and the module is never unloaded.
        unsafe {
            result::module::get_function(
                result::module::load_data(text.as_ptr().cast())?,
                c"run".into(),
            )
        }
        .map(Self)
    }

    /// # Safety
    /// `arguments` point at values that suit the kernel.
    pub unsafe fn launch(
        &self,
        blocks: u32,
        threads: u32,
        arguments: &mut [*mut c_void],
    ) -> Result<(), DriverError> {
        // SAFETY: the caller's promise.
        unsafe {
            result::launch_kernel(
                self.0,
                (blocks, 1, 1),
                (threads, 1, 1),
                0,
                result::stream::null(),
                arguments,
            )
        }
    }
}

/// Tells a profiler, if one looks on, which launches are of interest.
pub fn profile(is_on: bool) -> Result<(), DriverError> {
    // SAFETY: they take no arguments.
    unsafe {
        if is_on {
            sys::cuProfilerStart()
        } else {
            sys::cuProfilerStop()
        }
    }
    .result()
}

/// For a process that has claimed the GPU.
pub fn is_on_device(address: u64) -> bool {
    let (mut kind, asked) = (
        0u32,
        sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
    );
    // SAFETY: this attribute is one 32-bit number, and the driver checks the address.
    let found = unsafe { sys::cuPointerGetAttribute((&raw mut kind).cast(), asked, address) };
    found.result().is_ok() && kind == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as u32
}
