// CUB's transform picks the width of its accesses and the shape of its grid for the GPU in hand.
#include <cub/device/device_transform.cuh>

struct Add {
    __device__ float operator()(float a, float b) const { return a + b; }
};

extern "C" void solve(const float* A, const float* B, float* C, int N) {
    cub::DeviceTransform::Transform(cuda::std::make_tuple(A, B), C, N, Add{});
}
