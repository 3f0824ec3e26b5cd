// cuRAND's Philox generator gives each thread a sequence of its own, and takes no time to set up.
#include <curand_kernel.h>

__global__ void sample(double* area, float radius, unsigned long long seed, int N) {
    const int thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    curandStatePhilox4_32_10_t state;
    curand_init(seed, thread, 0, &state);

    int hits = 0;
    for (int left = N / threads + (thread < N % threads); left > 0; --left) {
        const float x = curand_uniform(&state), y = curand_uniform(&state);
        hits += x * x + y * y <= 1.0f;
    }
    for (int distance = warpSize / 2; distance > 0; distance /= 2) hits += __shfl_down_sync(~0u, hits, distance);
    if (threadIdx.x % warpSize == 0) atomicAdd(area, 4.0 * radius * radius * hits / N);
}

extern "C" void solve(double* area, float radius, unsigned long long seed, int N) {
    sample<<<512, 256>>>(area, radius, seed, N);
}
