// Error codes, and each thread's last one.

// The emulator returns these as plain numbers.
#define RUNNER_SAME_CODE(name) \
    static_assert(static_cast<int>(RunnerCudaError::name) == cudaError##name)
RUNNER_SAME_CODE(InvalidValue);
RUNNER_SAME_CODE(MemoryAllocation);
RUNNER_SAME_CODE(InvalidConfiguration);
RUNNER_SAME_CODE(InvalidSymbol);
RUNNER_SAME_CODE(InvalidKernelImage);
RUNNER_SAME_CODE(NoKernelImageForDevice);
RUNNER_SAME_CODE(InvalidResourceHandle);
RUNNER_SAME_CODE(SymbolNotFound);
RUNNER_SAME_CODE(LaunchOutOfResources);
RUNNER_SAME_CODE(HostMemoryAlreadyRegistered);
RUNNER_SAME_CODE(HostMemoryNotRegistered);
RUNNER_SAME_CODE(CooperativeLaunchTooLarge);
RUNNER_SAME_CODE(IllegalState);
RUNNER_SAME_CODE(StreamCaptureUnsupported);
RUNNER_SAME_CODE(StreamCaptureInvalidated);
RUNNER_SAME_CODE(StreamCaptureMerge);
RUNNER_SAME_CODE(StreamCaptureUnmatched);
RUNNER_SAME_CODE(StreamCaptureUnjoined);
RUNNER_SAME_CODE(StreamCaptureIsolation);
RUNNER_SAME_CODE(StreamCaptureImplicit);
RUNNER_SAME_CODE(CapturedEvent);
RUNNER_SAME_CODE(StreamCaptureWrongThread);

namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct ErrorDescription {
    cudaError_t code;
    const char* name;
    const char* text;
};

#define RUNNER_ERROR(code, text) {code, #code, text}
constexpr ErrorDescription kErrors[] = {
    RUNNER_ERROR(cudaSuccess, "no error"),
    RUNNER_ERROR(cudaErrorInvalidValue, "invalid argument"),
    RUNNER_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    RUNNER_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    RUNNER_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    RUNNER_ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    RUNNER_ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    RUNNER_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    RUNNER_ERROR(cudaErrorPeerAccessUnsupported,
                 "peer access is not supported between these two devices"),
    RUNNER_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    RUNNER_ERROR(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
    RUNNER_ERROR(cudaErrorHostMemoryAlreadyRegistered,
                 "part or all of the requested memory range is already mapped"),
    RUNNER_ERROR(cudaErrorHostMemoryNotRegistered,
                 "pointer does not correspond to a registered memory region"),
    RUNNER_ERROR(cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"),
    RUNNER_ERROR(cudaErrorInvalidTexture, "invalid texture reference"),
    RUNNER_ERROR(cudaErrorInvalidChannelDescriptor, "invalid channel descriptor"),
    RUNNER_ERROR(cudaErrorInvalidFilterSetting,
                 "linear filtering not supported for non-float type"),
    RUNNER_ERROR(cudaErrorInvalidNormSetting,
                 "read as normalized float not supported for data type"),
    RUNNER_ERROR(cudaErrorIllegalState, "the operation cannot be performed in the present state"),
    RUNNER_ERROR(cudaErrorNotSupported, "operation not supported"),
    RUNNER_ERROR(cudaErrorStreamCaptureUnsupported,
                 "operation not permitted when stream is capturing"),
    RUNNER_ERROR(cudaErrorStreamCaptureInvalidated,
                 "operation failed due to a previous error during capture"),
    RUNNER_ERROR(cudaErrorStreamCaptureMerge,
                 "operation would result in a merge of separate capture sequences"),
    RUNNER_ERROR(cudaErrorStreamCaptureUnmatched,
                 "capture was not ended in the same stream as it began"),
    RUNNER_ERROR(cudaErrorStreamCaptureUnjoined, "capturing stream has unjoined work"),
    RUNNER_ERROR(cudaErrorStreamCaptureIsolation,
                 "dependency created on uncaptured work in another stream"),
    RUNNER_ERROR(cudaErrorStreamCaptureImplicit,
                 "operation would make the legacy stream depend on a capturing blocking stream"),
    RUNNER_ERROR(cudaErrorCapturedEvent,
                 "operation not permitted on an event last recorded in a capturing stream"),
    RUNNER_ERROR(cudaErrorStreamCaptureWrongThread,
                 "attempt to terminate a thread-local capture sequence from another thread"),
    RUNNER_ERROR(cudaErrorGraphExecUpdateFailure,
                 "the graph update was not performed because it included changes which "
                 "violated constraints specific to instantiated graph update"),
};

ErrorDescription describe(cudaError_t code) {
    for (const ErrorDescription& error : kErrors) {
        if (error.code == code) return error;
    }
    return {code, "unrecognized error code", "unrecognized error code"};
}

// Gives `code` back, for `function` to return. An error is also kept for cudaGetLastError, and told
// to the runner.
cudaError_t reported(int code, const char* function = __builtin_FUNCTION()) {
    if (code == cudaSuccess) return cudaSuccess;
    last_error = static_cast<cudaError_t>(code);
    runner_emulator().report_error(function, describe(last_error).name);
    return last_error;
}

// Tells the runner why a call is refused, and then does as `reported` does.
cudaError_t refused(RunnerShimRefusal refusal, cudaError_t code,
                    const char* function = __builtin_FUNCTION()) {
    runner_emulator().refuse(function, refusal);
    return reported(code, function);
}

// Where the emulator is to write a handle of any type.
template <class Handle>
void** as_handle(Handle** output) {
    return reinterpret_cast<void**>(output);
}

// Writes a result through a pointer of the program's, which must not be null.
template <class Output, class Value>
cudaError_t write_result(Output* output, Value value, const char* function = __builtin_FUNCTION()) {
    if (!output) return reported(cudaErrorInvalidValue, function);
    *output = static_cast<Output>(value);
    return cudaSuccess;
}

}  // namespace

const char* cudaGetErrorName(cudaError_t code) { return describe(code).name; }

const char* cudaGetErrorString(cudaError_t code) { return describe(code).text; }

cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
    const cudaError_t code = last_error;
    last_error = cudaSuccess;
    return code;
}
