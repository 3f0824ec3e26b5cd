// The one device, and its properties.
#include <cstdio>

namespace {

RunnerCard card(uint64_t* free_bytes = nullptr) {
    RunnerCard card;
    uint64_t unwanted;
    runner_emulator().card(&card, free_bytes ? free_bytes : &unwanted);
    return card;
}

cudaError_t require_device(int device, const char* function = __builtin_FUNCTION()) {
    return outcome(device == 0 ? cudaSuccess : cudaErrorInvalidDevice, function);
}

size_t& limit_of(cudaLimit limit) {
    static size_t stack = 1024, printf_buffer = 1 << 20, heap = 8 << 20, other = 0;
    if (limit == cudaLimitStackSize) return stack;
    return limit == cudaLimitPrintfFifoSize ? printf_buffer : limit == cudaLimitMallocHeapSize ? heap : other;
}

}  // namespace

// Each attribute, its field among the properties, and its value.
#define RUNNER_PROPERTIES(EACH)                                                                         \
    EACH(ComputeCapabilityMajor, major, it.architecture / 10)                                           \
    EACH(ComputeCapabilityMinor, minor, it.architecture % 10)                                           \
    EACH(MultiProcessorCount, multiProcessorCount, it.sm_count)                                         \
    EACH(WarpSize, warpSize, 32)                                                                        \
    EACH(MaxThreadsPerBlock, maxThreadsPerBlock, it.max_threads_per_block)                              \
    EACH(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor, it.max_threads_per_sm)               \
    EACH(MaxBlocksPerMultiprocessor, maxBlocksPerMultiProcessor, it.max_blocks_per_sm)                  \
    EACH(MaxBlockDimX, maxThreadsDim[0], 1024)                                                          \
    EACH(MaxBlockDimY, maxThreadsDim[1], 1024)                                                          \
    EACH(MaxBlockDimZ, maxThreadsDim[2], 64)                                                            \
    EACH(MaxGridDimX, maxGridSize[0], INT32_MAX)                                                        \
    EACH(MaxGridDimY, maxGridSize[1], 65535)                                                            \
    EACH(MaxGridDimZ, maxGridSize[2], 65535)                                                            \
    EACH(MaxSharedMemoryPerBlock, sharedMemPerBlock, it.max_shared_bytes)                               \
    EACH(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin, it.max_shared_bytes_optin)               \
    EACH(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor, it.max_shared_bytes_optin + 1024) \
    EACH(ReservedSharedMemoryPerBlock, reservedSharedMemPerBlock, 1024)                                 \
    EACH(MaxRegistersPerBlock, regsPerBlock, 65536)                                                     \
    EACH(MaxRegistersPerMultiprocessor, regsPerMultiprocessor, 65536)                                   \
    EACH(TotalConstantMemory, totalConstMem, 65536)                                                     \
    EACH(L2CacheSize, l2CacheSize, it.l2_bytes)                                                         \
    EACH(MaxPersistingL2CacheSize, persistingL2CacheMaxSize, 0)                                         \
    EACH(GlobalMemoryBusWidth, memoryBusWidth, 5120)                                                    \
    EACH(MaxPitch, memPitch, INT32_MAX)                                                                 \
    EACH(TextureAlignment, textureAlignment, 512)                                                       \
    EACH(AsyncEngineCount, asyncEngineCount, 2)                                                         \
    EACH(ConcurrentKernels, concurrentKernels, 1)                                                       \
    EACH(Integrated, integrated, 0)                                                                     \
    EACH(CanMapHostMemory, canMapHostMemory, 1)                                                         \
    EACH(UnifiedAddressing, unifiedAddressing, 1)                                                       \
    EACH(ManagedMemory, managedMemory, 1)                                                               \
    EACH(ConcurrentManagedAccess, concurrentManagedAccess, 1)                                           \
    EACH(PageableMemoryAccess, pageableMemoryAccess, 0)                                                 \
    EACH(HostRegisterSupported, hostRegisterSupported, 1)                                               \
    EACH(CanUseHostPointerForRegisteredMem, canUseHostPointerForRegisteredMem, 1)                       \
    EACH(MemoryPoolsSupported, memoryPoolsSupported, 1)                                                 \
    EACH(StreamPrioritiesSupported, streamPrioritiesSupported, 1)                                       \
    EACH(CooperativeLaunch, cooperativeLaunch, 1)

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    if (const cudaError_t code = require_device(device)) return code;
    const RunnerCard it = card();
    cudaDeviceProp all{};
    std::snprintf(all.name, sizeof all.name, "Emulated GPU");
    all.totalGlobalMem = it.memory_bytes;
#define RUNNER_SET(attribute, field, value) all.field = value;
    RUNNER_PROPERTIES(RUNNER_SET)
    return give(properties, all);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
    if (const cudaError_t code = require_device(device)) return code;
    const RunnerCard it = card();
#define RUNNER_GIVE(name, field, its_value) \
    if (attribute == cudaDevAttr##name) return give(value, its_value);
    RUNNER_PROPERTIES(RUNNER_GIVE)
    RUNNER_GIVE(ClockRate, , 1410000)
    RUNNER_GIVE(MemoryClockRate, , 1215000)
    char what[64];
    std::snprintf(what, sizeof what, "device attribute %d of `cudaDeviceGetAttribute`", attribute);
    return outcome(runner_emulator().lacks(what));
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
    uint64_t left;
    const uint64_t total = card(&left).memory_bytes;
    if (free_bytes) *free_bytes = left;
    if (total_bytes) *total_bytes = total;
    return cudaSuccess;
}

extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaSetDevice(int device) { return require_device(device); }
cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) { return give(value, limit_of(limit)); }
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) { return give(&limit_of(limit), value); }
