// The gain on `ref` is in row_pipeline.cuh and its headers. The kernel need only finish a piece while its
// thread faults in the result. A piece has just arrived, so all three passes find their row in a cache.
#include <cmath>

#include "row_pipeline.cuh"

constexpr int kWarp = 32, kWarps = 16, kThreads = kWarps * kWarp;

// Combines one value from each thread of the block, and gives every thread the result.
template <class Combine>
__device__ float across_block(float value, Combine combine) {
    __shared__ float of_warp[kWarps];  // Each lambda has a type of its own, and so gets an array of its own.
    for (int gap = kWarp / 2; gap > 0; gap /= 2) value = combine(value, __shfl_xor_sync(~0u, value, gap));
    if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < kWarps; ++warp) value = combine(value, of_warp[warp]);
    return value;
}

__global__ void softmax(float* matrix, size_t cols) {
    float* row = matrix + blockIdx.x * cols;

    float peak = -INFINITY;
    for (size_t c = threadIdx.x; c < cols; c += kThreads) peak = fmaxf(peak, row[c]);
    peak = across_block(peak, [](float a, float b) { return fmaxf(a, b); });

    float total = 0.0f;
    for (size_t c = threadIdx.x; c < cols; c += kThreads) total += __expf(row[c] - peak);
    const float scale = 1.0f / across_block(total, [](float a, float b) { return a + b; });

    for (size_t c = threadIdx.x; c < cols; c += kThreads) row[c] = __expf(row[c] - peak) * scale;
}

std::vector<float> SoftmaxCUDA(const std::vector<float>& input, int rows) {
    const size_t cols = rows > 0 ? input.size() / rows : 0;
    return transform_rows(input, cols, [cols](float* matrix, unsigned row_count, cudaStream_t stream) {
        softmax<<<row_count, kThreads, 0, stream>>>(matrix, cols);
    });
}
