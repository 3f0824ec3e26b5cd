// Straight from the definition, with no shared memory. `ref` makes two loads for each multiplication. Here a thread
// keeps 16 by 8 sums in registers, and makes 512 multiplications from 24 loads. product_pipeline.cuh hides the copies.
#include "product_pipeline.cuh"

constexpr int kTile = 128;                // A block has kTile by kTile elements of C.
constexpr int kRows = 16, kGroups = 2;    // A thread has kRows rows of it, and kGroups groups of four columns.
constexpr int kAcross = kTile / (4 * kGroups), kDown = kTile / kRows;
constexpr int kGroupGap = 4 * kAcross;    // So the threads along x read neighbouring groups.
static_assert(kPanelStep % kTile == 0);

__device__ float4 load_four(const float* first) { return *reinterpret_cast<const float4*>(first); }

// n is a multiple of kTile, so no index needs testing, and each group of four is aligned.
__global__ void __launch_bounds__(kAcross * kDown)
    multiply_tiles(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
    const size_t top = blockIdx.y * kTile + threadIdx.y * kRows, left = blockIdx.x * kTile + threadIdx.x * 4;
    a += top * n;
    b += left;
    c += top * n + left;

    float4 sums[kRows][kGroups] = {};
#pragma unroll 2
    for (int k = 0; k < n; k += 4) {
        float from_a[kRows][4];
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
            const auto [x, y, z, w] = load_four(a + size_t(i) * n + k);
            from_a[i][0] = x, from_a[i][1] = y, from_a[i][2] = z, from_a[i][3] = w;
        }
#pragma unroll
        for (int step = 0; step < 4; ++step) {
#pragma unroll
            for (int group = 0; group < kGroups; ++group) {
                const float4 from_b = load_four(b + size_t(k + step) * n + group * kGroupGap);
#pragma unroll
                for (int i = 0; i < kRows; ++i) {
                    sums[i][group].x += from_a[i][step] * from_b.x;
                    sums[i][group].y += from_a[i][step] * from_b.y;
                    sums[i][group].z += from_a[i][step] * from_b.z;
                    sums[i][group].w += from_a[i][step] * from_b.w;
                }
            }
        }
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
        for (int group = 0; group < kGroups; ++group) {
            *reinterpret_cast<float4*>(c + size_t(i) * n + group * kGroupGap) = sums[i][group];
        }
    }
}

// For any other n: a block for each row.
__global__ void multiply_rows(const float* a, const float* b, float* c, size_t n) {
    const size_t row = blockIdx.x;
    for (size_t column = threadIdx.x; column < n; column += blockDim.x) {
        float sum = 0.0f;
        for (size_t k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
        c[row * n + column] = sum;
    }
}

std::vector<float> NaiveGemmCUDA(const std::vector<float>& a, const std::vector<float>& b, int n) {
    return multiply_in_panels(a, b, n, [n](const float* a, const float* b, float* c, int rows, cudaStream_t stream) {
        if (n % kTile == 0) {
            multiply_tiles<<<dim3(n / kTile, rows / kTile), dim3(kAcross, kDown), 0, stream>>>(a, b, c, n);
        } else {
            multiply_rows<<<rows, 256, 0, stream>>>(a, b, c, n);
        }
    });
}
