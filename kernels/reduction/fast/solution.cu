// Loads of 16 bytes, sums across a warp by shuffles, and one atomic for each block, all in one launch.
constexpr int kThreads = 1024;
constexpr int kLoads = 2;
constexpr int kWarps = kThreads / 32;

// Lane 0 gets the sum. A shuffle reads another lane's register, with no shared memory and no barrier.
__device__ float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
    return value;
}

__global__ void __launch_bounds__(kThreads) sum(const float* input, float* output, int N) {
    const int whole_fours = N / 4, first = blockIdx.x * kThreads * kLoads + threadIdx.x;
    float4 loaded[kLoads] = {};
#pragma unroll
    for (int load = 0; load < kLoads; ++load) {
        // __ldcs marks the values as read once, so they leave L2 first, and push less out of it.
        const int at = first + load * kThreads;
        if (at < whole_fours) loaded[load] = __ldcs(reinterpret_cast<const float4*>(input) + at);
    }
    float own = first < N % 4 ? input[4 * whole_fours + first] : 0.0f;
#pragma unroll
    for (const float4& four : loaded) own += (four.x + four.y) + (four.z + four.w);

    __shared__ float of_warp[kWarps];
    own = warp_sum(own);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    const float total = warp_sum(threadIdx.x < kWarps ? of_warp[threadIdx.x] : 0.0f);
    if (threadIdx.x == 0) atomicAdd(output, total);
}

extern "C" void solve(const float* input, float* output, int N) {
    if (N > 0) sum<<<(N - 1) / (4 * kLoads * kThreads) + 1, kThreads>>>(input, output, N);
}
