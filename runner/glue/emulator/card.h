// The one device, and its properties.
#include <cstdio>

namespace {

constexpr int kClockKilohertz = 1410000;
constexpr int kMemoryClockKilohertz = 1215000;

// The limits of textures, in texels.
constexpr size_t kMaxTextureWidth = 131072;
constexpr size_t kMaxTextureHeight = 65536;
constexpr size_t kMaxVolumeSide = 16384;
constexpr size_t kMaxLayerSide = 32768;
constexpr size_t kMaxLayers = 2048;
// A texture over pitched memory has rows a multiple of this many bytes apart.
constexpr size_t kTexturePitchAlignment = 32;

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

// What the program may set and read back. Only the limit on pending launches has an effect.
struct DeviceSettings {
    size_t stack_bytes = 1024;
    size_t printf_bytes = 1 << 20;
    size_t heap_bytes = 8 << 20;
    size_t pending_launches = 2048;
    size_t any_other_limit = 0;
    unsigned flags = cudaDeviceScheduleAuto;
    cudaFuncCache cache = cudaFuncCachePreferNone;
} settings;

size_t& stored_limit(cudaLimit limit) {
    if (limit == cudaLimitStackSize) return settings.stack_bytes;
    if (limit == cudaLimitPrintfFifoSize) return settings.printf_bytes;
    if (limit == cudaLimitMallocHeapSize) return settings.heap_bytes;
    if (limit == cudaLimitDevRuntimePendingLaunchCount) return settings.pending_launches;
    return settings.any_other_limit;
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
    EACH(MaxPersistingL2CacheSize, persistingL2CacheMaxSize, card.l2_bytes / 4 * 3)           \
    EACH(GlobalMemoryBusWidth, memoryBusWidth, 5120)                                          \
    EACH(MaxPitch, memPitch, INT32_MAX)                                                       \
    EACH(TextureAlignment, textureAlignment, 512)                                             \
    EACH(TexturePitchAlignment, texturePitchAlignment, kTexturePitchAlignment)                \
    EACH(SurfaceAlignment, surfaceAlignment, 512)                                             \
    EACH(MaxTexture1DWidth, maxTexture1D, kMaxTextureWidth)                                   \
    EACH(MaxTexture2DWidth, maxTexture2D[0], kMaxTextureWidth)                                \
    EACH(MaxTexture2DHeight, maxTexture2D[1], kMaxTextureHeight)                              \
    EACH(MaxTexture3DWidth, maxTexture3D[0], kMaxVolumeSide)                                  \
    EACH(MaxTexture3DHeight, maxTexture3D[1], kMaxVolumeSide)                                 \
    EACH(MaxTexture3DDepth, maxTexture3D[2], kMaxVolumeSide)                                  \
    EACH(MaxTexture1DLayeredWidth, maxTexture1DLayered[0], kMaxLayerSide)                     \
    EACH(MaxTexture1DLayeredLayers, maxTexture1DLayered[1], kMaxLayers)                       \
    EACH(MaxTexture2DLayeredWidth, maxTexture2DLayered[0], kMaxLayerSide)                     \
    EACH(MaxTexture2DLayeredHeight, maxTexture2DLayered[1], kMaxLayerSide)                    \
    EACH(MaxTexture2DLayeredLayers, maxTexture2DLayered[2], kMaxLayers)                       \
    EACH(MaxTexture2DLinearWidth, maxTexture2DLinear[0], kMaxTextureWidth)                    \
    EACH(MaxTexture2DLinearHeight, maxTexture2DLinear[1], 65000)                              \
    EACH(MaxTexture2DLinearPitch, maxTexture2DLinear[2], 2097120)                             \
    EACH(IsMultiGpuBoard, isMultiGpuBoard, 0)                                                 \
    EACH(TccDriver, tccDriver, 0)                                                             \
    EACH(EccEnabled, ECCEnabled, 1)                                                           \
    EACH(ComputePreemptionSupported, computePreemptionSupported, 1)                           \
    EACH(GlobalL1CacheSupported, globalL1CacheSupported, 1)                                   \
    EACH(LocalL1CacheSupported, localL1CacheSupported, 1)                                     \
    EACH(HostNativeAtomicSupported, hostNativeAtomicSupported, 0)                             \
    EACH(DirectManagedMemAccessFromHost, directManagedMemAccessFromHost, 0)                   \
    EACH(MaxAccessPolicyWindowSize, accessPolicyMaxWindowSize, 134217728)                     \
    EACH(PciBusId, pciBusID, 0)                                                               \
    EACH(PciDeviceId, pciDeviceID, 0)                                                         \
    EACH(PciDomainId, pciDomainID, 0)                                                         \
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
    // CUDA 13 has no fields for these.
    if (attribute == cudaDevAttrClockRate) return write_result(output, kClockKilohertz);
    if (attribute == cudaDevAttrMemoryClockRate) return write_result(output, kMemoryClockKilohertz);
    if (attribute == cudaDevAttrComputeMode) return write_result(output, cudaComputeModeDefault);
    if (attribute == cudaDevAttrKernelExecTimeout) return write_result(output, 0);
    if (attribute == cudaDevAttrGpuOverlap) return write_result(output, 1);
    if (attribute == cudaDevAttrSingleToDoublePrecisionPerfRatio) return write_result(output, 2);
#ifdef RUNNER_SERVES_PYTHON
    // Python's packages read all attributes at once. The rest are of features that the card lacks.
    return write_result(output, 0);
#else
    return reported(runner_emulator().lacks_attribute(attribute));
#endif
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

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    settings.flags = flags;
    return cudaSuccess;
}

// The device can always map the host's memory.
cudaError_t cudaGetDeviceFlags(unsigned* flags) {
    return write_result(flags, settings.flags | cudaDeviceMapHost);
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cache) {
    settings.cache = cache;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* cache) {
    return write_result(cache, settings.cache);
}

cudaError_t cudaDeviceReset() {
    settings = {};
    return reported(runner_emulator().reset(__func__));
}

cudaError_t cudaInitDevice(int device, unsigned, unsigned) { return require_device(device); }

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp*) { return write_result(device, 0); }

// A device is no peer of its own, and there is no other.
cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
    if (const cudaError_t code = require_device(device | peer)) return code;
    return write_result(can_access, 0);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
    return reported(peer == 0 ? cudaErrorPeerAccessUnsupported : cudaErrorInvalidDevice);
}

// These change no result.
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }
