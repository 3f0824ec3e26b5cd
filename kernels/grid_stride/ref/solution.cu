// The grid moves along the arrays one grid's width at a time, so any launch covers them.
__global__ void add(const float* a, const float* b, float* out, size_t n) {
    // In size_t: a grid can have more than 2^32 threads.
    const size_t stride = size_t{gridDim.x} * blockDim.x;
    for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += stride) out[i] = a[i] + b[i];
}
