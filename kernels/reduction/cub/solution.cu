// CUB is called twice: with no workspace it only says how much it needs.
#include <cub/device/device_reduce.cuh>

extern "C" void solve(const float* input, float* output, int N) {
    // Allocating takes longer than the sum, so the workspace is kept.
    static void* workspace = nullptr;
    static size_t capacity = 0;
    size_t bytes = 0;
    cub::DeviceReduce::Sum(nullptr, bytes, input, output, N);
    if (bytes > capacity) {
        cudaFree(workspace);
        cudaMalloc(&workspace, capacity = bytes);
    }
    cub::DeviceReduce::Sum(workspace, bytes, input, output, N);
}
