#include "trial.h"

__global__ void twice(float* values) { values[threadIdx.x] *= 2; }

std::vector<float> Twice(const std::vector<float>& input) {
    std::vector<float> output(input.size());
    const size_t bytes = input.size() * sizeof(float);
    float* values = nullptr;
    cudaMalloc(&values, bytes);
    cudaMemcpy(values, input.data(), bytes, cudaMemcpyHostToDevice);
    twice<<<1, input.size()>>>(values);
    cudaMemcpy(output.data(), values, bytes, cudaMemcpyDeviceToHost);
    cudaFree(values);
    return output;
}
