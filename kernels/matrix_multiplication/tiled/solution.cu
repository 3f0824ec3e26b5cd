// A block copies a tile of A and a tile of B into shared memory, and reads each value there 32 times.
// Every multiplication still takes two loads, so shared memory now sets the time.
constexpr int kTile = 32;

__global__ void product(const float* A, const float* B, float* C, size_t M, size_t N, size_t K) {
    __shared__ float a[kTile][kTile], b[kTile][kTile];
    const unsigned x = threadIdx.x, y = threadIdx.y, across = (K - 1) / kTile + 1;
    const size_t row = blockIdx.x / across * kTile + y, column = blockIdx.x % across * kTile + x;
    float total = 0.0f;
    for (size_t start = 0; start < N; start += kTile) {
        // Zeros beyond the edges add nothing.
        a[y][x] = row < M && start + x < N ? A[row * N + start + x] : 0.0f;
        b[y][x] = start + y < N && column < K ? B[(start + y) * K + column] : 0.0f;
        __syncthreads();
        for (int j = 0; j < kTile; ++j) total += a[y][j] * b[j][x];
        // No thread may overwrite the tiles while another still reads them.
        __syncthreads();
    }
    if (row < M && column < K) C[row * K + column] = total;
}

extern "C" void solve(const float* A, const float* B, float* C, int M, int N, int K) {
    // One dimension, since a grid's second holds only 65,535 blocks.
    const int tiles = ((M - 1) / kTile + 1) * ((K - 1) / kTile + 1);
    product<<<tiles, dim3(kTile, kTile)>>>(A, B, C, M, N, K);
}
