// `ref`'s call, made once for each panel of rows, so that product_pipeline.cuh can run it beside the copies.
#include <cublas_v2.h>

#include "product_pipeline.cuh"

static void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) fail(cublasGetStatusString(status));
}

static cublasHandle_t new_handle() {
    cublasHandle_t handle;
    check(cublasCreate(&handle));
    return handle;
}

std::vector<float> GemmCUBLAS(const std::vector<float>& a, const std::vector<float>& b, int n) {
    static const cublasHandle_t handle = new_handle();  // Slow to make, so it lasts as long as the process.
    return multiply_in_panels(a, b, n, [n](const float* a, const float* b, float* c, int rows, cudaStream_t stream) {
        const float one = 1.0f, zero = 0.0f;
        // The stream is a setting of the handle, so no other thread may change it before the call.
#pragma omp critical
        {
            check(cublasSetStream(handle, stream));
            // cuBLAS sees our matrices as their transposes. It computes B'A' = (AB)', which we read as AB.
            check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, rows, n, &one, b, n, a, n, &zero, c, n));
        }
    });
}
