// Streams and events. Work is done as it is asked for, so a query always finds it over, and counts as a wait.
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    if (!stream || flags > cudaStreamNonBlocking) return outcome(cudaErrorInvalidValue);
    return outcome(runner_emulator().create_stream(flags == cudaStreamNonBlocking, stream));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = -5;
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return outcome(runner_emulator().destroy_stream(stream)); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return outcome(runner_emulator().wait_for_stream(stream)); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
cudaError_t cudaDeviceSynchronize() { return outcome(runner_emulator().wait_for_all()); }

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
    return give(status, cudaStreamCaptureStatusNone);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
    const cudaError_t code = cudaStreamSynchronize(stream);
    if (code == cudaSuccess) function(argument);
    return code;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* argument, unsigned) {
    const cudaError_t code = cudaStreamSynchronize(stream);
    if (code == cudaSuccess) function(stream, code, argument);
    return code;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    return outcome(event ? runner_emulator().create_event(!(flags & cudaEventDisableTiming), event) : cudaErrorInvalidValue);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return outcome(runner_emulator().record_event(event, stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return outcome(runner_emulator().wait_for_event(event, &stream));
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return outcome(runner_emulator().destroy_event(event)); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return outcome(runner_emulator().wait_for_event(event, nullptr)); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

// A nanosecond for each step, and never none, as programs divide by it.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    uint64_t first, last;
    if (const int code = runner_emulator().steps_at_event(start, &first)) return outcome(code);
    if (const int code = runner_emulator().steps_at_event(end, &last)) return outcome(code);
    return give(milliseconds, 1e-3 + 1e-6 * static_cast<int64_t>(last - first));
}
