// CUDASTF writes the kernel and the reduction: the code says only what one point adds to the count.
#include <cublas_v2.h>  // CCCL 3.2 names its types wherever cuBLAS is installed, and does not include it.
#include <curand_kernel.h>

#include <cuda/experimental/stf.cuh>

namespace stf = cuda::experimental::stf;

extern "C" void solve(double* area, float radius, unsigned long long seed, int N) {
    stf::context context;
    auto hits = context.logical_data(stf::shape_of<stf::scalar_view<size_t>>());
    context.parallel_for(stf::box(N), hits.reduce(stf::reducer::sum<size_t>{}))
            ->*[seed] __device__(size_t point, size_t& count) {
                   curandStatePhilox4_32_10_t state;
                   curand_init(seed, point, 0, &state);
                   const float x = curand_uniform(&state), y = curand_uniform(&state);
                   count += x * x + y * y <= 1.0f;
               };
    const double estimate = 4.0 * radius * radius * context.wait(hits) / N;
    context.finalize();
    cudaMemcpy(area, &estimate, sizeof estimate, cudaMemcpyHostToDevice);
}
