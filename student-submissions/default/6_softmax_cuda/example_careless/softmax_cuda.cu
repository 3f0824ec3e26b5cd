// Wrong: exponentiates the raw values, which overflows when they are large.
#include "softmax_cuda.h"

__global__ void normalise(float* values, int cols) {
    float* row = values + static_cast<size_t>(blockIdx.x) * cols;
    float sum = 0.0f;
    for (int c = 0; c < cols; ++c) sum += expf(row[c]);
    for (int c = 0; c < cols; ++c) row[c] = expf(row[c]) / sum;
}

std::vector<float> SoftmaxCUDA(const std::vector<float>& input, int rows) {
    std::vector<float> output = input;
    const size_t bytes = output.size() * sizeof(float);
    float* values = nullptr;
    cudaMalloc(&values, bytes);
    cudaMemcpy(values, output.data(), bytes, cudaMemcpyHostToDevice);
    normalise<<<rows, 1>>>(values, output.size() / rows);
    cudaMemcpy(output.data(), values, bytes, cudaMemcpyDeviceToHost);
    cudaFree(values);
    return output;
}
