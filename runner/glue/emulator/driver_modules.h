// The driver's functions that load modules, and launch their kernels.
//
// A library is a module here, and a CUkernel is a CUfunction. A module is never unloaded.
#include <fstream>
#include <iterator>
#include <string>

namespace {

// A handle of a module points to the emulator's number for it, as nvcc's does.
template <class Module>
CUresult load_image(Module** module, const void* image,
                    const char* function = __builtin_FUNCTION()) {
    if (!image) return CUDA_ERROR_INVALID_VALUE;
    uint64_t number;
    const auto* const bytes = static_cast<const uint8_t*>(image);
    if (const int code = runner_emulator().load_module(function, bytes, &number)) {
        return for_driver(code);
    }
    return give(module, reinterpret_cast<Module*>(new uint64_t(number)));
}

CUresult find_symbol(void* module, const char* name, void** handle) {
    if (!module || !name || !handle) return CUDA_ERROR_INVALID_VALUE;
    const uint64_t number = module_number(static_cast<void**>(module));
    return for_driver(runner_emulator().find_symbol(number, name, handle));
}

CUresult find_global(CUdeviceptr* address, size_t* bytes, void* module, const char* name) {
    void* handle;
    if (const CUresult code = find_symbol(module, name, &handle)) return code;
    RunnerDeviceVariable variable;
    if (const int code = runner_emulator().find_variable(handle, &variable)) {
        return for_driver(code);
    }
    if (address) *as_pointer(address) = variable.address;
    if (bytes) *bytes = variable.bytes;
    return CUDA_SUCCESS;
}

// The arguments are given by the address of each, or else as one buffer that `extra` describes.
CUresult launch_function(CUfunction kernel, const LaunchConfiguration& configuration,
                         void** arguments, void** extra, LaunchMode mode) {
    RUNNER_REQUIRE_CONTEXT();
    if (arguments || !extra) return for_driver(launch(kernel, configuration, arguments, mode));

    const void* buffer = nullptr;
    size_t bytes = 0;
    for (void** option = extra; *option != CU_LAUNCH_PARAM_END; option += 2) {
        if (*option == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = option[1];
        if (*option == CU_LAUNCH_PARAM_BUFFER_SIZE) bytes = *static_cast<size_t*>(option[1]);
    }
    const RunnerLaunchRequest request = request_for(kernel, configuration, buffer, mode);
    const DeviceArithmetic arithmetic;
    return for_driver(runner_emulator().launch_packed(&request, bytes));
}

}  // namespace

// Loading.

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    RUNNER_REQUIRE_CONTEXT();
    return load_image(module, image);
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned option_count,
                            CUjit_option* options, void** values) {
    // The caller reads back how much was logged.
    for (unsigned index = 0; index < option_count; ++index) {
        if (options[index] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ||
            options[index] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) {
            values[index] = nullptr;
        }
    }
    return cuModuleLoadData(module, image);
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) return CUDA_ERROR_FILE_NOT_FOUND;
    const std::string image(std::istreambuf_iterator<char>(file), {});
    return cuModuleLoadData(module, image.c_str());
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
    return load_image(library, image);
}

CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }

CUresult cuLibraryUnload(CUlibrary) { return CUDA_SUCCESS; }

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
    return give(module, reinterpret_cast<CUmodule>(library));
}

CUresult cuModuleGetFunction(CUfunction* kernel, CUmodule module, const char* name) {
    return find_symbol(module, name, as_handle(kernel));
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
    return find_symbol(library, name, as_handle(kernel));
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
    return give(function, reinterpret_cast<CUfunction>(kernel));
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
    return find_global(address, bytes, module, name);
}

CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library,
                            const char* name) {
    return find_global(address, bytes, library, name);
}

// Questions about kernels, and their settings.

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction kernel) {
    cudaFuncAttributes known;
    if (const cudaError_t code = cudaFuncGetAttributes(&known, kernel)) return for_driver(code);
    switch (attribute) {
        case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
            return give(value, known.maxThreadsPerBlock);
        case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
            return give(value, known.sharedSizeBytes);
        case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
            return give(value, known.localSizeBytes);
        case CU_FUNC_ATTRIBUTE_NUM_REGS:
            return give(value, known.numRegs);
        case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
            return give(value, known.binaryVersion);
        case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
            return give(value, known.maxDynamicSharedSizeBytes);
        case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
            return give(value, known.preferredShmemCarveout);
        default:
            return give(value, 0);
    }
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice) {
    return cuFuncGetAttribute(value, attribute, reinterpret_cast<CUfunction>(kernel));
}

CUresult cuFuncSetAttribute(CUfunction kernel, CUfunction_attribute attribute, int value) {
    const auto same = static_cast<cudaFuncAttribute>(attribute);
    return for_driver(cudaFuncSetAttribute(kernel, same, value));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice) {
    return cuFuncSetAttribute(reinterpret_cast<CUfunction>(kernel), attribute, value);
}

CUresult cuFuncSetCacheConfig(CUfunction, CUfunc_cache) { return CUDA_SUCCESS; }

CUresult cuKernelSetCacheConfig(CUkernel, CUfunc_cache, CUdevice) { return CUDA_SUCCESS; }

// PyCUDA calls this before each launch, which names the block again and can say what is wrong.
CUresult cuFuncSetBlockShape(CUfunction, int, int, int) { return CUDA_SUCCESS; }

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction kernel, int threads,
                                                     size_t shared_bytes) {
    return for_driver(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction kernel,
                                                              int threads, size_t shared_bytes,
                                                              unsigned) {
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}

// Gives the largest of the blocks with which a multiprocessor holds the most threads.
CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction kernel,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int block_limit) {
    int largest;
    const auto most_threads = CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
    if (const CUresult code = cuFuncGetAttribute(&largest, most_threads, kernel)) return code;
    if (block_limit > 0) largest = std::min(largest, block_limit);

    int most_resident = 0;
    for (int threads = largest; threads > 0; threads -= kRunnerWarpSize) {
        const size_t bytes = shared_bytes_for ? shared_bytes_for(threads) : shared_bytes;
        int blocks;
        const CUresult code =
            cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, bytes);
        if (code) return code;
        if (blocks * threads > most_resident) {
            most_resident = blocks * threads;
            *block = threads;
            *grid = blocks * card_state().card.sm_count;
        }
    }
    return most_resident > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block, CUfunction kernel,
                                                   CUoccupancyB2DSize shared_bytes_for,
                                                   size_t shared_bytes, int block_limit, unsigned) {
    return cuOccupancyMaxPotentialBlockSize(grid, block, kernel, shared_bytes_for, shared_bytes,
                                            block_limit);
}

// Launching.

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
    const LaunchConfiguration configuration{
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
    return launch_function(kernel, configuration, arguments, extra, LaunchMode::Ordinary);
}

CUresult cuLaunchCooperativeKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** arguments) {
    const LaunchConfiguration configuration{
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
    return launch_function(kernel, configuration, arguments, nullptr, LaunchMode::Cooperative);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* given, CUfunction kernel, void** arguments,
                          void** extra) {
    LaunchMode mode = LaunchMode::Ordinary;
    for (unsigned index = 0; index < given->numAttrs; ++index) {
        const CUlaunchAttribute& attribute = given->attrs[index];
        if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative) {
            mode = LaunchMode::Cooperative;
        }
        if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            runner_emulator().lacks_feature(RunnerShimFeature::Clusters);
        }
    }
    const LaunchConfiguration configuration{{given->gridDimX, given->gridDimY, given->gridDimZ},
                                            {given->blockDimX, given->blockDimY, given->blockDimZ},
                                            given->sharedMemBytes,
                                            given->hStream};
    return launch_function(kernel, configuration, arguments, extra, mode);
}
