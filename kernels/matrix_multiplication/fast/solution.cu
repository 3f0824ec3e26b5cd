// `registers`, with the waiting taken out. While a thread multiplies, its next operands come from shared memory,
// and the block's next tiles come from global memory. So there are two of each.
#include <cuda_pipeline.h>

constexpr int kTile = 128;
constexpr int kDepth = 16;
constexpr int kThreads = 256;

// A's tile is transposed, so that a thread reads four rows at once. Its padding spreads a column over the banks.
struct alignas(16) Tiles {
    float a[kDepth][kTile + 4];
    float b[kDepth][kTile];
};

// A thread's 8 by 8 elements of C are four squares of 4 by 4, this far apart. A warp has 32 rows by 64 columns.
constexpr int kRowGap = 16, kColumnGap = 32;

struct alignas(16) Operands {
    float a[8], b[8];
};

__device__ float4& four(float& first) { return reinterpret_cast<float4&>(first); }

__device__ void read(Operands& operands, Tiles& tiles, int j, int row, int column) {
    four(operands.a[0]) = four(tiles.a[j][row]);
    four(operands.a[4]) = four(tiles.a[j][row + kRowGap]);
    four(operands.b[0]) = four(tiles.b[j][column]);
    four(operands.b[4]) = four(tiles.b[j][column + kColumnGap]);
}

__device__ void multiply(float (&own)[8][8], const Operands& operands) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int step = 0; step < 8; ++step) {
            // To and fro: each multiplication shares an operand with the one before, which saves reading a register.
            const int k = i % 2 ? 7 - step : step;
            own[i][k] += operands.a[i] * operands.b[k];
        }
    }
}

// Starts a copy that passes through no register, and does not wait for it. Zeros beyond the edges add nothing.
template <int kCount>
__device__ void start_copy(float* to, const float* from, bool is_inside) {
    if (is_inside) {
        __pipeline_memcpy_async(to, from, kCount * sizeof(float));
    } else {
        for (int i = 0; i < kCount; ++i) to[i] = 0.0f;
    }
}

// kWhole: the sizes are whole numbers of tiles, so no index needs testing. kWide: 4 where K is a multiple of it,
// so that the rows of B and C are aligned for 16-byte accesses; else 1.
template <bool kWhole, int kWide>
__global__ void __launch_bounds__(kThreads, 2) product(const float* A, const float* B, float* C, int M, int N, int K) {
    __shared__ Tiles tiles[2];
    const unsigned across = (K - 1) / kTile + 1;
    const int top = blockIdx.x / across * kTile, left = blockIdx.x % across * kTile;
    const int rows = M - top, columns = K - left;

    // What this thread copies: eight threads share 32 bytes of a row of A, and a row of B's tile takes kInRow threads.
    constexpr int kInRow = kTile / kWide;
    const int a_row = threadIdx.x / 8, a_j = threadIdx.x % 8;
    const int b_j = threadIdx.x / kInRow, b_column = threadIdx.x % kInRow * kWide;
    const float* from_a = A + size_t(top + a_row) * N + a_j;
    const float* from_b = B + size_t(b_j) * K + left + b_column;
    const auto fetch = [&](Tiles& next, int depth_left) {
#pragma unroll
        for (int i = 0; i < kTile; i += kThreads / 8) {
#pragma unroll
            for (int j = 0; j < kDepth; j += 8) {
                const bool is_inside = kWhole || (a_row + i < rows && a_j + j < depth_left);
                start_copy<1>(&next.a[a_j + j][a_row + i], from_a + size_t(i) * N + j, is_inside);
            }
        }
#pragma unroll
        for (int j = 0; j < kDepth; j += kThreads / kInRow) {
            const bool is_inside = kWhole || (b_j + j < depth_left && b_column < columns);
            start_copy<kWide>(&next.b[b_j + j][b_column], from_b + size_t(j) * K, is_inside);
        }
        from_a += kDepth;
        from_b += size_t(kDepth) * K;
    };
    const auto wait_for_tiles = [] {
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncthreads();
    };

    // What it computes.
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int row = warp / 2 * 32 + lane / 8 * 4, column = warp % 2 * 64 + lane % 8 * 4;
    float own[8][8] = {};
    Operands operands[2];

    fetch(tiles[0], N);
    wait_for_tiles();
    read(operands[0], tiles[0], 0, row, column);
    for (int depth_left = N, current = 0; depth_left > 0; depth_left -= kDepth) {
        if (depth_left > kDepth) fetch(tiles[current ^ 1], depth_left - kDepth);
#pragma unroll
        for (int j = 0; j < kDepth; ++j) {
            if (j == kDepth - 1) {
                // The last operands of these tiles are in registers, so this one barrier also frees them.
                wait_for_tiles();
                current ^= 1;
            }
            read(operands[(j + 1) % 2], tiles[current], (j + 1) % kDepth, row, column);
            multiply(own, operands[j % 2]);
        }
    }

#pragma unroll
    for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int k = 0; k < 8; k += kWide) {
            const int y = row + i / 4 * kRowGap + i % 4, x = column + k / 4 * kColumnGap + k % 4;
            if (!kWhole && (y >= rows || x >= columns)) continue;
            float& to = C[size_t(top + y) * K + left + x];
            if constexpr (kWide == 4) {
                four(to) = {own[i][k], own[i][k + 1], own[i][k + 2], own[i][k + 3]};
            } else {
                to = own[i][k];
            }
        }
    }
}

void launch_product(const float* A, const float* B, float* C, int M, int N, int K, cudaStream_t stream) {
    const bool is_whole = M > 0 && N > 0 && K > 0 && M % kTile == 0 && N % kDepth == 0 && K % kTile == 0;
    const auto kernel = is_whole ? product<true, 4> : K % 4 == 0 ? product<false, 4> : product<false, 1>;
    kernel<<<((M - 1) / kTile + 1) * ((K - 1) / kTile + 1), kThreads, 0, stream>>>(A, B, C, M, N, K);
}

extern "C" void solve(const float* A, const float* B, float* C, int M, int N, int K) {
    launch_product(A, B, C, M, N, K, nullptr);
}
