//! The parts of OpenCL that a machine must provide, and the errors for one that lacks them.

use crate::error::Error;

/// The header of the C interface.
pub const MAIN_HEADER: &str = "CL/cl.h";

/// The headers of Khronos's that a submission may count on.
const HEADERS: [&str; 9] = [
    MAIN_HEADER,
    "CL/opencl.h",
    "CL/cl_ext.h",
    "CL/cl_half.h",
    "CL/cl_platform.h",
    "CL/cl_version.h",
    "CL/cl.hpp",
    "CL/cl2.hpp",
    "CL/opencl.hpp",
];

/// Whether `header` is one of OpenCL's, which the machine must provide.
pub fn is_header(header: &str) -> bool {
    HEADERS.contains(&header)
}

/// The error for a machine that lacks this header of OpenCL's.
pub fn missing_header(header: &str) -> Error {
    not_installed(&format!("OpenCL's header <{header}>"))
}

/// The error for a machine that lacks this part of OpenCL.
pub fn not_installed(part: &str) -> Error {
    Error::machine(
        format!("{part} is not installed"),
        "install OpenCL's headers and loader, for example with \
         `sudo apt install opencl-headers ocl-icd-opencl-dev`; with no GPU, add `oclgrind`",
    )
}
