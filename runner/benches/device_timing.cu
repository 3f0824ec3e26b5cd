// One vector addition in several guises, chosen by the macros that device_timing.rs puts first.
// Each guise takes the same path through the host, so that only the device's work differs.
constexpr int kFloatsInLine = 32;
constexpr int kLinesWalked = 16384;

__global__ void add(const float* A, const float* B, float* C, int N) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) C[i] = A[i] + B[i];
}

// Each load waits for the one before, so a pass takes the latency of wherever A is: memory, or L2.
__global__ void walk(const float* A, float* C, int passes) {
    int at = 0;
    for (int step = 0; step < passes * kLinesWalked; ++step) {
        const bool never = __ldcg(A + at) > 1e9f;
        at = (at + 613 * kFloatsInLine + never) % (kLinesWalked * kFloatsInLine);
    }
    C[0] = at;
}

static cudaStream_t side_stream(const float* A) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (PERSISTING) {
        cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 8 << 20);
        cudaStreamAttrValue value{};
        value.accessPolicyWindow = {const_cast<float*>(A), sizeof(float) * kLinesWalked * kFloatsInLine, 1.0f,
                                    cudaAccessPropertyPersisting, cudaAccessPropertyPersisting};
        cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value);
    }
    return stream;
}

extern "C" void solve(const float* A, const float* B, float* C, int N) {
    static const cudaStream_t side = side_stream(A);
    const cudaStream_t stream = SIDE ? side : nullptr;
    if (PASSES > 0) walk<<<1, 1, 0, stream>>>(A, C, PASSES);
    add<<<(N + 255) / 256, 256, 0, stream>>>(A, B, C, N);
}
