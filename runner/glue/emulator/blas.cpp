// The shim for cuBLAS: multiplying, adding and copying floating-point matrices.
//
// It checks the arguments as cuBLAS does, and leaves the arithmetic to the emulator. A helper whose
// last parameter is `function` takes the name of the function that the program called.
#include <cublas_v2.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "runner_interface.h"

// What a cublasHandle_t points to. It is never freed, so that a use after cublasDestroy shows.
struct cublasContext {
    // This is null once the handle is destroyed.
    const cublasContext* self = this;
    cudaStream_t stream = nullptr;
    cublasMath_t math = CUBLAS_DEFAULT_MATH;
    cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
};

namespace {

// A matrix as the program passes it.
struct MatrixArgument {
    const void* address;
    cudaDataType type;
    int leading_dimension;
    cublasOperation_t operation = CUBLAS_OP_N;

    bool is_transposed() const { return operation != CUBLAS_OP_N; }
};

// A gemm, which is c = alpha a b + beta c. With no `k` it is a geam, which is c = alpha a + beta b.
struct MatrixCall {
    int m;
    int n;
    std::optional<int> k;
    const void* alpha;
    const void* beta;
    MatrixArgument a;
    MatrixArgument b;
    MatrixArgument c;
    cublasComputeType_t compute;
};

// Gives `status` back, for `function` to return. An error is also told to the runner.
cublasStatus_t reported(cublasStatus_t status, const char* function = __builtin_FUNCTION()) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        runner_emulator().report_error(function, cublasGetStatusName(status));
    }
    return status;
}

// Ends the process if a handle that is not null was destroyed, or never created.
void require_alive(cublasHandle_t handle, const char* function) {
    if (handle->self != handle) runner_emulator().fail_dead_handle(function);
}

// Runs `work` if the handle may be used.
template <class Work>
cublasStatus_t with_handle(cublasHandle_t handle, Work work,
                           const char* function = __builtin_FUNCTION()) {
    if (!handle) return reported(CUBLAS_STATUS_NOT_INITIALIZED, function);
    require_alive(handle, function);
    work();
    return CUBLAS_STATUS_SUCCESS;
}

RunnerBlasType element_type(cudaDataType type) {
    if (type == CUDA_R_16F) return RunnerBlasType::Half;
    if (type == CUDA_R_16BF) return RunnerBlasType::BrainFloat;
    if (type == CUDA_R_64F) return RunnerBlasType::Double;
    if (type != CUDA_R_32F) runner_emulator().lacks_feature(RunnerShimFeature::BlasElementType);
    return RunnerBlasType::Single;
}

// The least precision that cuBLAS may round the factors to.
RunnerBlasType factor_precision(cublasHandle_t handle, cublasComputeType_t compute) {
    if (compute == CUBLAS_COMPUTE_32F_FAST_16F) return RunnerBlasType::Half;
    if (compute == CUBLAS_COMPUTE_32F_FAST_16BF) return RunnerBlasType::BrainFloat;
    if (compute == CUBLAS_COMPUTE_32F_FAST_TF32) return RunnerBlasType::TensorFloat;
    const int math = handle->math & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    const bool allows_tf32 = math == CUBLAS_TF32_TENSOR_OP_MATH || math == CUBLAS_TENSOR_OP_MATH;
    if (compute == CUBLAS_COMPUTE_32F && allows_tf32) return RunnerBlasType::TensorFloat;
    return RunnerBlasType::Double;
}

// Reads alpha or beta from the host or from the device, as the handle's pointer mode says.
template <class Scalar>
Scalar read_scalar_as(cublasHandle_t handle, const void* address, const char* function) {
    Scalar value{};
    if (handle->pointer_mode == CUBLAS_POINTER_MODE_HOST) {
        std::memcpy(static_cast<void*>(&value), address, sizeof value);
        return value;
    }
    RunnerCopyRequest request{};
    request.destination = {&value, sizeof value, 1, sizeof value};
    request.source = {address, sizeof value, 1, sizeof value};
    request.claims_from_device = true;
    request.is_async = true;
    runner_emulator().copy(function, &request, handle->stream);
    return value;
}

double read_scalar(cublasHandle_t handle, const void* address, cublasComputeType_t compute,
                   const char* function) {
    if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) {
        return __half2float(read_scalar_as<__half>(handle, address, function));
    }
    if (compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC) {
        return read_scalar_as<double>(handle, address, function);
    }
    return read_scalar_as<float>(handle, address, function);
}

// Describes a matrix that has `rows` and `columns` once it is transposed. If it is invalid, that
// replaces any earlier `refusal`.
RunnerBlasMatrix checked_matrix(const MatrixArgument& argument, int rows, int columns,
                                RunnerShimRefusal if_too_small,
                                std::optional<RunnerShimRefusal>& refusal) {
    const int stored_rows = argument.is_transposed() ? columns : rows;
    if (argument.leading_dimension < std::max(1, stored_rows)) refusal = if_too_small;
    if (rows < 0 || columns < 0) refusal = RunnerShimRefusal::NegativeSize;

    RunnerBlasMatrix matrix;
    matrix.address = argument.address;
    matrix.rows = rows;
    matrix.columns = columns;
    matrix.leading_dimension = argument.leading_dimension;
    matrix.element = element_type(argument.type);
    matrix.is_transposed = argument.is_transposed();
    return matrix;
}

// Fills in the matrices of `request`, and gives the reason if cuBLAS refuses the arguments.
std::optional<RunnerShimRefusal> check_arguments(const MatrixCall& call,
                                                 RunnerBlasRequest& request) {
    using Refusal = RunnerShimRefusal;
    std::optional<Refusal> refusal;
    if (!call.alpha || !call.beta) refusal = Refusal::NullScalar;

    const int a_columns = call.k.value_or(call.n);
    const int b_rows = call.k.value_or(call.m);
    request.result = checked_matrix(call.c, call.m, call.n, Refusal::LdcTooSmall, refusal);
    request.left = checked_matrix(call.a, call.m, a_columns, Refusal::LdaTooSmall, refusal);
    request.right = checked_matrix(call.b, b_rows, call.n, Refusal::LdbTooSmall, refusal);
    request.multiplies = call.k.has_value();
    request.addend = request.multiplies ? request.result : request.right;

    for (const MatrixArgument& input : {call.a, call.b}) {
        if (!request.multiplies && input.address == call.c.address && input.is_transposed()) {
            refusal = Refusal::TransposeInPlace;
        }
    }
    return refusal;
}

cublasStatus_t compute_matrix(cublasHandle_t handle, const MatrixCall& call, const char* function) {
    if (!handle) {
        runner_emulator().refuse(function, RunnerShimRefusal::NullBlasHandle);
        return reported(CUBLAS_STATUS_NOT_INITIALIZED, function);
    }
    require_alive(handle, function);

    RunnerBlasRequest request;
    if (const auto refusal = check_arguments(call, request)) {
        runner_emulator().refuse(function, *refusal);
        return reported(CUBLAS_STATUS_INVALID_VALUE, function);
    }
    request.alpha = read_scalar(handle, call.alpha, call.compute, function);
    request.beta = read_scalar(handle, call.beta, call.compute, function);
    request.precision = factor_precision(handle, call.compute);
    const int code = runner_emulator().blas(function, &request, handle->stream);
    return reported(code ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS, function);
}

// Copies a column-major matrix of elements of `size` bytes. With a stream, it returns at once.
cublasStatus_t copy_matrix(int rows, int columns, int size, const void* from, int from_leading,
                           void* to, int to_leading, std::optional<cudaStream_t> stream,
                           const char* function = __builtin_FUNCTION()) {
    if (rows < 0 || columns < 0 || size <= 0 || from_leading < rows || to_leading < rows) {
        return reported(CUBLAS_STATUS_INVALID_VALUE, function);
    }
    // Each column of the matrix is a row of bytes.
    const uint64_t element_bytes = size;
    const uint64_t column_bytes = element_bytes * rows;
    const uint64_t column_count = columns;
    RunnerCopyRequest request{};
    request.destination = {to, column_bytes, column_count, element_bytes * to_leading};
    request.source = {from, column_bytes, column_count, element_bytes * from_leading};
    request.is_async = stream.has_value();
    const int code = runner_emulator().copy(function, &request, stream.value_or(nullptr));
    return reported(code ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS, function);
}

}  // namespace

// Handles and their settings.

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    *handle = new cublasContext;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    return with_handle(handle, [&] {
        runner_emulator().wait_for_all();
        handle->self = nullptr;
    });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    return with_handle(handle, [&] { handle->stream = stream; });
}

cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream) {
    return with_handle(handle, [&] { *stream = handle->stream; });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t math) {
    return with_handle(handle, [&] { handle->math = math; });
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* math) {
    return with_handle(handle, [&] { *math = handle->math; });
}

cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
    return with_handle(handle, [&] { handle->pointer_mode = mode; });
}

cublasStatus_t cublasGetVersion(cublasHandle_t handle, int* version) {
    return with_handle(handle, [&] { *version = CUBLAS_VERSION; });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void*, size_t) {
    return with_handle(handle, [] {});
}

cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t) {
    return with_handle(handle, [] {});
}

// The names of statuses.

const char* cublasGetStatusName(cublasStatus_t status) {
#define RUNNER_STATUS(name) \
    if (status == name) return #name
    RUNNER_STATUS(CUBLAS_STATUS_SUCCESS);
    RUNNER_STATUS(CUBLAS_STATUS_NOT_INITIALIZED);
    RUNNER_STATUS(CUBLAS_STATUS_INVALID_VALUE);
    RUNNER_STATUS(CUBLAS_STATUS_MAPPING_ERROR);
    RUNNER_STATUS(CUBLAS_STATUS_EXECUTION_FAILED);
    return "<unknown>";
}

const char* cublasGetStatusString(cublasStatus_t status) { return cublasGetStatusName(status); }

// Matrix multiplication and addition.

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
    const MatrixArgument left{a, a_type, lda, op_a};
    const MatrixArgument right{b, b_type, ldb, op_b};
    const MatrixArgument result{c, c_type, ldc};
    return compute_matrix(handle, {m, n, k, alpha, beta, left, right, result, compute}, __func__);
}

cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                             int m, int n, int k, const float* alpha, const void* a,
                             cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                             int ldb, const float* beta, void* c, cudaDataType c_type, int ldc) {
    const MatrixArgument left{a, a_type, lda, op_a};
    const MatrixArgument right{b, b_type, ldb, op_b};
    const MatrixArgument result{c, c_type, ldc};
    const MatrixCall call{m, n, k, alpha, beta, left, right, result, CUBLAS_COMPUTE_32F};
    return compute_matrix(handle, call, __func__);
}

// Defines the gemm `name` for elements of type T, which cuBLAS's constants call SUFFIX.
#define RUNNER_GEMM(name, T, SUFFIX)                                                           \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, \
                        int m, int n, int k, const T* alpha, const T* a, int lda, const T* b,  \
                        int ldb, const T* beta, T* c, int ldc) {                               \
        const MatrixArgument left{a, CUDA_R_##SUFFIX, lda, op_a};                              \
        const MatrixArgument right{b, CUDA_R_##SUFFIX, ldb, op_b};                             \
        const MatrixArgument result{c, CUDA_R_##SUFFIX, ldc};                                  \
        const auto compute = CUBLAS_COMPUTE_##SUFFIX;                                          \
        const MatrixCall call{m, n, k, alpha, beta, left, right, result, compute};             \
        return compute_matrix(handle, call, #name);                                            \
    }
RUNNER_GEMM(cublasHgemm, __half, 16F)
RUNNER_GEMM(cublasSgemm, float, 32F)
RUNNER_GEMM(cublasDgemm, double, 64F)

// Defines the geam `name` in the same way.
#define RUNNER_GEAM(name, T, SUFFIX)                                                           \
    cublasStatus_t name(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, \
                        int m, int n, const T* alpha, const T* a, int lda, const T* beta,      \
                        const T* b, int ldb, T* c, int ldc) {                                  \
        const MatrixArgument left{a, CUDA_R_##SUFFIX, lda, op_a};                              \
        const MatrixArgument right{b, CUDA_R_##SUFFIX, ldb, op_b};                             \
        const MatrixArgument result{c, CUDA_R_##SUFFIX, ldc};                                  \
        const auto compute = CUBLAS_COMPUTE_##SUFFIX;                                          \
        const MatrixCall call{m, n, std::nullopt, alpha, beta, left, right, result, compute};  \
        return compute_matrix(handle, call, #name);                                            \
    }
RUNNER_GEAM(cublasSgeam, float, 32F)
RUNNER_GEAM(cublasDgeam, double, 64F)

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k,
                                         const float* alpha, const float* a, int lda,
                                         long long a_stride, const float* b, int ldb,
                                         long long b_stride, const float* beta, float* c, int ldc,
                                         long long c_stride, int count) {
    if (count < 0) return reported(CUBLAS_STATUS_INVALID_VALUE);
    for (int index = 0; index < count; ++index) {
        const cublasStatus_t status =
            cublasSgemm(handle, op_a, op_b, m, n, k, alpha, a + index * a_stride, lda,
                        b + index * b_stride, ldb, beta, c + index * c_stride, ldc);
        if (status != CUBLAS_STATUS_SUCCESS) return status;
    }
    return CUBLAS_STATUS_SUCCESS;
}

// Copies. The emulator sees where each pointer leads, so Set and Get are the same. A vector is a
// matrix of one row.

#define RUNNER_COPIES(Direction)                                                                 \
    cublasStatus_t cublas##Direction##Matrix(int rows, int columns, int size, const void* from,  \
                                             int lda, void* to, int ldb) {                       \
        return copy_matrix(rows, columns, size, from, lda, to, ldb, std::nullopt);               \
    }                                                                                            \
    cublasStatus_t cublas##Direction##MatrixAsync(int rows, int columns, int size,               \
                                                  const void* from, int lda, void* to, int ldb,  \
                                                  cudaStream_t stream) {                         \
        return copy_matrix(rows, columns, size, from, lda, to, ldb, stream);                     \
    }                                                                                            \
    cublasStatus_t cublas##Direction##Vector(int count, int size, const void* from,              \
                                             int from_stride, void* to, int to_stride) {         \
        return copy_matrix(1, count, size, from, from_stride, to, to_stride, std::nullopt);      \
    }                                                                                            \
    cublasStatus_t cublas##Direction##VectorAsync(int count, int size, const void* from,         \
                                                  int from_stride, void* to, int to_stride,      \
                                                  cudaStream_t stream) {                         \
        return copy_matrix(1, count, size, from, from_stride, to, to_stride, stream);            \
    }
RUNNER_COPIES(Set)
RUNNER_COPIES(Get)
