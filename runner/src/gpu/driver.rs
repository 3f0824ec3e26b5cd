//! Calls into the NVIDIA driver.

use std::sync::Arc;

use cudarc::driver::{CudaContext, DriverError, result, sys};

use super::{CudaVersion, Gpu};
use crate::machine::capacity::gibibytes;

/// The error's own name: asking the driver for its text fails when the driver is the trouble.
fn explain(error: DriverError) -> String {
    match error.0 {
        sys::CUresult::CUDA_ERROR_NO_DEVICE => "the NVIDIA driver sees no device".into(),
        sys::CUresult::CUDA_ERROR_STUB_LIBRARY => "libcuda.so is a toolkit's stub, not the driver".into(),
        other => format!("the NVIDIA driver reports {other:?}"),
    }
}

fn load() -> Result<(), String> {
    // SAFETY: this only loads the driver's library. Without it, any other call would panic.
    if unsafe { sys::is_culib_present() } {
        result::init().map_err(explain)
    } else {
        Err("no NVIDIA driver is installed".into())
    }
}

/// Makes no context, which would take a fifth of a second.
pub fn describe() -> Result<Gpu, String> {
    use sys::CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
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
            driver: CudaVersion { major: version as u32 / 1000, minor: version as u32 % 1000 / 10 },
        })
    };
    query().map_err(explain)
}

/// Opens the context that the submission's runtime will share. A GPU that is busy or short of
/// memory shows here, before any of the submission's code has run.
pub fn claim(needed_bytes: u64) -> Result<Arc<CudaContext>, String> {
    load()?;
    let context = CudaContext::new(0).map_err(explain)?;
    match result::mem_get_info().map_err(explain)? {
        (free, _) if (free as u64) < needed_bytes => {
            Err(format!("it has {} free, and the task needs {}", gibibytes(free as u64), gibibytes(needed_bytes)))
        }
        _ => Ok(context),
    }
}
