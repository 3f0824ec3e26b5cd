// The stand-in for cuBLAS: products, sums and copies of real matrices.
#include <cublas_v2.h>

#include <algorithm>
#include <cstring>

#include "runner_interface.h"

struct cublasContext {
    // Null once destroyed. It is never freed, so that a later use can be told.
    const cublasContext* self = this;
    cudaStream_t stream = nullptr;
    cublasMath_t math = CUBLAS_DEFAULT_MATH;
    cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
};

namespace {

struct Operand {
    const void* address;
    cudaDataType type;
    int leading;
    cublasOperation_t operation = CUBLAS_OP_N;
};

cublasStatus_t outcome(cublasStatus_t status, const char* function = __builtin_FUNCTION()) {
    if (status != CUBLAS_STATUS_SUCCESS) runner_emulator().failed(function, cublasGetStatusName(status));
    return status;
}

bool exists(cublasHandle_t handle, const char* function) {
    if (handle && handle->self != handle) runner_emulator().uses_dead_handle(function);
    return handle;
}

cublasStatus_t refuse(cublasStatus_t status, const char* function, const char* reason, const char* help) {
    runner_emulator().refuse(function, reason, help);
    return outcome(status, function);
}

template <class Work>
cublasStatus_t with(cublasHandle_t handle, Work work, const char* function = __builtin_FUNCTION()) {
    if (exists(handle, function)) work();
    return outcome(handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED, function);
}

RunnerReal real_of(cudaDataType type) {
    if (type == CUDA_R_16F) return RunnerReal::Half;
    if (type == CUDA_R_16BF) return RunnerReal::BrainFloat;
    if (type == CUDA_R_64F) return RunnerReal::Double;
    if (type != CUDA_R_32F) runner_emulator().lacks("cuBLAS on integer, complex and 8-bit types");
    return RunnerReal::Single;
}

// The least precision that cuBLAS may take for the factors.
RunnerReal precision_of(cublasHandle_t handle, cublasComputeType_t compute) {
    if (compute == CUBLAS_COMPUTE_32F_FAST_16F) return RunnerReal::Half;
    if (compute == CUBLAS_COMPUTE_32F_FAST_16BF) return RunnerReal::BrainFloat;
    if (compute == CUBLAS_COMPUTE_32F_FAST_TF32) return RunnerReal::TensorFloat;
    const int math = handle->math & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    const bool may_round = math == CUBLAS_TF32_TENSOR_OP_MATH || math == CUBLAS_TENSOR_OP_MATH;
    return compute == CUBLAS_COMPUTE_32F && may_round ? RunnerReal::TensorFloat : RunnerReal::Double;
}

double scalar(cublasHandle_t handle, const void* address, cublasComputeType_t compute, const char* function) {
    const auto read = [&](auto value) {
        const RunnerCopy request{{&value, sizeof value, 1, sizeof value}, {address, sizeof value, 1, sizeof value}, false, true, true};
        if (handle->pointer_mode == CUBLAS_POINTER_MODE_HOST) std::memcpy(static_cast<void*>(&value), address, sizeof value);
        else runner_emulator().copy(function, &request, handle->stream);
        return value;
    };
    if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) return __half2float(read(__half{}));
    return compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC ? read(0.0) : read(0.0f);
}

// c = alpha a b + beta c; or with no `k`, c = alpha a + beta b.
cublasStatus_t combine(cublasHandle_t handle, int m, int n, const int* k, const void* alpha, Operand a, Operand b,
                       const void* beta, Operand c, cublasComputeType_t compute, const char* function) {
    if (!exists(handle, function))
        return refuse(CUBLAS_STATUS_NOT_INITIALIZED, function, "its handle is null", "call cublasCreate first");
    const char* reason = alpha && beta ? nullptr : "alpha or beta is a null pointer";
    const auto matrix = [&](Operand it, int rows, int columns, const char* if_too_small) {
        const bool is_transposed = it.operation != CUBLAS_OP_N;
        if (it.leading < std::max(1, is_transposed ? columns : rows)) reason = if_too_small;
        if (rows < 0 || columns < 0) reason = "a size is negative";
        return RunnerMatrix{it.address, uint64_t(rows), uint64_t(columns), uint64_t(it.leading), real_of(it.type), is_transposed};
    };
    RunnerBlas request{matrix(c, m, n, "ldc is less than the rows of C"),
                       matrix(a, m, k ? *k : n, "lda is less than the rows of A as it is stored"),
                       matrix(b, k ? *k : m, n, "ldb is less than the rows of B as it is stored")};
    for (const Operand& it : {a, b})
        if (!k && it.address == c.address && it.operation != CUBLAS_OP_N) reason = "it cannot transpose in place";
    if (reason) {
        const char* const help = "check its arguments: matrices are column-major, so a leading dimension is the length of a column";
        return refuse(CUBLAS_STATUS_INVALID_VALUE, function, reason, help);
    }
    request.addend = k ? request.result : request.right;
    request.alpha = scalar(handle, alpha, compute, function);
    request.beta = scalar(handle, beta, compute, function);
    request.precision = precision_of(handle, compute);
    request.is_product = k;
    const int code = runner_emulator().blas(function, &request, handle->stream);
    return outcome(code ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS, function);
}

cublasStatus_t copy(int rows, int columns, int size, const void* from, int from_leading, void* to, int to_leading,
                    const cudaStream_t* stream, const char* function = __builtin_FUNCTION()) {
    if (rows < 0 || columns < 0 || size <= 0 || from_leading < rows || to_leading < rows)
        return outcome(CUBLAS_STATUS_INVALID_VALUE, function);
    const uint64_t bytes = size, width = bytes * rows, count = columns;
    const RunnerCopy request{{to, width, count, bytes * to_leading}, {from, width, count, bytes * from_leading}, false, false, stream != nullptr};
    const int code = runner_emulator().copy(function, &request, stream ? *stream : nullptr);
    return outcome(code ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS, function);
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) { return with(*handle = new cublasContext, [] {}); }
cublasStatus_t cublasSetStream(cublasHandle_t it, cudaStream_t stream) { return with(it, [&] { it->stream = stream; }); }
cublasStatus_t cublasGetStream(cublasHandle_t it, cudaStream_t* stream) { return with(it, [&] { *stream = it->stream; }); }
cublasStatus_t cublasSetMathMode(cublasHandle_t it, cublasMath_t math) { return with(it, [&] { it->math = math; }); }
cublasStatus_t cublasGetMathMode(cublasHandle_t it, cublasMath_t* math) { return with(it, [&] { *math = it->math; }); }
cublasStatus_t cublasSetWorkspace(cublasHandle_t it, void*, size_t) { return with(it, [] {}); }
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t it, cublasAtomicsMode_t) { return with(it, [] {}); }
cublasStatus_t cublasGetVersion(cublasHandle_t it, int* version) { return with(it, [&] { *version = CUBLAS_VERSION; }); }

cublasStatus_t cublasSetPointerMode(cublasHandle_t it, cublasPointerMode_t mode) {
    return with(it, [&] { it->pointer_mode = mode; });
}

cublasStatus_t cublasDestroy(cublasHandle_t it) {
    return with(it, [&] {
        runner_emulator().wait_for_all();
        it->self = nullptr;
    });
}

const char* cublasGetStatusName(cublasStatus_t status) {
#define RUNNER_NAME(name) \
    if (status == CUBLAS_STATUS_##name) return "CUBLAS_STATUS_" #name;
    RUNNER_NAME(SUCCESS)
    RUNNER_NAME(NOT_INITIALIZED)
    RUNNER_NAME(INVALID_VALUE)
    RUNNER_NAME(MAPPING_ERROR)
    RUNNER_NAME(EXECUTION_FAILED)
    return "<unknown>";
}

const char* cublasGetStatusString(cublasStatus_t status) { return cublasGetStatusName(status); }

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
    return combine(handle, m, n, &k, alpha, {a, a_type, lda, of_a}, {b, b_type, ldb, of_b}, beta, {c, c_type, ldc}, compute, __func__);
}

cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k,
                             const float* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                             cudaDataType b_type, int ldb, const float* beta, void* c, cudaDataType c_type, int ldc) {
    return combine(handle, m, n, &k, alpha, {a, a_type, lda, of_a}, {b, b_type, ldb, of_b}, beta, {c, c_type, ldc}, CUBLAS_COMPUTE_32F, __func__);
}

#define RUNNER_GEMM(name, T, BITS)                                                                                  \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n, int k, \
                        const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {   \
        return combine(handle, m, n, &k, alpha, {a, CUDA_R_##BITS, lda, of_a}, {b, CUDA_R_##BITS, ldb, of_b}, beta, \
                       {c, CUDA_R_##BITS, ldc}, CUBLAS_COMPUTE_##BITS, #name);                                      \
    }
RUNNER_GEMM(cublasHgemm, __half, 16F)
RUNNER_GEMM(cublasSgemm, float, 32F)
RUNNER_GEMM(cublasDgemm, double, 64F)

#define RUNNER_GEAM(name, T, BITS)                                                                                     \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m, int n,           \
                        const T* alpha, const T* a, int lda, const T* beta, const T* b, int ldb, T* c, int ldc) {      \
        return combine(handle, m, n, nullptr, alpha, {a, CUDA_R_##BITS, lda, of_a}, {b, CUDA_R_##BITS, ldb, of_b},     \
                       beta, {c, CUDA_R_##BITS, ldc}, CUBLAS_COMPUTE_##BITS, #name);                                   \
    }
RUNNER_GEAM(cublasSgeam, float, 32F)
RUNNER_GEAM(cublasDgeam, double, 64F)

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m,
                                         int n, int k, const float* alpha, const float* a, int lda, long long a_step,
                                         const float* b, int ldb, long long b_step, const float* beta, float* c,
                                         int ldc, long long c_step, int count) {
    cublasStatus_t status = outcome(count < 0 ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS);
    for (int at = 0; at < count && status == CUBLAS_STATUS_SUCCESS; ++at, a += a_step, b += b_step, c += c_step)
        status = cublasSgemm(handle, of_a, of_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    return status;
}

#define RUNNER_COPIES(Way)                                                                                            \
    cublasStatus_t cublas##Way##Matrix(int rows, int columns, int size, const void* from, int lda, void* to, int ldb) { \
        return copy(rows, columns, size, from, lda, to, ldb, nullptr);                                                \
    }                                                                                                                 \
    cublasStatus_t cublas##Way##MatrixAsync(int rows, int columns, int size, const void* from, int lda, void* to,     \
                                            int ldb, cudaStream_t stream) {                                           \
        return copy(rows, columns, size, from, lda, to, ldb, &stream);                                                \
    }                                                                                                                 \
    cublasStatus_t cublas##Way##Vector(int count, int size, const void* from, int from_step, void* to, int to_step) { \
        return copy(1, count, size, from, from_step, to, to_step, nullptr);                                           \
    }                                                                                                                 \
    cublasStatus_t cublas##Way##VectorAsync(int count, int size, const void* from, int from_step, void* to,           \
                                            int to_step, cudaStream_t stream) {                                       \
        return copy(1, count, size, from, from_step, to, to_step, &stream);                                           \
    }
RUNNER_COPIES(Set)
RUNNER_COPIES(Get)
