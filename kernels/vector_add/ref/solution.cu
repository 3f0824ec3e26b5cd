// One thread for each element.
constexpr int kThreads = 256;

__global__ void add(const float* A, const float* B, float* C, int N) {
    const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
    if (i < N) C[i] = A[i] + B[i];
}

extern "C" void solve(const float* A, const float* B, float* C, int N) {
    // CUDA refuses a grid of no blocks.
    if (N > 0) add<<<(N - 1) / kThreads + 1, kThreads>>>(A, B, C, N);
}
