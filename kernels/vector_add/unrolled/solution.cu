// Memory is fast only while many loads are on their way. So each thread starts eight before it needs the first.
constexpr int kThreads = 256;
constexpr int kEach = 4;
constexpr int kInBlock = kThreads * kEach;

__global__ void add(const float* A, const float* B, float* C, int N) {
    // A thread's elements lie a block's width apart, so a warp's still lie side by side.
    const size_t first = size_t{blockIdx.x} * kInBlock + threadIdx.x;
    float a[kEach], b[kEach];
#pragma unroll
    for (int step = 0; step < kEach; ++step) {
        const size_t i = first + step * kThreads;
        if (i < N) a[step] = A[i], b[step] = B[i];
    }
#pragma unroll
    for (int step = 0; step < kEach; ++step) {
        const size_t i = first + step * kThreads;
        if (i < N) C[i] = a[step] + b[step];
    }
}

extern "C" void solve(const float* A, const float* B, float* C, int N) {
    if (N > 0) add<<<(N - 1) / kInBlock + 1, kThreads>>>(A, B, C, N);
}
