// The kernel is a thousandth of `ref`'s time, so it stays plain. The gain is in row_pipeline.cuh and its headers.
#include "row_pipeline.cuh"

constexpr int kThreads = 256;

__global__ void gelu(float* values, unsigned count) {
    constexpr float kSqrtTwoOverPi = 0.7978845608f;
    const unsigned i = blockIdx.x * kThreads + threadIdx.x;
    if (i >= count) return;
    // 0.5 (1 + tanh(u)) is 1 / (1 + exp(-2u)). Where that exponential is infinite, the quotient is rightly zero.
    const float x = values[i];
    values[i] = x / (1.0f + __expf(-2.0f * kSqrtTwoOverPi * (x + 0.044715f * x * x * x)));
}

std::vector<float> GeluCUDA(const std::vector<float>& input) {
    return transform_rows(input, 1, [](float* values, unsigned count, cudaStream_t stream) {
        gelu<<<(count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(values, count);
    });
}
