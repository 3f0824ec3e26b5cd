//! The names of OpenCL's error codes, and what a student can do about the usual ones.

/// The names of the codes from -1 down to -19.
const RUNTIME_ERRORS: [&str; 19] = [
    "CL_DEVICE_NOT_FOUND",
    "CL_DEVICE_NOT_AVAILABLE",
    "CL_COMPILER_NOT_AVAILABLE",
    "CL_MEM_OBJECT_ALLOCATION_FAILURE",
    "CL_OUT_OF_RESOURCES",
    "CL_OUT_OF_HOST_MEMORY",
    "CL_PROFILING_INFO_NOT_AVAILABLE",
    "CL_MEM_COPY_OVERLAP",
    "CL_IMAGE_FORMAT_MISMATCH",
    "CL_IMAGE_FORMAT_NOT_SUPPORTED",
    "CL_BUILD_PROGRAM_FAILURE",
    "CL_MAP_FAILURE",
    "CL_MISALIGNED_SUB_BUFFER_OFFSET",
    "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
    "CL_COMPILE_PROGRAM_FAILURE",
    "CL_LINKER_NOT_AVAILABLE",
    "CL_LINK_PROGRAM_FAILURE",
    "CL_DEVICE_PARTITION_FAILED",
    "CL_KERNEL_ARG_INFO_NOT_AVAILABLE",
];

/// The names of the codes from -30 down to -64.
const INVALID_ARGUMENTS: [&str; 35] = [
    "CL_INVALID_VALUE",
    "CL_INVALID_DEVICE_TYPE",
    "CL_INVALID_PLATFORM",
    "CL_INVALID_DEVICE",
    "CL_INVALID_CONTEXT",
    "CL_INVALID_QUEUE_PROPERTIES",
    "CL_INVALID_COMMAND_QUEUE",
    "CL_INVALID_HOST_PTR",
    "CL_INVALID_MEM_OBJECT",
    "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR",
    "CL_INVALID_IMAGE_SIZE",
    "CL_INVALID_SAMPLER",
    "CL_INVALID_BINARY",
    "CL_INVALID_BUILD_OPTIONS",
    "CL_INVALID_PROGRAM",
    "CL_INVALID_PROGRAM_EXECUTABLE",
    "CL_INVALID_KERNEL_NAME",
    "CL_INVALID_KERNEL_DEFINITION",
    "CL_INVALID_KERNEL",
    "CL_INVALID_ARG_INDEX",
    "CL_INVALID_ARG_VALUE",
    "CL_INVALID_ARG_SIZE",
    "CL_INVALID_KERNEL_ARGS",
    "CL_INVALID_WORK_DIMENSION",
    "CL_INVALID_WORK_GROUP_SIZE",
    "CL_INVALID_WORK_ITEM_SIZE",
    "CL_INVALID_GLOBAL_OFFSET",
    "CL_INVALID_EVENT_WAIT_LIST",
    "CL_INVALID_EVENT",
    "CL_INVALID_OPERATION",
    "CL_INVALID_GL_OBJECT",
    "CL_INVALID_BUFFER_SIZE",
    "CL_INVALID_MIP_LEVEL",
    "CL_INVALID_GLOBAL_WORK_SIZE",
    "CL_INVALID_PROPERTY",
];

/// The name of the error with this code, as <CL/cl.h> has it.
pub(super) fn name(code: i32) -> Option<&'static str> {
    let number = code.unsigned_abs() as usize;
    match code {
        -19..=-1 => Some(RUNTIME_ERRORS[number - 1]),
        -64..=-30 => Some(INVALID_ARGUMENTS[number - 30]),
        _ => None,
    }
}

/// What to do about a call that returned the error with this code.
pub(super) fn help(code: i32) -> &'static str {
    match name(code).unwrap_or_default() {
        "CL_DEVICE_NOT_FOUND" | "CL_INVALID_PLATFORM" | "CL_INVALID_DEVICE" => {
            "there is one platform, with one device: take platform 0, and CL_DEVICE_TYPE_GPU"
        }
        "CL_INVALID_WORK_GROUP_SIZE" | "CL_INVALID_WORK_ITEM_SIZE" => {
            "round the global size up to a multiple of the local size, and keep a work-group \
             within CL_DEVICE_MAX_WORK_GROUP_SIZE"
        }
        "CL_INVALID_BUFFER_SIZE" | "CL_INVALID_GLOBAL_WORK_SIZE" => {
            "see that the size is not 0: return early where there is nothing to compute"
        }
        "CL_INVALID_KERNEL_NAME" => "spell the kernel's name as its source does",
        "CL_INVALID_KERNEL_ARGS" => "call clSetKernelArg for each of the kernel's parameters",
        "CL_INVALID_ARG_SIZE" | "CL_INVALID_ARG_INDEX" | "CL_INVALID_ARG_VALUE" => {
            "give each argument the index and the size of its parameter: an `int` has 4 bytes, \
             a `size_t` 8, and a buffer `sizeof(cl_mem)`"
        }
        "CL_INVALID_HOST_PTR" => {
            "pass a host pointer with CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR, and with no \
             other flag"
        }
        "CL_INVALID_VALUE" => {
            "check its arguments: sizes count bytes, are not 0, and must fit in the buffer"
        }
        "CL_OUT_OF_RESOURCES" | "CL_MEM_OBJECT_ALLOCATION_FAILURE" | "CL_OUT_OF_HOST_MEMORY" => {
            "ask for less memory or for smaller work-groups, and release what each call creates"
        }
        _ => "check what this call is given, and what each earlier call returns",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ranges_of_codes_have_their_names() {
        assert_eq!(name(-1), Some("CL_DEVICE_NOT_FOUND"));
        assert_eq!(name(-11), Some("CL_BUILD_PROGRAM_FAILURE"));
        assert_eq!(name(-30), Some("CL_INVALID_VALUE"));
        assert_eq!(name(-64), Some("CL_INVALID_PROPERTY"));
        for unknown in [0, 1, -20, -65, i32::MIN] {
            assert_eq!(name(unknown), None);
        }
    }
}
