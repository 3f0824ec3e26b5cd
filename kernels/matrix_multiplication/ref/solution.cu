// One thread for each element of C. Neighbouring threads take neighbouring columns, so they read
// neighbouring elements of B, and all the same element of A.
constexpr int kThreads = 256;

__global__ void product(const float* A, const float* B, float* C, size_t M, size_t N, size_t K) {
    const size_t element = size_t{blockIdx.x} * kThreads + threadIdx.x;
    if (element >= M * K) return;
    const float* row = A + element / K * N;
    const float* column = B + element % K;
    float total = 0.0f;
    for (size_t j = 0; j < N; ++j) total += row[j] * column[j * K];
    C[element] = total;
}

extern "C" void solve(const float* A, const float* B, float* C, int M, int N, int K) {
    const size_t elements = static_cast<size_t>(M) * K;
    product<<<(elements + kThreads - 1) / kThreads, kThreads>>>(A, B, C, M, N, K);
}
