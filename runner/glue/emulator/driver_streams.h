// The driver's streams and events, whose handles and flags are those of the runtime.

namespace {
thread_local cudaStream_t current_stream_of_pytorch = nullptr;
}

// `torch.cuda` sets its current stream here, and an extension reads it.
extern "C" void runner_set_current_stream(cudaStream_t stream) {
    current_stream_of_pytorch = stream;
}
extern "C" cudaStream_t runner_current_stream() { return current_stream_of_pytorch; }

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
    RUNNER_REQUIRE_CONTEXT();
    return for_driver(cudaStreamCreateWithPriority(stream, flags, priority));
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
    return cuStreamCreateWithPriority(stream, flags, kLeastPriority);
}

CUresult cuStreamDestroy(CUstream stream) { return for_driver(cudaStreamDestroy(stream)); }

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
    return for_driver(cudaStreamGetFlags(stream, flags));
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
    return for_driver(cudaStreamGetPriority(stream, priority));
}

CUresult cuStreamGetCtx(CUstream, CUcontext* context) {
    RUNNER_REQUIRE_CONTEXT();
    return give(context, current_context());
}

extern "C" CUresult cuStreamGetDevice(CUstream, CUdevice* device) { return give(device, 0); }

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
    cudaStreamCaptureStatus same;
    if (const cudaError_t code = cudaStreamIsCapturing(stream, &same)) return for_driver(code);
    return give(status, same);
}

CUresult cuStreamSynchronize(CUstream stream) { return for_driver(cudaStreamSynchronize(stream)); }

CUresult cuStreamQuery(CUstream stream) { return for_driver(cudaStreamQuery(stream)); }

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    return for_driver(cudaStreamWaitEvent(stream, event, flags));
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* argument, unsigned) {
    const CUresult code = cuStreamSynchronize(stream);
    if (code == CUDA_SUCCESS) callback(stream, code, argument);
    return code;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn callback, void* argument) {
    return for_driver(call_host(stream, callback, argument));
}

CUresult cuStreamAttachMemAsync(CUstream, CUdeviceptr address, size_t, unsigned) {
    return for_driver(require_managed(pointer(address)));
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
    RUNNER_REQUIRE_CONTEXT();
    return for_driver(cudaEventCreateWithFlags(event, flags));
}

CUresult cuEventDestroy(CUevent event) { return for_driver(cudaEventDestroy(event)); }

CUresult cuEventRecord(CUevent event, CUstream stream) {
    return for_driver(cudaEventRecord(event, stream));
}

CUresult cuEventSynchronize(CUevent event) { return for_driver(cudaEventSynchronize(event)); }

CUresult cuEventQuery(CUevent event) { return for_driver(cudaEventQuery(event)); }

// Both versions of cuEventElapsedTime take the same arguments.
CUresult elapsed_time_v1(float*, CUevent, CUevent) asm("cuEventElapsedTime");
CUresult elapsed_time_v1(float* milliseconds, CUevent start, CUevent end) {
    return for_driver(cudaEventElapsedTime(milliseconds, start, end));
}

CUresult elapsed_time_v2(float*, CUevent, CUevent) asm("cuEventElapsedTime_v2");
CUresult elapsed_time_v2(float* milliseconds, CUevent start, CUevent end) {
    return elapsed_time_v1(milliseconds, start, end);
}
