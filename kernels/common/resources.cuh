// CUDA's streams and memory, each with an owner. They are slow to make, so keep them from call to call.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <memory>

// It does not throw, since an exception may not leave a parallel region.
[[noreturn]] inline void fail(const char* reason) {
    std::fprintf(stderr, "%s\n", reason);
    std::abort();
}

inline void check(cudaError_t status) {
    if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

// Work on one stream runs in order, and beside the work of other streams.
class Stream {
public:
    Stream() {
        cudaStream_t stream;
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        stream_.reset(stream);
    }
    operator cudaStream_t() const { return stream_.get(); }

private:
    std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream_{nullptr, cudaStreamDestroy};
};

template <cudaError_t (*kAllocate)(void**, size_t), cudaError_t (*kFree)(void*)>
class Buffer {
public:
    // If it has to grow, what it held is lost.
    float* with_room_for(size_t count) {
        if (count > capacity_) {
            memory_.reset();
            void* memory;
            check(kAllocate(&memory, count * sizeof(float)));
            memory_.reset(memory);
            capacity_ = count;
        }
        return static_cast<float*>(memory_.get());
    }

private:
    std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, kFree};
    size_t capacity_ = 0;
};

using DeviceBuffer = Buffer<cudaMalloc, cudaFree>;
// The GPU copies pinned memory by itself. Other memory goes through a buffer of the driver's, on the calling thread.
using PinnedBuffer = Buffer<cudaMallocHost, cudaFreeHost>;

inline void start_upload(float* device, const float* pinned, size_t count, cudaStream_t stream) {
    check(cudaMemcpyAsync(device, pinned, count * sizeof(float), cudaMemcpyHostToDevice, stream));
}

inline void start_download(float* pinned, const float* device, size_t count, cudaStream_t stream) {
    check(cudaMemcpyAsync(pinned, device, count * sizeof(float), cudaMemcpyDeviceToHost, stream));
}
