// One block for each row, in three passes: the maximum, the sum, and the division.
#include <cmath>
#include <stdexcept>
#include <vector>

constexpr int kThreads = 256;

static void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// Combines one value from each thread of the block, and gives every thread the result.
template <class Combine>
__device__ float across_block(float value, Combine combine) {
    __shared__ float partial[kThreads];
    partial[threadIdx.x] = value;
    __syncthreads();
    for (int half = kThreads / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + half]);
        __syncthreads();
    }
    return partial[0];
}

__global__ void softmax(float* matrix, size_t cols) {
    float* row = matrix + blockIdx.x * cols;

    float peak = -INFINITY;
    for (size_t c = threadIdx.x; c < cols; c += kThreads) peak = fmaxf(peak, row[c]);
    peak = across_block(peak, [](float a, float b) { return fmaxf(a, b); });

    // With the peak subtracted, no exponential is above 1, and at least one is exactly 1.
    float total = 0.0f;
    for (size_t c = threadIdx.x; c < cols; c += kThreads) total += expf(row[c] - peak);
    total = across_block(total, [](float a, float b) { return a + b; });

    for (size_t c = threadIdx.x; c < cols; c += kThreads) row[c] = expf(row[c] - peak) / total;
}

std::vector<float> SoftmaxCUDA(const std::vector<float>& input, int rows) {
    const size_t bytes = input.size() * sizeof(float);
    float* matrix = nullptr;
    check(cudaMalloc(&matrix, bytes));
    check(cudaMemcpy(matrix, input.data(), bytes, cudaMemcpyHostToDevice));
    softmax<<<rows, kThreads>>>(matrix, input.size() / rows);
    check(cudaGetLastError());

    std::vector<float> output(input.size());
    check(cudaMemcpy(output.data(), matrix, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(matrix));
    return output;
}
