// One call to cuBLAS, with the operands in the order that makes it row-major.
#include <cublas_v2.h>

#include <stdexcept>
#include <vector>

static void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

static void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

std::vector<float> GemmCUBLAS(const std::vector<float>& a, const std::vector<float>& b, int n) {
    const size_t count = a.size(), bytes = count * sizeof(float);
    float* device_a = nullptr;
    check(cudaMalloc(&device_a, 3 * bytes));
    float* device_b = device_a + count;
    float* device_c = device_b + count;
    check(cudaMemcpy(device_a, a.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(device_b, b.data(), bytes, cudaMemcpyHostToDevice));

    // cuBLAS sees our matrices as their transposes. It computes B'A' = (AB)', which we read as AB.
    const float one = 1.0f, zero = 0.0f;
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle));
    check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, device_b, n, device_a, n, &zero, device_c, n));
    check(cublasDestroy(handle));

    std::vector<float> c(count);
    check(cudaMemcpy(c.data(), device_c, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(device_a));
    return c;
}
