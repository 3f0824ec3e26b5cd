// Streams and events.
//
// The emulator does all work as it is asked for. So a query always finds the work over, and counts
// as a wait for it.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    if (!stream || flags > cudaStreamNonBlocking) return reported(cudaErrorInvalidValue);
    const bool is_non_blocking = flags == cudaStreamNonBlocking;
    void** const handle = reinterpret_cast<void**>(stream);
    return reported(runner_emulator().create_stream(is_non_blocking, handle));
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = -5;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return reported(runner_emulator().destroy_stream(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return reported(runner_emulator().wait_for_stream(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaDeviceSynchronize() { return reported(runner_emulator().wait_for_all()); }

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
    return write_result(status, cudaStreamCaptureStatusNone);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t callback, void* argument) {
    const cudaError_t code = cudaStreamSynchronize(stream);
    if (code == cudaSuccess) callback(argument);
    return code;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void* argument, unsigned) {
    const cudaError_t code = cudaStreamSynchronize(stream);
    if (code == cudaSuccess) callback(stream, code, argument);
    return code;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    if (!event) return reported(cudaErrorInvalidValue);
    const bool is_timed = !(flags & cudaEventDisableTiming);
    void** const handle = reinterpret_cast<void**>(event);
    return reported(runner_emulator().create_event(is_timed, handle));
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return reported(runner_emulator().destroy_event(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return reported(runner_emulator().record_event(event, stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return reported(runner_emulator().stream_waits_for_event(stream, event));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return reported(runner_emulator().wait_for_event(event));
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    constexpr double kMillisecondsPerStep = 1e-6;
    // This is always added, since programs divide by the time.
    constexpr double kLeastMilliseconds = 1e-3;

    uint64_t first_step;
    uint64_t last_step;
    if (const int code = runner_emulator().step_of_event(start, &first_step)) return reported(code);
    if (const int code = runner_emulator().step_of_event(end, &last_step)) return reported(code);
    const auto steps = static_cast<int64_t>(last_step - first_step);
    return write_result(milliseconds, kLeastMilliseconds + kMillisecondsPerStep * steps);
}
