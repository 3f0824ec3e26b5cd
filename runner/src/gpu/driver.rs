//! Loads the NVIDIA driver, asks it about the GPU, opens a context, and launches kernels of the
//! runner's own. All of this runs in a child process.

use std::error::Error;
use std::ffi::{CStr, c_char, c_void};
use std::{ptr, thread};

use cudarc::driver::sys::{CUdevice, CUdevice_attribute, CUresult};
use cudarc::driver::{DriverError, result, sys};

use super::description::{CudaVersion, Gpu};
use super::presence::ProbeFailure;
use crate::machine::capacity::gibibytes;
use crate::spec::DeviceProperties;

const LIBRARY: &str = "libcuda.so.1";

/// Describes the first GPU. It makes no context, which would take a fifth of a second.
pub fn describe() -> Result<Gpu, ProbeFailure> {
    load()?;
    describe_loaded().map_err(probe_failure)
}

/// Keeps the driver open until this process is killed. It makes no context, so it takes none of
/// the GPU's memory and none of its time.
pub fn stay_open() -> ! {
    // This only saves workers time. If the driver does not load, each of them reports that.
    let _ = load();
    loop {
        thread::park();
    }
}

/// Opens the primary context, which the submission's runtime will share. A GPU that is busy, or has
/// less than `needed_bytes` free, shows here, before any of the submission's code has run.
pub fn claim(needed_bytes: u64) -> Result<(), String> {
    load().map_err(|failure| failure.reason().to_owned())?;
    open_primary_context().map_err(explain)?;

    let free_bytes = free_memory().map_err(explain)? as u64;
    if free_bytes < needed_bytes {
        let free = gibibytes(free_bytes);
        let needed = gibibytes(needed_bytes);
        return Err(format!("it has {free} free, and the task needs {needed}"));
    }
    Ok(())
}

/// Tells a profiler, if there is one, that the launches from now on are of interest.
pub fn start_profiler() -> Result<(), DriverError> {
    // SAFETY: the function takes no arguments.
    unsafe { sys::cuProfilerStart() }.result()
}

/// Tells a profiler, if there is one, that the launches from now on are of no interest.
pub fn stop_profiler() -> Result<(), DriverError> {
    // SAFETY: the function takes no arguments.
    unsafe { sys::cuProfilerStop() }.result()
}

/// Whether `address` is in the GPU's memory. This process must have claimed the GPU.
pub fn is_on_device(address: u64) -> bool {
    let attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    let mut memory_type = 0u32;
    let answer = (&raw mut memory_type).cast();
    // SAFETY: this attribute is one 32-bit number, and the driver checks the address.
    let status = unsafe { sys::cuPointerGetAttribute(answer, attribute, address) };
    // The driver refuses an address that it does not know.
    status == CUresult::CUDA_SUCCESS
        && memory_type == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as u32
}

/// The properties of the first GPU.
pub(super) fn properties() -> Result<DeviceProperties, DriverError> {
    use CUdevice_attribute as Attribute;

    let device = result::device::get(0)?;
    let get = |name| attribute(device, name).map(|value| value as u64);
    Ok(DeviceProperties {
        sm_count: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        max_threads_per_sm: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        max_threads_per_block: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        max_shared_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
        warp_size: get(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
        l2_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
    })
}

/// The bytes of the GPU's memory that are free.
pub(super) fn free_memory() -> Result<usize, DriverError> {
    let (free, _total) = result::mem_get_info()?;
    Ok(free)
}

/// The name of an error, and the driver's own text for it if the driver can still give one.
pub(super) fn explain(error: DriverError) -> String {
    let status = error.0;
    match error_text(status) {
        Some(text) => format!("the NVIDIA driver reports {status:?}: {text}"),
        None => format!("the NVIDIA driver reports {status:?}"),
    }
}

/// Looks the function up by hand, since cudarc panics if a broken driver lacks it.
fn error_text(status: CUresult) -> Option<String> {
    type GetErrorString = unsafe extern "C" fn(CUresult, *mut *const c_char) -> CUresult;

    let mut text = ptr::null();
    // SAFETY: the library is loaded, since it gave the error. The function has this type in cuda.h,
    // and it leaves `text` null or points it at a static C string.
    unsafe {
        if let Ok(get_text) = sys::culib().get::<GetErrorString>("cuGetErrorString") {
            get_text(status, &raw mut text);
        }
        if text.is_null() {
            return None;
        }
        Some(CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}

fn probe_failure(error: DriverError) -> ProbeFailure {
    match error.0 {
        CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY => {
            ProbeFailure::NoDevice(explain(error))
        }
        _ => ProbeFailure::Other(explain(error)),
    }
}

/// Loads and initialises the driver. Without its library, any other call of cudarc's would panic.
fn load() -> Result<(), ProbeFailure> {
    // SAFETY: this only loads the driver's library.
    if unsafe { sys::is_culib_present() } {
        return result::init().map_err(probe_failure);
    }

    let no_such_file = format!("{LIBRARY}: cannot open shared object file: No such file");
    match loader_complaint() {
        Some(reason) if !reason.starts_with(&no_such_file) => Err(ProbeFailure::Other(format!(
            "the NVIDIA driver does not load: {reason}"
        ))),
        _ => Err(ProbeFailure::NoLibrary(format!(
            "the NVIDIA driver's {LIBRARY} is not installed"
        ))),
    }
}

/// Why the dynamic loader does not load the driver's library, which cudarc does not say.
fn loader_complaint() -> Option<String> {
    // SAFETY: this only loads the driver's library.
    let error = unsafe { libloading::Library::new(LIBRARY) }.err()?;
    Some(error.source()?.to_string())
}

fn describe_loaded() -> Result<Gpu, DriverError> {
    use CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    };

    let device = result::device::get(0)?;
    let mut version = 0;
    // SAFETY: `version` outlives the call that writes it.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    let major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    // SAFETY: `device` came from the driver.
    let memory = unsafe { result::device::total_mem(device) }?;

    Ok(Gpu {
        name: result::device::get_name(device)?,
        architecture: (10 * major + minor) as u32,
        memory: memory as u64,
        properties: properties()?,
        driver: CudaVersion::from_driver_number(version as u32),
    })
}

fn attribute(device: CUdevice, name: CUdevice_attribute) -> Result<i32, DriverError> {
    // SAFETY: every `device` in this file came from the driver.
    unsafe { result::device::get_attribute(device, name) }
}

fn open_primary_context() -> Result<(), DriverError> {
    let device = result::device::get(0)?;
    // SAFETY: the device and the context came from the driver, and the context is never released.
    unsafe {
        let context = result::primary_ctx::retain(device)?;
        result::ctx::set_current(context)
    }
}

/// A kernel of the runner's own, which the driver compiles from PTX.
pub(super) struct PtxKernel(sys::CUfunction);

impl PtxKernel {
    /// Compiles `ptx`, whose kernel must be called `run`.
    pub fn load(ptx: &str) -> Result<Self, DriverError> {
        let text = [ptx.as_bytes(), b"\0"].concat();
        // SAFETY: the text ends in a zero, and the module is never unloaded.
        let function = unsafe {
            let module = result::module::load_data(text.as_ptr().cast())?;
            result::module::get_function(module, c"run".into())?
        };
        Ok(Self(function))
    }

    /// Launches a one-dimensional grid on the default stream, with no dynamic shared memory.
    ///
    /// # Safety
    /// `arguments` must point at values that suit the kernel's parameters.
    pub unsafe fn launch(
        &self,
        blocks: u32,
        threads: u32,
        arguments: &mut [*mut c_void],
    ) -> Result<(), DriverError> {
        let grid = (blocks, 1, 1);
        let block = (threads, 1, 1);
        let stream = result::stream::null();
        // SAFETY: the kernel came from the driver, and the caller answers for the arguments.
        unsafe { result::launch_kernel(self.0, grid, block, 0, stream, arguments) }
    }
}
