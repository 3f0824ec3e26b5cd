// A thread keeps 8 by 8 elements of C in registers, so 16 loads from shared memory feed 64 multiplications.
// The block still stands idle while each pair of tiles arrives.
constexpr int kTile = 128;
constexpr int kDepth = 16;
constexpr int kOwn = 8;
constexpr int kSide = kTile / kOwn;
constexpr int kThreads = kSide * kSide;

__global__ void __launch_bounds__(kThreads, 2)
    product(const float* A, const float* B, float* C, size_t M, size_t N, size_t K) {
    __shared__ float a[kTile][kDepth], b[kDepth][kTile];
    const unsigned across = (K - 1) / kTile + 1;
    const size_t top = blockIdx.x / across * kTile, left = blockIdx.x % across * kTile;
    // A thread's columns lie 16 apart, so neighbouring threads use neighbouring banks and addresses.
    const int x = threadIdx.x % kSide, y = threadIdx.x / kSide;

    float own[kOwn][kOwn] = {};
    for (size_t start = 0; start < N; start += kDepth) {
        for (int at = threadIdx.x; at < kTile * kDepth; at += kThreads) {
            const size_t row = top + at / kDepth, j = start + at % kDepth;
            a[at / kDepth][at % kDepth] = row < M && j < N ? A[row * N + j] : 0.0f;
        }
        for (int at = threadIdx.x; at < kTile * kDepth; at += kThreads) {
            const size_t j = start + at / kTile, column = left + at % kTile;
            b[at / kTile][at % kTile] = j < N && column < K ? B[j * K + column] : 0.0f;
        }
        __syncthreads();
        for (int j = 0; j < kDepth; ++j) {
            // An array stays in registers only if every index is known when it is compiled.
#pragma unroll
            for (int i = 0; i < kOwn; ++i) {
#pragma unroll
                for (int k = 0; k < kOwn; ++k) own[i][k] += a[y + i * kSide][j] * b[j][x + k * kSide];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < kOwn; ++i) {
#pragma unroll
        for (int k = 0; k < kOwn; ++k) {
            const size_t row = top + y + i * kSide, column = left + x + k * kSide;
            if (row < M && column < K) C[row * K + column] = own[i][k];
        }
    }
}

extern "C" void solve(const float* A, const float* B, float* C, int M, int N, int K) {
    const int tiles = ((M - 1) / kTile + 1) * ((K - 1) / kTile + 1);
    product<<<tiles, kThreads>>>(A, B, C, M, N, K);
}
