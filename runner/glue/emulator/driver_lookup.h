// How a package finds the driver's functions by their names.
#include <dlfcn.h>

namespace {

// A version of a function that only callers from this release on may be given.
struct LateVersion {
    const char* name;
    const char* suffix;
    int release;
};

// Any other `_v2` that the emulator has is older than every caller.
constexpr LateVersion kLateVersions[] = {
    {"cuCtxCreate", "_v4", 12050},      {"cuCtxCreate", "_v3", 11040},
    {"cuCtxCreate", "_v2", 3020},       {"cuCtxGetDevice", "_v2", 13000},
    {"cuCtxGetDevice", "", 0},          {"cuCtxSynchronize", "_v2", 13000},
    {"cuCtxSynchronize", "", 0},        {"cuStreamGetCtx", "_v2", 12050},
    {"cuStreamGetCtx", "", 0},
};

void* own_symbol(const std::string& name) {
    static void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return dlsym(library, name.c_str());
}

void* function_for(const std::string& name, int release) {
    for (const LateVersion& version : kLateVersions) {
        if (name == version.name && release >= version.release) {
            return own_symbol(name + version.suffix);
        }
    }
    void* const second = own_symbol(name + "_v2");
    return second ? second : own_symbol(name);
}

}  // namespace

CUresult cuGetProcAddress(const char* name, void** function, int release, cuuint64_t,
                          CUdriverProcAddressQueryResult* status) {
    *function = function_for(name, release);
    if (status) {
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    }
    return CUDA_SUCCESS;
}

// NVIDIA's own runtime asks for tables that NVIDIA does not document, so it cannot be served.
CUresult cuGetExportTable(const void**, const CUuuid*) {
    Dl_info caller{};
    dladdr(__builtin_return_address(0), &caller);
    const std::string path = caller.dli_fname ? caller.dli_fname : "";
    const std::string file = path.substr(path.rfind('/') + 1);
    // PyTorch's build for CUDA does without its GPUs, and the compilers without the driver's cache.
    for (const char* prefix : {"libcudart", "libnvrtc", "libnvJitLink", "libnvvm"}) {
        if (file.rfind(prefix, 0) == 0) return CUDA_ERROR_NOT_SUPPORTED;
    }

    const std::string name = file.substr(0, file.find('.'));
    return for_driver(runner_emulator().lacks_option(strdup(name.c_str())));
}
