// One vector addition in several variants, chosen by the macros that device_timing.rs puts first:
//   SIDE        1 to work on a non-blocking stream, and 0 for the default stream
//   PASSES      how often to walk through the input before the addition
//   PERSISTING  1 to mark the walked part of the input as persisting in L2
// Each variant takes the same path through the host, so that only the device's work differs.
constexpr int kFloatsInLine = 32;
constexpr int kLinesWalked = 16384;
constexpr int kFloatsWalked = kLinesWalked * kFloatsInLine;
// It is odd, so a pass visits every cache line once, and large, so that no prefetch helps.
constexpr int kLinesInStride = 613;
constexpr int kThreadsInBlock = 256;

__global__ void add(const float* A, const float* B, float* C, int N) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) C[i] = A[i] + B[i];
}

// Each load waits for the one before, so a pass takes the latency of wherever A is: memory, or L2.
__global__ void walk(const float* A, float* C, int passes) {
    int index = 0;
    for (int step = 0; step < passes * kLinesWalked; ++step) {
        // No input is this large, but the compiler must still make the next index wait for it.
        const bool never = __ldcg(A + index) > 1e9f;
        index = (index + kLinesInStride * kFloatsInLine + never) % kFloatsWalked;
    }
    C[0] = index;
}

static cudaStream_t create_side_stream(const float* A) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    if (PERSISTING) {
        cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 8 << 20);
        cudaStreamAttrValue value{};
        cudaAccessPolicyWindow& window = value.accessPolicyWindow;
        window.base_ptr = const_cast<float*>(A);
        window.num_bytes = sizeof(float) * kFloatsWalked;
        window.hitRatio = 1.0f;
        window.hitProp = cudaAccessPropertyPersisting;
        window.missProp = cudaAccessPropertyPersisting;
        cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value);
    }
    return stream;
}

extern "C" void solve(const float* A, const float* B, float* C, int N) {
    static const cudaStream_t side_stream = create_side_stream(A);
    const cudaStream_t stream = SIDE ? side_stream : nullptr;
    if (PASSES > 0) walk<<<1, 1, 0, stream>>>(A, C, PASSES);
    const int blocks = (N + kThreadsInBlock - 1) / kThreadsInBlock;
    add<<<blocks, kThreadsInBlock, 0, stream>>>(A, B, C, N);
}
