// One block for each row. A piece has just arrived, so all three passes find their row in a cache.
constexpr int kWarp = 32;

// Gives every thread of the block the sum of their values.
__device__ float block_sum(float value) {
    __shared__ float of_warp[kWarp];
    for (int gap = kWarp / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(~0u, value, gap);
    __syncthreads();  // Nobody still reads the parts of the sum before.
    if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = value;
    __syncthreads();
    float sum = 0.0f;
    for (int warp = 0; warp < blockDim.x / kWarp; ++warp) sum += of_warp[warp];
    return sum;
}

extern "C" __global__ void layernorm(float* matrix, const float* gamma, const float* beta, int row_size, float eps) {
    float* row = matrix + static_cast<size_t>(blockIdx.x) * row_size;

    float total = 0.0f;
    for (int c = threadIdx.x; c < row_size; c += blockDim.x) total += row[c];
    const float mean = block_sum(total) / row_size;

    float squares = 0.0f;
    for (int c = threadIdx.x; c < row_size; c += blockDim.x) squares += (row[c] - mean) * (row[c] - mean);
    const float scale = rsqrtf(block_sum(squares) / row_size + eps);

    for (int c = threadIdx.x; c < row_size; c += blockDim.x) row[c] = gamma[c] * (row[c] - mean) * scale + beta[c];
}
