// A block computes one tile of the product. Each value that it loads into shared memory serves
// kSide of its threads.
#include <stdexcept>
#include <vector>

constexpr int kSide = 16;  // Of a tile, and of a block.

static void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void multiply(const float* a, const float* b, float* c, size_t n) {
    __shared__ float tile_a[kSide][kSide], tile_b[kSide][kSide];
    const int x = threadIdx.x, y = threadIdx.y;
    const size_t column = blockIdx.x * kSide + x, row = blockIdx.y * kSide + y;

    // Threads outside the matrix stay, loading zeros: every thread must reach the barriers.
    float sum = 0.0f;
    for (size_t start = 0; start < n; start += kSide) {
        tile_a[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        tile_b[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0.0f;
        __syncthreads();  // The tiles are whole.
        for (int k = 0; k < kSide; ++k) sum += tile_a[y][k] * tile_b[k][x];
        __syncthreads();  // Nobody still reads them.
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

std::vector<float> BlockGemmCUDA(const std::vector<float>& a, const std::vector<float>& b, int n) {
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
