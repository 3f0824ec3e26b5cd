//! NVIDIA's OpenCL driver, and the test that the OpenCL loader offers a GPU.

use std::error::Error;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::{fs, ptr};

use libloading::Library;

use crate::machine::folders;

/// The folder in which drivers register with the loader. Containers often lack NVIDIA's entry.
pub const VENDORS_FOLDER: &str = "/etc/OpenCL/vendors";

/// The name by which the dynamic loader finds NVIDIA's OpenCL driver, beside its CUDA driver.
const NVIDIA_DRIVER: &str = "libnvidia-opencl.so.1";

const CL_SUCCESS: i32 = 0;
const CL_DEVICE_TYPE_GPU: u64 = 1 << 2;

type Handle = *mut c_void;
/// `clGetPlatformIDs`.
type GetPlatforms = unsafe extern "C" fn(room: u32, platforms: *mut Handle, count: *mut u32) -> i32;
/// `clGetDeviceIDs`.
type GetDevices = unsafe extern "C" fn(
    platform: Handle,
    device_type: u64,
    room: u32,
    devices: *mut Handle,
    count: *mut u32,
) -> i32;

/// The name or the path of NVIDIA's OpenCL driver. It need not be registered with the loader.
pub fn nvidia_driver() -> PathBuf {
    registered_driver(Path::new(VENDORS_FOLDER)).unwrap_or_else(|| NVIDIA_DRIVER.into())
}

/// The path under which NVIDIA's driver is registered in `vendors`, if a file is there.
fn registered_driver(vendors: &Path) -> Option<PathBuf> {
    for entry in folders::matching(vendors, "*.icd") {
        let driver = match fs::read_to_string(&entry) {
            Ok(text) => PathBuf::from(text.trim()),
            Err(error) => {
                tracing::debug!("passing over {}: {error}", entry.display());
                continue;
            }
        };
        let is_nvidias = folders::name_of(&driver).starts_with("libnvidia-opencl");
        if is_nvidias && driver.is_absolute() && driver.is_file() {
            return Some(driver);
        }
    }
    None
}

/// Loads `driver` and `loader` for good, and checks that platform 0 has a GPU. This runs in a
/// worker, before its submission is loaded. An error is the reason for the runner.
pub fn open(loader: &Path, driver: &Path) -> Result<(), String> {
    let describe = |error: libloading::Error| error.source().unwrap_or(&error).to_string();
    let mut platform = ptr::null_mut();
    let mut device = ptr::null_mut();

    // SAFETY: both libraries are the machine's own, and are never unloaded. The functions have
    // these types in <CL/cl.h>, and each is given room for the one handle that it may write.
    let status = unsafe {
        // The loader passes over a driver that does not load, and does not say why.
        let _driver = ManuallyDrop::new(Library::new(driver).map_err(describe)?);
        let loader = ManuallyDrop::new(Library::new(loader).map_err(describe)?);
        let get_platforms: GetPlatforms = *loader.get("clGetPlatformIDs").map_err(describe)?;
        let get_devices: GetDevices = *loader.get("clGetDeviceIDs").map_err(describe)?;

        let no_count = ptr::null_mut();
        let status = get_platforms(1, &raw mut platform, no_count);
        if status != CL_SUCCESS {
            return Err(format!("its loader finds no platform (error {status})"));
        }
        get_devices(platform, CL_DEVICE_TYPE_GPU, 1, &raw mut device, no_count)
    };
    if status != CL_SUCCESS {
        return Err(format!("its first platform has no GPU (error {status})"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_registered_file_of_nvidias_replaces_the_usual_name() {
        let vendors = tempfile::tempdir().unwrap();
        let register = |entry: &str, driver: &Path| {
            let text = format!("{}\r\n", driver.display());
            fs::write(vendors.path().join(entry), text).unwrap();
        };
        let other = vendors.path().join("libpocl.so.2");
        let nvidias = vendors.path().join(NVIDIA_DRIVER);
        fs::write(&other, "").unwrap();
        register("a.icd", &other);
        register("b.icd", &nvidias);
        assert_eq!(registered_driver(vendors.path()), None);

        fs::write(&nvidias, "").unwrap();
        assert_eq!(registered_driver(vendors.path()), Some(nvidias));
    }
}
