// The driver's functions that allocate, copy and fill memory.
namespace {

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

void** as_pointer(CUdeviceptr* address) { return reinterpret_cast<void**>(address); }

// Unlike the runtime, the driver refuses to allocate nothing.
CUresult allocate_some(void** address, size_t bytes, RunnerAllocationKind kind,
                       const char* function = __builtin_FUNCTION()) {
    RUNNER_REQUIRE_CONTEXT();
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    return for_driver(allocate(address, bytes, kind, function));
}

CUresult copy_bytes(const void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                    Queueing queueing, const char* function = __builtin_FUNCTION()) {
    RUNNER_REQUIRE_CONTEXT();
    return for_driver(copy(one_row(to, bytes), one_row(from, bytes), kind, queueing, function));
}

CUresult copy_rows(const CUDA_MEMCPY2D& rows, Queueing queueing,
                   const char* function = __builtin_FUNCTION()) {
    RUNNER_REQUIRE_CONTEXT();
    if (rows.srcMemoryType == CU_MEMORYTYPE_ARRAY || rows.dstMemoryType == CU_MEMORYTYPE_ARRAY) {
        runner_emulator().lacks_option("CU_MEMORYTYPE_ARRAY");
    }
    const auto span = [&](CUmemorytype type, const void* on_host, CUdeviceptr on_device, size_t x,
                          size_t y, size_t pitch) {
        const void* const start = type == CU_MEMORYTYPE_HOST ? on_host : pointer(on_device);
        const char* const first = static_cast<const char*>(start) + y * pitch + x;
        // A single row needs no pitch.
        if (rows.Height == 1) return one_row(first, rows.WidthInBytes);
        return RunnerPitchedSpan{first, rows.WidthInBytes, rows.Height, pitch};
    };
    const RunnerPitchedSpan to = span(rows.dstMemoryType, rows.dstHost, rows.dstDevice,
                                      rows.dstXInBytes, rows.dstY, rows.dstPitch);
    const RunnerPitchedSpan from = span(rows.srcMemoryType, rows.srcHost, rows.srcDevice,
                                        rows.srcXInBytes, rows.srcY, rows.srcPitch);
    return for_driver(copy(to, from, cudaMemcpyDefault, queueing, function));
}

template <class Element>
CUresult fill_elements(CUdeviceptr address, Element value, size_t count, CUstream stream,
                       const char* function = __builtin_FUNCTION()) {
    RUNNER_REQUIRE_CONTEXT();
    if (count == 0) return CUDA_SUCCESS;
    const RunnerPitchedSpan span = one_row(pointer(address), count * sizeof value);
    const int code = runner_emulator().fill_elements(function, &span, value, sizeof value, stream);
    return for_driver(reported(code, function));
}

template <class Value>
CUresult give_attribute(void* output, Value value) {
    return give(static_cast<Value*>(output), value);
}

}  // namespace

// Allocating and freeing.

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
    RUNNER_REQUIRE_CONTEXT();
    return for_driver(cudaMemGetInfo(free_bytes, total_bytes));
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    return allocate_some(as_pointer(address), bytes, RunnerAllocationKind::Device);
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t rows, unsigned) {
    if (const CUresult code = give(pitch, padded_pitch(width))) return code;
    return allocate_some(as_pointer(address), *pitch * rows, RunnerAllocationKind::Device);
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned) {
    return allocate_some(as_pointer(address), bytes, RunnerAllocationKind::Managed);
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned) {
    RUNNER_REQUIRE_CONTEXT();
    return for_driver(allocate(address, bytes, RunnerAllocationKind::Pinned));
}

CUresult cuMemAllocHost(void** address, size_t bytes) { return cuMemHostAlloc(address, bytes, 0); }

CUresult cuMemHostRegister(void* address, size_t bytes, unsigned) {
    RUNNER_REQUIRE_CONTEXT();
    return for_driver(reported(runner_emulator().register_memory(__func__, address, bytes)));
}

CUresult cuMemFree(CUdeviceptr address) {
    return for_driver(wait_and_release(pointer(address), RunnerAllocationKind::Device));
}

CUresult cuMemFreeHost(void* address) {
    return for_driver(wait_and_release(address, RunnerAllocationKind::Pinned));
}

CUresult cuMemHostUnregister(void* address) {
    return for_driver(wait_and_release(address, RunnerAllocationKind::Registered));
}

// The default pool, whose attributes have the numbers of the runtime's.

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
    return for_driver(cudaDeviceGetMemPool(pool, device));
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
    return for_driver(cudaDeviceGetDefaultMemPool(pool, device));
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
    const auto same = static_cast<cudaMemPoolAttr>(attribute);
    return for_driver(cudaMemPoolGetAttribute(pool, same, value));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
    const auto same = static_cast<cudaMemPoolAttr>(attribute);
    return for_driver(cudaMemPoolSetAttribute(pool, same, value));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
    return for_driver(allocate_from(pool, as_pointer(address), bytes, stream));
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
    return for_driver(cudaMallocAsync(as_pointer(address), bytes, stream));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    return for_driver(cudaFreeAsync(pointer(address), stream));
}

// Questions about addresses.

CUresult cuMemHostGetDevicePointer(CUdeviceptr* on_device, void* on_host, unsigned flags) {
    return for_driver(cudaHostGetDevicePointer(as_pointer(on_device), on_host, flags));
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
    RunnerDeviceVariable allocation;
    if (const int code = runner_emulator().allocation_around(pointer(address), &allocation)) {
        return for_driver(code);
    }
    if (start) *as_pointer(start) = allocation.address;
    if (bytes) *bytes = allocation.bytes;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* output, CUpointer_attribute attribute, CUdeviceptr address) {
    RunnerAllocationKind kind;
    // An empty array of the task's has an address and no bytes. So has a pointer just past a tensor,
    // which on a GPU lies in the pool of PyTorch's allocator.
    if (runner_emulator().allocation_kind(pointer(address), &kind) != cudaSuccess &&
        runner_emulator().allocation_kind(pointer(address - 1), &kind) != cudaSuccess) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    const bool is_on_host = memory_type(kind) == cudaMemoryTypeHost;
    switch (attribute) {
        case CU_POINTER_ATTRIBUTE_CONTEXT:
            return give_attribute(output, &primary_context);
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            return give_attribute(output, is_on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
            return give_attribute(output, address);
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            return give_attribute(output, kind == RunnerAllocationKind::Managed);
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            return give_attribute(output, 0);
        default:
            return for_driver(runner_emulator().lacks_value("CUpointer_attribute", attribute));
    }
}

// Copying.

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return copy_bytes(pointer(to), pointer(from), bytes, cudaMemcpyDefault, kSynchronous);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy_bytes(pointer(to), pointer(from), bytes, cudaMemcpyDefault, async_on(stream));
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
    return copy_bytes(pointer(to), from, bytes, cudaMemcpyHostToDevice, kSynchronous);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    return copy_bytes(pointer(to), from, bytes, cudaMemcpyHostToDevice, async_on(stream));
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
    return copy_bytes(to, pointer(from), bytes, cudaMemcpyDeviceToHost, kSynchronous);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy_bytes(to, pointer(from), bytes, cudaMemcpyDeviceToHost, async_on(stream));
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return copy_bytes(pointer(to), pointer(from), bytes, cudaMemcpyDeviceToDevice, kSynchronous);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy_bytes(pointer(to), pointer(from), bytes, cudaMemcpyDeviceToDevice,
                      async_on(stream));
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* rows) { return copy_rows(*rows, kSynchronous); }

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* rows) { return copy_rows(*rows, kSynchronous); }

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* rows, CUstream stream) {
    return copy_rows(*rows, async_on(stream));
}

// Filling.

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t count) {
    RUNNER_REQUIRE_CONTEXT();
    return for_driver(fill(one_row(pointer(address), count), value, kSynchronous));
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream) {
    return fill_elements(address, value, count, stream);
}

CUresult cuMemsetD16(CUdeviceptr address, unsigned short value, size_t count) {
    return fill_elements(address, value, count, nullptr);
}

CUresult cuMemsetD16Async(CUdeviceptr address, unsigned short value, size_t count,
                          CUstream stream) {
    return fill_elements(address, value, count, stream);
}

CUresult cuMemsetD32(CUdeviceptr address, unsigned value, size_t count) {
    return fill_elements(address, value, count, nullptr);
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count, CUstream stream) {
    return fill_elements(address, value, count, stream);
}
