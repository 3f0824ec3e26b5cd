// One thread for each element of the product.
#include <stdexcept>
#include <vector>

constexpr int kSide = 16;  // A block is kSide by kSide threads.

static void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void multiply(const float* a, const float* b, float* c, size_t n) {
    // x runs along a row, so that neighbouring threads touch neighbouring elements of b and c.
    const size_t column = blockIdx.x * kSide + threadIdx.x;
    const size_t row = blockIdx.y * kSide + threadIdx.y;
    if (row >= n || column >= n) return;
    float sum = 0.0f;
    for (size_t k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

std::vector<float> NaiveGemmCUDA(const std::vector<float>& a, const std::vector<float>& b, int n) {
    const size_t count = a.size(), bytes = count * sizeof(float);
    float* device_a = nullptr;
    check(cudaMalloc(&device_a, 3 * bytes));
    float* device_b = device_a + count;
    float* device_c = device_b + count;
    check(cudaMemcpy(device_a, a.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(device_b, b.data(), bytes, cudaMemcpyHostToDevice));

    const int blocks = (n + kSide - 1) / kSide;
    multiply<<<dim3(blocks, blocks), dim3(kSide, kSide)>>>(device_a, device_b, device_c, n);
    check(cudaGetLastError());

    std::vector<float> c(count);
    check(cudaMemcpy(c.data(), device_c, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(device_a));
    return c;
}
