// What nvcc declares before every source, for clangd. Clang's own version of this has to match the toolkit's release,
// and needs cuRAND's headers. No build reads this file.
#pragma clang system_header

#define __CUDACC__
#include <__clang_cuda_builtin_vars.h>
// The line above has declared `threadIdx` and its like.
#define __DEVICE_LAUNCH_PARAMETERS_H__
#include <cuda_runtime.h>

extern "C" {
// Clang turns `<<<...>>>` into a call of one of these.
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void* = nullptr);
cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, void* = nullptr);

__device__ int printf(const char*, ...);
__device__ void* malloc(size_t) noexcept;
__device__ void free(void*) noexcept;
__device__ void* memcpy(void*, const void*, size_t) noexcept;
__device__ void* memset(void*, int, size_t) noexcept;
__device__ void __assert_fail(const char*, const char*, unsigned, const char*) noexcept;
}
