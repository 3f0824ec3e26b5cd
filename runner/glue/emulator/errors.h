// Error codes, and each thread's last one.
namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct ErrorText {
    cudaError_t code;
    const char *name, *text;
};

#define RUNNER_ERROR(code, text) {code, #code, text}
constexpr ErrorText kErrors[] = {
    RUNNER_ERROR(cudaSuccess, "no error"),
    RUNNER_ERROR(cudaErrorInvalidValue, "invalid argument"),
    RUNNER_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    RUNNER_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    RUNNER_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    RUNNER_ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    RUNNER_ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    RUNNER_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    RUNNER_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    RUNNER_ERROR(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
    RUNNER_ERROR(cudaErrorHostMemoryAlreadyRegistered, "part or all of the requested memory range is already mapped"),
    RUNNER_ERROR(cudaErrorHostMemoryNotRegistered, "pointer does not correspond to a registered memory region"),
    RUNNER_ERROR(cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"),
};

ErrorText text_of(cudaError_t code) {
    for (const ErrorText& error : kErrors)
        if (error.code == code) return error;
    return {code, "unrecognized error code", "unrecognized error code"};
}

// What a function returns. An error is also kept for cudaGetLastError, and told to the runner.
cudaError_t outcome(int code, const char* function = __builtin_FUNCTION()) {
    if (code == cudaSuccess) return cudaSuccess;
    last_error = static_cast<cudaError_t>(code);
    runner_emulator().failed(function, text_of(last_error).name);
    return last_error;
}

template <class Place, class Value>
cudaError_t give(Place* place, Value value, const char* function = __builtin_FUNCTION()) {
    if (place) *place = static_cast<Place>(value);
    return outcome(place ? cudaSuccess : cudaErrorInvalidValue, function);
}

}  // namespace

const char* cudaGetErrorName(cudaError_t code) { return text_of(code).name; }
const char* cudaGetErrorString(cudaError_t code) { return text_of(code).text; }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
    const cudaError_t code = last_error;
    last_error = cudaSuccess;
    return code;
}
