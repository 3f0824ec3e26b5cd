// Right, and slow: one thread walks a whole row, keeping a running maximum and sum.
#include "softmax_cuda.h"

__global__ void normalise(float* values, int rows, int cols) {
    const int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= rows) return;
    float* row = values + static_cast<size_t>(r) * cols;
    float highest = row[0], sum = 0.0f;
    for (int c = 0; c < cols; ++c) {
        if (row[c] > highest) {
            sum *= expf(highest - row[c]);
            highest = row[c];
        }
        sum += expf(row[c] - highest);
    }
    for (int c = 0; c < cols; ++c) row[c] = expf(row[c] - highest) / sum;
}

std::vector<float> SoftmaxCUDA(const std::vector<float>& input, int rows) {
    std::vector<float> output(input.size());
    float* values = nullptr;
    cudaMalloc(&values, input.size() * sizeof(float));
    cudaMemcpy(values, input.data(), input.size() * sizeof(float), cudaMemcpyHostToDevice);
    normalise<<<(rows + 31) / 32, 32>>>(values, rows, input.size() / rows);
    cudaMemcpy(output.data(), values, input.size() * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(values);
    return output;
}
