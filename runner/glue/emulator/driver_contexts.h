// The driver's errors, its one device, and its contexts.
//
// All contexts share the device's memory. They are told apart only so that a thread which has none
// fails as it would on a GPU.
#include <atomic>
#include <cstring>

struct CUctx_st {};

namespace {

// The emulator reads the PTX of any release, so it never poses as a driver that is too old.
constexpr int kDriverVersion = std::max(CUDA_VERSION, 13000);

CUctx_st primary_context;
std::atomic<bool> is_runtime_in_use{false};

std::vector<CUcontext>& context_stack() {
    thread_local auto* const stack = new std::vector<CUcontext>;
    return *stack;
}

// The runtime gives the primary context to each thread that has none.
CUcontext current_context() {
    if (!context_stack().empty()) return context_stack().back();
    return is_runtime_in_use ? &primary_context : nullptr;
}

// The two APIs have the same number for each error that both know.
CUresult for_driver(int code) {
    // The driver keeps no last error, and the runtime is not to see this one.
    last_error = cudaSuccess;
    switch (code) {
        case cudaErrorInvalidConfiguration:
        case cudaErrorInvalidPitchValue:
        case cudaErrorInvalidMemcpyDirection:
            return CUDA_ERROR_INVALID_VALUE;
        case cudaErrorInvalidSymbol:
            return CUDA_ERROR_NOT_FOUND;
        default:
            return static_cast<CUresult>(code);
    }
}

template <class Output, class Value>
CUresult give(Output* output, Value value, const char* function = __builtin_FUNCTION()) {
    return for_driver(write_result(output, value, function));
}

CUresult create_context(CUcontext* context, CUdevice device) {
    if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
    context_stack().push_back(new CUctx_st);
    return give(context, context_stack().back());
}

struct DriverError {
    CUresult code;
    const char* name;
    const char* text;
};

constexpr DriverError kDriverErrors[] = {
    RUNNER_ERROR(CUDA_SUCCESS, "no error"),
    RUNNER_ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    RUNNER_ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    RUNNER_ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    RUNNER_ERROR(CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    RUNNER_ERROR(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    RUNNER_ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU,
                 "no kernel image is available for execution on the device"),
    RUNNER_ERROR(CUDA_ERROR_FILE_NOT_FOUND, "file not found"),
    RUNNER_ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    RUNNER_ERROR(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    RUNNER_ERROR(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    RUNNER_ERROR(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
                 "part or all of the requested memory range is already mapped"),
    RUNNER_ERROR(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
                 "pointer does not correspond to a registered memory region"),
    RUNNER_ERROR(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"),
    RUNNER_ERROR(CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
};

DriverError describe(CUresult code) {
    for (const DriverError& error : kDriverErrors) {
        if (error.code == code) return error;
    }
    return {code, "CUDA_ERROR_UNKNOWN", describe(static_cast<cudaError_t>(code)).text};
}

}  // namespace

// Returns from a function that needs a context, if the calling thread has none.
#define RUNNER_REQUIRE_CONTEXT() \
    if (!current_context()) return CUDA_ERROR_INVALID_CONTEXT

// The hooks of CuPy and PyTorch call this.
extern "C" void runner_use_runtime() { is_runtime_in_use = true; }

CUresult cuGetErrorName(CUresult code, const char** name) {
    return give(name, describe(code).name);
}

CUresult cuGetErrorString(CUresult code, const char** text) {
    return give(text, describe(code).text);
}

// The device.

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }

CUresult cuDriverGetVersion(int* version) { return give(version, kDriverVersion); }

CUresult cuDeviceGetCount(int* count) { return give(count, 1); }

CUresult cuDeviceGet(CUdevice* device, int number) {
    if (number != 0) return CUDA_ERROR_INVALID_DEVICE;
    return give(device, 0);
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
    cudaDeviceProp properties;
    if (const cudaError_t code = cudaGetDeviceProperties(&properties, device)) {
        return for_driver(code);
    }
    std::snprintf(name, length, "%s", properties.name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice) { return give(uuid, CUuuid{}); }

CUresult cuDeviceGetPCIBusId(char* id, int length, CUdevice) {
    std::snprintf(id, length, "0000:00:00.0");
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
    return give(bytes, card_state().card.memory_bytes);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    const auto same = static_cast<cudaDeviceAttr>(attribute);
    return for_driver(cudaDeviceGetAttribute(value, same, device));
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice) {
    const uint64_t architecture = card_state().card.architecture;
    if (const CUresult code = give(major, architecture / 10)) return code;
    return give(minor, architecture % 10);
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
    return for_driver(cudaDeviceCanAccessPeer(can_access, device, peer));
}

// Contexts.

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
    return give(context, &primary_context);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }

CUresult cuDevicePrimaryCtxReset(CUdevice) { return for_driver(cudaDeviceReset()); }

CUresult cuDevicePrimaryCtxSetFlags(CUdevice, unsigned) { return CUDA_SUCCESS; }

CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned* flags, int* is_active) {
    if (const CUresult code = give(flags, 0)) return code;
    return give(is_active, 1);
}

// A package may have been built for any version of cuCtxCreate, whichever the header has.
CUresult create_context_v2(CUcontext*, unsigned, CUdevice) asm("cuCtxCreate_v2");
CUresult create_context_v2(CUcontext* context, unsigned, CUdevice device) {
    return create_context(context, device);
}

CUresult create_context_v4(CUcontext*, void*, unsigned, CUdevice) asm("cuCtxCreate_v4");
CUresult create_context_v4(CUcontext* context, void*, unsigned, CUdevice device) {
    return create_context(context, device);
}

CUresult cuCtxDestroy(CUcontext context) {
    if (!context_stack().empty() && context_stack().back() == context) context_stack().pop_back();
    return CUDA_SUCCESS;
}

CUresult cuCtxDetach(CUcontext context) { return cuCtxDestroy(context); }

CUresult cuCtxAttach(CUcontext* context, unsigned) {
    RUNNER_REQUIRE_CONTEXT();
    return give(context, current_context());
}

CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current_context()); }

CUresult cuCtxSetCurrent(CUcontext context) {
    if (!context_stack().empty()) context_stack().pop_back();
    if (context) context_stack().push_back(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    context_stack().push_back(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
    RUNNER_REQUIRE_CONTEXT();
    if (context) *context = current_context();
    return cuCtxSetCurrent(nullptr);
}

CUresult cuCtxGetDevice(CUdevice* device) {
    RUNNER_REQUIRE_CONTEXT();
    return give(device, 0);
}

CUresult cuCtxGetApiVersion(CUcontext, unsigned* version) {
    constexpr unsigned kLatestAbi = 3020;
    return give(version, kLatestAbi);
}

CUresult cuCtxSynchronize() {
    RUNNER_REQUIRE_CONTEXT();
    return for_driver(cudaDeviceSynchronize());
}

// CUDA 13 added these two, which name their context.
extern "C" CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext) { return give(device, 0); }
extern "C" CUresult cuCtxSynchronize_v2(CUcontext) { return for_driver(cudaDeviceSynchronize()); }

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
    return for_driver(cudaDeviceGetLimit(value, static_cast<cudaLimit>(limit)));
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    return for_driver(cudaDeviceSetLimit(static_cast<cudaLimit>(limit), value));
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* cache) { return give(cache, settings.cache); }

CUresult cuCtxSetCacheConfig(CUfunc_cache cache) {
    return for_driver(cudaDeviceSetCacheConfig(static_cast<cudaFuncCache>(cache)));
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
    return for_driver(cudaDeviceGetStreamPriorityRange(least, greatest));
}

// These change no result.
CUresult cuCtxSetSharedMemConfig(CUsharedconfig) { return CUDA_SUCCESS; }
CUresult cuCtxResetPersistingL2Cache() { return CUDA_SUCCESS; }
extern "C" CUresult cuProfilerInitialize() { return CUDA_SUCCESS; }
extern "C" CUresult cuProfilerStart() { return CUDA_SUCCESS; }
extern "C" CUresult cuProfilerStop() { return CUDA_SUCCESS; }
