// The one device, and its properties.
#include <cstdio>

namespace {

constexpr int kClockKilohertz = 1410000;
constexpr int kMemoryClockKilohertz = 1215000;

struct CardState {
    RunnerCard card;
    uint64_t free_bytes;
};

CardState card_state() {
    CardState state;
    runner_emulator().describe_card(&state.card, &state.free_bytes);
    return state;
}

cudaError_t require_device(int device, const char* function = __builtin_FUNCTION()) {
    return reported(device == 0 ? cudaSuccess : cudaErrorInvalidDevice, function);
}

// Limits are remembered for the program to read back, and change nothing.
size_t& stored_limit(cudaLimit limit) {
    static size_t stack_bytes = 1024;
    static size_t printf_bytes = 1 << 20;
    static size_t heap_bytes = 8 << 20;
    static size_t any_other = 0;
    if (limit == cudaLimitStackSize) return stack_bytes;
    if (limit == cudaLimitPrintfFifoSize) return printf_bytes;
    if (limit == cudaLimitMallocHeapSize) return heap_bytes;
    return any_other;
}

}  // namespace

// Each property as EACH(its cudaDeviceAttr, its field of cudaDeviceProp, its value). A value may
// use the variable `card`.
#define RUNNER_PROPERTIES(EACH)                                                               \
    EACH(ComputeCapabilityMajor, major, card.architecture / 10)                               \
    EACH(ComputeCapabilityMinor, minor, card.architecture % 10)                               \
    EACH(MultiProcessorCount, multiProcessorCount, card.sm_count)                             \
    EACH(WarpSize, warpSize, kRunnerWarpSize)                                                 \
    EACH(MaxThreadsPerBlock, maxThreadsPerBlock, card.max_threads_per_block)                  \
    EACH(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor, card.max_threads_per_sm)   \
    EACH(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor, card.max_blocks_per_sm)      \
    EACH(MaxBlockDimX, maxThreadsDim[0], kRunnerMaxBlock[0])                                  \
    EACH(MaxBlockDimY, maxThreadsDim[1], kRunnerMaxBlock[1])                                  \
    EACH(MaxBlockDimZ, maxThreadsDim[2], kRunnerMaxBlock[2])                                  \
    EACH(MaxGridDimX, maxGridSize[0], kRunnerMaxGrid[0])                                      \
    EACH(MaxGridDimY, maxGridSize[1], kRunnerMaxGrid[1])                                      \
    EACH(MaxGridDimZ, maxGridSize[2], kRunnerMaxGrid[2])                                      \
    EACH(MaxSharedMemoryPerBlock, sharedMemPerBlock, card.max_shared_bytes)                   \
    EACH(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin, card.max_shared_bytes_optin)   \
    EACH(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor,                        \
         card.max_shared_bytes_optin + kRunnerReservedSharedBytes)                            \
    EACH(ReservedSharedMemoryPerBlock, reservedSharedMemPerBlock, kRunnerReservedSharedBytes) \
    EACH(MaxRegistersPerBlock, regsPerBlock, kRunnerRegistersPerSm)                           \
    EACH(MaxRegistersPerMultiprocessor, regsPerMultiprocessor, kRunnerRegistersPerSm)         \
    EACH(TotalConstantMemory, totalConstMem, 65536)                                           \
    EACH(L2CacheSize, l2CacheSize, card.l2_bytes)                                             \
    EACH(MaxPersistingL2CacheSize, persistingL2CacheMaxSize, 0)                               \
    EACH(GlobalMemoryBusWidth, memoryBusWidth, 5120)                                          \
    EACH(MaxPitch, memPitch, INT32_MAX)                                                       \
    EACH(TextureAlignment, textureAlignment, 512)                                             \
    EACH(AsyncEngineCount, asyncEngineCount, 2)                                               \
    EACH(ConcurrentKernels, concurrentKernels, 1)                                             \
    EACH(Integrated, integrated, 0)                                                           \
    EACH(CanMapHostMemory, canMapHostMemory, 1)                                               \
    EACH(UnifiedAddressing, unifiedAddressing, 1)                                             \
    EACH(ManagedMemory, managedMemory, 1)                                                     \
    EACH(ConcurrentManagedAccess, concurrentManagedAccess, 1)                                 \
    EACH(PageableMemoryAccess, pageableMemoryAccess, 0)                                       \
    EACH(HostRegisterSupported, hostRegisterSupported, 1)                                     \
    EACH(CanUseHostPointerForRegisteredMem, canUseHostPointerForRegisteredMem, 1)             \
    EACH(MemoryPoolsSupported, memoryPoolsSupported, 1)                                       \
    EACH(StreamPrioritiesSupported, streamPrioritiesSupported, 1)                             \
    EACH(CooperativeLaunch, cooperativeLaunch, 1)

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* output, int device) {
    if (const cudaError_t code = require_device(device)) return code;
    const RunnerCard card = card_state().card;
    cudaDeviceProp properties{};
    std::snprintf(properties.name, sizeof properties.name, "Emulated GPU");
    properties.totalGlobalMem = card.memory_bytes;
#define RUNNER_SET_FIELD(name, field, value) properties.field = value;
    RUNNER_PROPERTIES(RUNNER_SET_FIELD)
    return write_result(output, properties);
}

cudaError_t cudaDeviceGetAttribute(int* output, cudaDeviceAttr attribute, int device) {
    if (const cudaError_t code = require_device(device)) return code;
    const RunnerCard card = card_state().card;
#define RUNNER_ANSWER(name, field, value) \
    if (attribute == cudaDevAttr##name) return write_result(output, value);
    RUNNER_PROPERTIES(RUNNER_ANSWER)
    // CUDA 13 has no fields for these two.
    if (attribute == cudaDevAttrClockRate) return write_result(output, kClockKilohertz);
    if (attribute == cudaDevAttrMemoryClockRate) return write_result(output, kMemoryClockKilohertz);
    return reported(runner_emulator().lacks_attribute(attribute));
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
    const CardState state = card_state();
    if (free_bytes) *free_bytes = state.free_bytes;
    if (total_bytes) *total_bytes = state.card.memory_bytes;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) { return write_result(count, 1); }

cudaError_t cudaGetDevice(int* device) { return write_result(device, 0); }

cudaError_t cudaSetDevice(int device) { return require_device(device); }

cudaError_t cudaRuntimeGetVersion(int* version) { return write_result(version, CUDART_VERSION); }

cudaError_t cudaDriverGetVersion(int* version) { return write_result(version, CUDART_VERSION); }

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
    return write_result(value, stored_limit(limit));
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
    stored_limit(limit) = value;
    return cudaSuccess;
}

// These change no result.
cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }
