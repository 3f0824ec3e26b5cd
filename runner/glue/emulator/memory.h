// Allocating, copying and filling memory.
namespace {

cudaError_t allocate(void** address, size_t bytes, RunnerHome home, const char* function = __builtin_FUNCTION()) {
    if (!address) return outcome(cudaErrorInvalidValue, function);
    *address = nullptr;
    return outcome(bytes ? runner_emulator().allocate(function, home, bytes, address) : 0, function);
}

cudaError_t release(void* address, RunnerHome home, bool waits, const char* function = __builtin_FUNCTION()) {
    if (!address) return outcome(home == RunnerHome::Registered ? cudaErrorInvalidValue : cudaSuccess, function);
    if (waits) runner_emulator().wait_for_all();
    return outcome(runner_emulator().release(function, home, address), function);
}

// With no stream, it is not asynchronous.
cudaError_t copy(RunnerSpan to, RunnerSpan from, cudaMemcpyKind kind, const cudaStream_t* stream,
                 const char* function = __builtin_FUNCTION()) {
    if (static_cast<unsigned>(kind) > cudaMemcpyDefault) return outcome(cudaErrorInvalidMemcpyDirection, function);
    if (to.width > to.pitch || from.width > from.pitch) {
        runner_emulator().refuse(function, "a pitch is less than the width", "give both pitches and the width in bytes");
        return outcome(cudaErrorInvalidPitchValue, function);
    }
    const RunnerCopy request{to, from, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice,
                             kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice, stream != nullptr};
    return outcome(runner_emulator().copy(function, &request, stream ? *stream : nullptr), function);
}

cudaError_t fill(RunnerSpan span, int value, const cudaStream_t* stream, const char* function = __builtin_FUNCTION()) {
    return outcome(runner_emulator().fill(function, &span, value, stream, stream ? *stream : nullptr), function);
}

RunnerSpan row(const void* address, size_t bytes) { return {address, bytes, 1, bytes}; }

cudaError_t copy_symbol(const void* symbol, size_t offset, bool is_written, RunnerSpan other, cudaMemcpyKind kind,
                        const cudaStream_t* stream, const char* function = __builtin_FUNCTION()) {
    RunnerVariable variable;
    if (const int code = runner_emulator().variable(symbol, &variable)) {
        runner_emulator().refuse(function, "its symbol is no variable on the device", "pass the variable itself, with no `&`");
        return outcome(code, function);
    }
    if (offset > variable.bytes || other.width > variable.bytes - offset)
        return outcome(runner_emulator().refuse(function, "it goes past the end of the variable", "enlarge the variable, or copy less"), function);
    if (kind == cudaMemcpyHostToHost || kind == (is_written ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice))
        return outcome(cudaErrorInvalidMemcpyDirection, function);
    const RunnerSpan own = row(variable.address + offset, other.width);
    return copy(is_written ? own : other, is_written ? other : own, kind, stream, function);
}

}  // namespace

cudaError_t cudaMalloc(void** address, size_t bytes) { return allocate(address, bytes, RunnerHome::Device); }
cudaError_t cudaMallocHost(void** address, size_t bytes) { return allocate(address, bytes, RunnerHome::Pinned); }
cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned) { return allocate(address, bytes, RunnerHome::Pinned); }

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t) {
    return allocate(address, bytes, RunnerHome::Device);
}

cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned) {
    return allocate(address, bytes, RunnerHome::Managed);
}

cudaError_t cudaMallocPitch(void** address, size_t* pitch, size_t width, size_t rows) {
    if (const cudaError_t code = give(pitch, (width + 511) / 512 * 512)) return code;
    return allocate(address, *pitch * rows, RunnerHome::Device);
}

cudaError_t cudaHostRegister(void* address, size_t bytes, unsigned) {
    return outcome(runner_emulator().pin(__func__, address, bytes));
}

cudaError_t cudaFree(void* address) { return release(address, RunnerHome::Device, true); }
cudaError_t cudaFreeAsync(void* address, cudaStream_t) { return release(address, RunnerHome::Device, false); }
cudaError_t cudaFreeHost(void* address) { return release(address, RunnerHome::Pinned, true); }
cudaError_t cudaHostUnregister(void* address) { return release(address, RunnerHome::Registered, true); }

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned) {
    RunnerHome home;
    if (const int code = runner_emulator().home(on_host, &home)) return outcome(code);
    return give(on_device, on_host);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
    RunnerHome home;
    cudaPointerAttributes all{};
    if (runner_emulator().home(address, &home)) {
        all.type = cudaMemoryTypeUnregistered;
        all.device = cudaInvalidDeviceId;
    } else {
        const bool on_device = home == RunnerHome::Device || home == RunnerHome::Fixed;
        all.type = on_device ? cudaMemoryTypeDevice : home == RunnerHome::Managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
        all.devicePointer = const_cast<void*>(address);
    }
    all.hostPointer = all.type == cudaMemoryTypeDevice ? nullptr : const_cast<void*>(address);
    return give(attributes, all);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return copy(row(to, bytes), row(from, bytes), kind, nullptr);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return copy(row(to, bytes), row(from, bytes), kind, &stream);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows,
                         cudaMemcpyKind kind) {
    return copy({to, width, rows, to_pitch}, {from, width, rows, from_pitch}, kind, nullptr);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t rows,
                              cudaMemcpyKind kind, cudaStream_t stream) {
    return copy({to, width, rows, to_pitch}, {from, width, rows, from_pitch}, kind, &stream);
}

cudaError_t cudaMemset(void* address, int value, size_t bytes) { return fill(row(address, bytes), value, nullptr); }

cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream) {
    return fill(row(address, bytes), value, &stream);
}

cudaError_t cudaMemset2D(void* address, size_t pitch, int value, size_t width, size_t rows) {
    return fill({address, width, rows, pitch}, value, nullptr);
}

cudaError_t cudaMemset2DAsync(void* address, size_t pitch, int value, size_t width, size_t rows, cudaStream_t stream) {
    return fill({address, width, rows, pitch}, value, &stream);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return copy_symbol(symbol, offset, true, row(from, bytes), kind, nullptr);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_symbol(symbol, offset, true, row(from, bytes), kind, &stream);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return copy_symbol(symbol, offset, false, row(to, bytes), kind, nullptr);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
    return copy_symbol(symbol, offset, false, row(to, bytes), kind, &stream);
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
    RunnerVariable variable;
    if (const int code = runner_emulator().variable(symbol, &variable)) return outcome(code);
    return give(address, variable.address);
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
    RunnerVariable variable;
    if (const int code = runner_emulator().variable(symbol, &variable)) return outcome(code);
    return give(bytes, variable.bytes);
}

// Advice changes only the speed.
#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation, unsigned, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, cudaMemLocation) { return cudaSuccess; }
#else
cudaError_t cudaMemPrefetchAsync(const void*, size_t, int, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, int) { return cudaSuccess; }
#endif
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int) { return give(pool, nullptr); }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
