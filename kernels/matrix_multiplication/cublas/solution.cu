// cuBLAS reads a matrix column by column, so it sees each of ours transposed.
// Asked for the product of B and A as it sees them, it writes the transpose of C: C, row by row.
#include <cublas_v2.h>

extern "C" void solve(const float* A, const float* B, float* C, int M, int N, int K) {
    // Making a handle takes longer than most products. Its default mode is true float32.
    static cublasHandle_t handle = nullptr;
    if (!handle) cublasCreate(&handle);
    const float one = 1.0f, zero = 0.0f;
    // It refuses a stride of 0, even for an empty matrix.
    const int a_stride = N > 0 ? N : 1, stride = K > 0 ? K : 1;
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, K, M, N, &one, B, stride, A, a_stride, &zero, C, stride);
}
