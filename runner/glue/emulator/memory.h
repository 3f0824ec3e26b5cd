// Allocating, copying and filling memory.
namespace {

// cudaMallocPitch starts each row at a multiple of this.
constexpr size_t kPitchAlignment = 512;

// Whether a call returns at once, and the stream that it is queued on.
struct Queueing {
    bool is_async;
    cudaStream_t stream;
};

constexpr Queueing kSynchronous{false, nullptr};

Queueing async_on(cudaStream_t stream) { return {true, stream}; }

RunnerPitchedSpan one_row(const void* address, size_t bytes) { return {address, bytes, 1, bytes}; }

cudaError_t allocate(void** address, size_t bytes, RunnerAllocationKind kind,
                     const char* function = __builtin_FUNCTION()) {
    if (!address) return reported(cudaErrorInvalidValue, function);
    *address = nullptr;
    if (bytes == 0) return cudaSuccess;
    return reported(runner_emulator().allocate(function, kind, bytes, address), function);
}

// Frees memory once all work is over.
cudaError_t wait_and_release(void* address, RunnerAllocationKind kind,
                             const char* function = __builtin_FUNCTION()) {
    if (!address) return cudaSuccess;
    runner_emulator().wait_for_all();
    return reported(runner_emulator().release(function, kind, address), function);
}

cudaError_t copy(RunnerPitchedSpan to, RunnerPitchedSpan from, cudaMemcpyKind kind,
                 Queueing queueing, const char* function = __builtin_FUNCTION()) {
    if (static_cast<unsigned>(kind) > cudaMemcpyDefault) {
        return reported(cudaErrorInvalidMemcpyDirection, function);
    }
    if (to.width > to.pitch || from.width > from.pitch) {
        runner_emulator().refuse(function, RunnerShimRefusal::PitchBelowWidth);
        return reported(cudaErrorInvalidPitchValue, function);
    }
    RunnerCopyRequest request;
    request.destination = to;
    request.source = from;
    request.claims_to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    request.claims_from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    request.is_async = queueing.is_async;
    return reported(runner_emulator().copy(function, &request, queueing.stream), function);
}

cudaError_t fill(RunnerPitchedSpan span, int value, Queueing queueing,
                 const char* function = __builtin_FUNCTION()) {
    const int code =
        runner_emulator().fill(function, &span, value, queueing.is_async, queueing.stream);
    return reported(code, function);
}

enum class SymbolIs { Destination, Source };

// Copies between `other` and the bytes of a device variable from `offset` on.
cudaError_t copy_symbol(const void* symbol, size_t offset, SymbolIs side, RunnerPitchedSpan other,
                        cudaMemcpyKind kind, Queueing queueing,
                        const char* function = __builtin_FUNCTION()) {
    RunnerDeviceVariable variable;
    if (const int code = runner_emulator().find_variable(symbol, &variable)) {
        runner_emulator().refuse(function, RunnerShimRefusal::NoSuchSymbol);
        return reported(code, function);
    }
    if (offset > variable.bytes || other.width > variable.bytes - offset) {
        runner_emulator().refuse(function, RunnerShimRefusal::PastEndOfSymbol);
        return reported(cudaErrorInvalidValue, function);
    }
    const bool is_destination = side == SymbolIs::Destination;
    const auto opposite = is_destination ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
    if (kind == cudaMemcpyHostToHost || kind == opposite) {
        return reported(cudaErrorInvalidMemcpyDirection, function);
    }

    const auto own = one_row(static_cast<char*>(variable.address) + offset, other.width);
    if (is_destination) return copy(own, other, kind, queueing, function);
    return copy(other, own, kind, queueing, function);
}

cudaMemoryType memory_type(RunnerAllocationKind kind) {
    switch (kind) {
        case RunnerAllocationKind::Device:
        case RunnerAllocationKind::Static:
            return cudaMemoryTypeDevice;
        case RunnerAllocationKind::Managed:
            return cudaMemoryTypeManaged;
        default:
            return cudaMemoryTypeHost;
    }
}

}  // namespace

// Allocating and freeing.

cudaError_t cudaMalloc(void** address, size_t bytes) {
    return allocate(address, bytes, RunnerAllocationKind::Device);
}

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t) {
    return allocate(address, bytes, RunnerAllocationKind::Device);
}

cudaError_t cudaMallocPitch(void** address, size_t* pitch, size_t width, size_t rows) {
    const size_t padded_width = (width + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
    if (const cudaError_t code = write_result(pitch, padded_width)) return code;
    return allocate(address, padded_width * rows, RunnerAllocationKind::Device);
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
    return allocate(address, bytes, RunnerAllocationKind::Pinned);
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned) {
    return allocate(address, bytes, RunnerAllocationKind::Pinned);
}

cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned) {
    return allocate(address, bytes, RunnerAllocationKind::Managed);
}

cudaError_t cudaHostRegister(void* address, size_t bytes, unsigned) {
    return reported(runner_emulator().register_memory(__func__, address, bytes));
}

cudaError_t cudaFree(void* address) {
    return wait_and_release(address, RunnerAllocationKind::Device);
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t) {
    if (!address) return cudaSuccess;
    return reported(runner_emulator().release(__func__, RunnerAllocationKind::Device, address));
}

cudaError_t cudaFreeHost(void* address) {
    return wait_and_release(address, RunnerAllocationKind::Pinned);
}

cudaError_t cudaHostUnregister(void* address) {
    if (!address) return reported(cudaErrorInvalidValue);
    return wait_and_release(address, RunnerAllocationKind::Registered);
}

// Questions about addresses.

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned) {
    RunnerAllocationKind kind;
    if (const int code = runner_emulator().allocation_kind(on_host, &kind)) return reported(code);
    return write_result(on_device, on_host);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* output, const void* address) {
    cudaPointerAttributes attributes{};
    RunnerAllocationKind kind;
    if (runner_emulator().allocation_kind(address, &kind) == cudaSuccess) {
        attributes.type = memory_type(kind);
        attributes.devicePointer = const_cast<void*>(address);
    } else {
        attributes.type = cudaMemoryTypeUnregistered;
        attributes.device = cudaInvalidDeviceId;
    }
    if (attributes.type != cudaMemoryTypeDevice) {
        attributes.hostPointer = const_cast<void*>(address);
    }
    return write_result(output, attributes);
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
    RunnerDeviceVariable variable;
    if (const int code = runner_emulator().find_variable(symbol, &variable)) return reported(code);
    return write_result(address, variable.address);
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
    RunnerDeviceVariable variable;
    if (const int code = runner_emulator().find_variable(symbol, &variable)) return reported(code);
    return write_result(bytes, variable.bytes);
}

// Copying.

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return copy(one_row(to, bytes), one_row(from, bytes), kind, kSynchronous);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return copy(one_row(to, bytes), one_row(from, bytes), kind, async_on(stream));
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t rows, cudaMemcpyKind kind) {
    return copy({to, width, rows, to_pitch}, {from, width, rows, from_pitch}, kind, kSynchronous);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t rows, cudaMemcpyKind kind, cudaStream_t stream) {
    return copy({to, width, rows, to_pitch}, {from, width, rows, from_pitch}, kind,
                async_on(stream));
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
    return copy_symbol(symbol, offset, SymbolIs::Destination, one_row(from, bytes), kind,
                       kSynchronous);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_symbol(symbol, offset, SymbolIs::Destination, one_row(from, bytes), kind,
                       async_on(stream));
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
    return copy_symbol(symbol, offset, SymbolIs::Source, one_row(to, bytes), kind, kSynchronous);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_symbol(symbol, offset, SymbolIs::Source, one_row(to, bytes), kind,
                       async_on(stream));
}

// Filling.

cudaError_t cudaMemset(void* address, int value, size_t bytes) {
    return fill(one_row(address, bytes), value, kSynchronous);
}

cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream) {
    return fill(one_row(address, bytes), value, async_on(stream));
}

cudaError_t cudaMemset2D(void* address, size_t pitch, int value, size_t width, size_t rows) {
    return fill({address, width, rows, pitch}, value, kSynchronous);
}

cudaError_t cudaMemset2DAsync(void* address, size_t pitch, int value, size_t width, size_t rows,
                              cudaStream_t stream) {
    return fill({address, width, rows, pitch}, value, async_on(stream));
}

// Advice and memory pools, which change only the speed.

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation, unsigned, cudaStream_t) {
    return cudaSuccess;
}

cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, cudaMemLocation) {
    return cudaSuccess;
}
#else
cudaError_t cudaMemPrefetchAsync(const void*, size_t, int, cudaStream_t) { return cudaSuccess; }

cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, int) { return cudaSuccess; }
#endif

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int) {
    return write_result(pool, nullptr);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
