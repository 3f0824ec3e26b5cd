// Each thread moves 16 bytes with one instruction. That keeps the memory as busy as a plain copy does,
// so more elements for each thread gain nothing.
constexpr int kThreads = 512;

__global__ void add(const float* A, const float* B, float* C, int N) {
    const size_t first = 4 * (size_t{blockIdx.x} * kThreads + threadIdx.x);
    if (first + 4 <= N) {
        // A float4 must start at a multiple of 16 bytes, as every array from cudaMalloc does.
        const float4 a = *reinterpret_cast<const float4*>(A + first);
        const float4 b = *reinterpret_cast<const float4*>(B + first);
        *reinterpret_cast<float4*>(C + first) = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
    } else {
        for (size_t i = first; i < N; ++i) C[i] = A[i] + B[i];
    }
}

extern "C" void solve(const float* A, const float* B, float* C, int N) {
    if (N > 0) add<<<(N - 1) / (4 * kThreads) + 1, kThreads>>>(A, B, C, N);
}
