// One warp for each row, in three passes: the mean, the variance, and the result.
__device__ float warp_sum(float value) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

extern "C" __global__ void layernorm(float* matrix, const float* gamma, const float* beta, int row_size, float eps) {
    float* row = matrix + static_cast<size_t>(blockIdx.x) * row_size;

    float total = 0.0f;
    for (int c = threadIdx.x; c < row_size; c += warpSize) total += row[c];
    const float mean = warp_sum(total) / row_size;

    // From the differences: the mean of the squares, less the square of the mean, would cancel.
    float squares = 0.0f;
    for (int c = threadIdx.x; c < row_size; c += warpSize) squares += (row[c] - mean) * (row[c] - mean);
    const float scale = rsqrtf(warp_sum(squares) / row_size + eps);

    for (int c = threadIdx.x; c < row_size; c += warpSize) row[c] = gamma[c] * (row[c] - mean) * scale + beta[c];
}
