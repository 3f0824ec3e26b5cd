// Registering and launching kernels, and questions about them.
#include <cfenv>
#include <vector>

namespace {

// The stream that the program means by a handle. Its build may give each thread a default stream.
cudaStream_t meant(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (!stream) return cudaStreamPerThread;
#endif
    return stream;
}

// While one of these lives, the host's rounding mode and its flushing of subnormals are set aside,
// so that they reach no kernel.
class DeviceArithmetic {
public:
    DeviceArithmetic() {
        std::fegetenv(&host_environment);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DeviceArithmetic() { std::fesetenv(&host_environment); }

private:
    std::fenv_t host_environment;
};

// What stands between <<< and >>>.
struct LaunchConfiguration {
    dim3 grid;
    dim3 block;
    size_t shared_bytes;
    cudaStream_t stream;
};

// The launches whose arguments are being evaluated. It is a stack, as an argument may launch too.
std::vector<LaunchConfiguration>& pending_configurations() {
    thread_local auto* const stack = new std::vector<LaunchConfiguration>;
    return *stack;
}

// nvcc's handle for a module points to the emulator's number for it.
uint64_t module_number(void** handle) { return *reinterpret_cast<uint64_t*>(handle); }

RunnerLaunchShape shape_of(const LaunchConfiguration& configuration) {
    const dim3 grid = configuration.grid;
    const dim3 block = configuration.block;
    return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, configuration.shared_bytes};
}

enum class LaunchMode { Ordinary, Cooperative };

RunnerLaunchRequest request_for(const void* kernel, const LaunchConfiguration& configuration,
                                const void* arguments, LaunchMode mode) {
    RunnerLaunchRequest request;
    request.kernel = kernel;
    request.shape = shape_of(configuration);
    request.stream = meant(configuration.stream);
    request.arguments = arguments;
    request.pending_launch_limit = stored_limit(cudaLimitDevRuntimePendingLaunchCount);
    request.is_cooperative = mode == LaunchMode::Cooperative;
    request.has_unread_error = last_error != cudaSuccess;
    return request;
}

cudaError_t launch(const void* kernel, const LaunchConfiguration& configuration, void** arguments,
                   LaunchMode mode) {
    const RunnerLaunchRequest request = request_for(kernel, configuration, arguments, mode);
    const DeviceArithmetic arithmetic;
    auto code = static_cast<cudaError_t>(runner_emulator().launch(&request));

    // CUDA 13 no longer has a code of its own for a bad grid or block.
    if (CUDART_VERSION >= 13000 && code == cudaErrorInvalidConfiguration) {
        code = cudaErrorInvalidValue;
    }
    // The emulator has already told the runner of a refusal.
    if (code != cudaSuccess) last_error = code;
    return code;
}

}  // namespace

// The code that nvcc generates calls these.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
    struct FatBinaryWrapper {
        int magic;
        int version;
        const uint8_t* image;
        // In a linked binary, those of its source files, up to a null pointer.
        const uint8_t* const* parts;
    };
    constexpr int kLinkedVersion = 2;
    const auto& binary = *static_cast<FatBinaryWrapper*>(wrapper);
    uint64_t part_count = 0;
    while (binary.version == kLinkedVersion && binary.parts[part_count]) ++part_count;

    auto* const module = new uint64_t;
    runner_emulator().add_module(binary.image, binary.parts, part_count, module);
    return reinterpret_cast<void**>(module);
}

void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void**) {}

char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** module, const char* on_host, char*, const char* name) {
    runner_emulator().add_symbol(module_number(module), on_host, name);
}

void __cudaRegisterVar(void** module, char* on_host, char*, const char* name) {
    runner_emulator().add_symbol(module_number(module), on_host, name);
}

// Host code reaches a managed variable through a pointer, and names it by its address.
void __cudaRegisterManagedVar(void** module, void** pointer, char*, const char* name) {
    RunnerDeviceVariable variable{};
    runner_emulator().add_symbol(module_number(module), pointer, name);
    runner_emulator().find_variable(pointer, &variable);
    runner_emulator().add_symbol(module_number(module), variable.address, name);
    *pointer = variable.address;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
    pending_configurations().push_back({grid, block, shared_bytes, stream});
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       cudaStream_t* stream) {
    if (pending_configurations().empty()) return reported(cudaErrorMissingConfiguration);
    const LaunchConfiguration configuration = pending_configurations().back();
    pending_configurations().pop_back();
    *grid = configuration.grid;
    *block = configuration.block;
    *shared_bytes = configuration.shared_bytes;
    *stream = configuration.stream;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* on_host) {
    return write_result(kernel, on_host);
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
    return launch(kernel, {grid, block, shared_bytes, stream}, arguments, LaunchMode::Ordinary);
}

// This is the same for a build with a default stream for each thread.
cudaError_t __cudaLaunchKernel_ptsz(const void*, dim3, dim3, void**, size_t, cudaStream_t)
    __attribute__((alias("__cudaLaunchKernel")));

}  // extern "C"

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    return launch(kernel, {grid, block, shared_bytes, stream}, arguments, LaunchMode::Ordinary);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
    return launch(kernel, {grid, block, shared_bytes, stream}, arguments, LaunchMode::Cooperative);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* given, const void* kernel,
                                void** arguments) {
    LaunchMode mode = LaunchMode::Ordinary;
    for (unsigned index = 0; index < given->numAttrs; ++index) {
        const cudaLaunchAttribute& attribute = given->attrs[index];
        if (attribute.id == cudaLaunchAttributeCooperative) {
            mode = attribute.val.cooperative ? LaunchMode::Cooperative : LaunchMode::Ordinary;
        }
        if (attribute.id == cudaLaunchAttributeClusterDimension) {
            runner_emulator().lacks_feature(RunnerShimFeature::Clusters);
        }
    }
    const LaunchConfiguration configuration{given->gridDim, given->blockDim,
                                            given->dynamicSmemBytes, given->stream};
    return launch(kernel, configuration, arguments, mode);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* output, const void* kernel) {
    RunnerKernelAttributes known;
    if (const int code = runner_emulator().kernel_attributes(kernel, &known)) return reported(code);
    cudaFuncAttributes attributes{};
    attributes.numRegs = known.registers;
    attributes.maxThreadsPerBlock = known.max_threads;
    attributes.sharedSizeBytes = known.static_shared_bytes;
    attributes.maxDynamicSharedSizeBytes = known.max_dynamic_shared_bytes;
    attributes.localSizeBytes = known.local_bytes;
    attributes.binaryVersion = card_state().card.architecture;
    attributes.ptxVersion = attributes.binaryVersion;
    attributes.preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return write_result(output, attributes);
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    return reported(runner_emulator().limit_shared_memory(kernel, value));
}

cudaError_t cudaFuncSetCacheConfig(const void*, cudaFuncCache) { return cudaSuccess; }

// No card that the emulator poses as has a choice of bank size.
cudaError_t cudaFuncSetSharedMemConfig(const void*, cudaSharedMemConfig) { return cudaSuccess; }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return cudaSuccess; }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* output, const void* kernel,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned) {
    if (threads <= 0) return reported(cudaErrorInvalidValue);
    uint64_t blocks;
    if (const int code = runner_emulator().occupancy(kernel, threads, shared_bytes, &blocks)) {
        return reported(code);
    }
    return write_result(output, blocks);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* output, const void* kernel,
                                                          int threads, size_t shared_bytes) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(output, kernel, threads,
                                                                  shared_bytes, 0);
}
