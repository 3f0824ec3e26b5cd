// What an extension may use of PyTorch's own headers for CUDA, on the emulator.
#pragma once

#include <ATen/ATen.h>
#include <cuda.h>
#include <cuda_runtime.h>

extern "C" cudaStream_t runner_current_stream();

#define C10_CUDA_CHECK(call)                                                            \
    do {                                                                                \
        const cudaError_t runner_error = (call);                                        \
        TORCH_CHECK(!runner_error, "CUDA error: ", cudaGetErrorString(runner_error));   \
    } while (false)
#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

namespace c10::cuda {

struct CUDAStream {
    cudaStream_t handle;

    cudaStream_t stream() const { return handle; }
    operator cudaStream_t() const { return handle; }
    void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(handle)); }
};

inline CUDAStream getCurrentCUDAStream(int = -1) { return {runner_current_stream()}; }
inline CUDAStream getDefaultCUDAStream(int = -1) { return {nullptr}; }
inline int current_device() { return 0; }

// There is no other device to switch to.
struct CUDAGuard {
    template <class... Device>
    CUDAGuard(const Device&...) {}
};
using OptionalCUDAGuard = CUDAGuard;

}  // namespace c10::cuda

namespace at::cuda {

using namespace c10::cuda;

inline cudaDeviceProp* getCurrentDeviceProperties() {
    static cudaDeviceProp properties;
    C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
    return &properties;
}

}  // namespace at::cuda
