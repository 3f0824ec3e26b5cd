// Loads of 16 bytes, sums across a warp by shuffles, and one atomic for each block, all in one launch.
constexpr int kThreads = 512;
constexpr int kWarps = kThreads / 32;

// Lane 0 gets the sum. A shuffle reads another lane's register, with no shared memory and no barrier.
__device__ float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
    return value;
}

__global__ void __launch_bounds__(kThreads) sum(const float* input, float* output, int N) {
    const int whole_fours = N / 4, at = blockIdx.x * kThreads + threadIdx.x;
    // __ldcs marks the values as read once, so they leave L2 first, and push less out of it.
    const float4 four = at < whole_fours ? __ldcs(reinterpret_cast<const float4*>(input) + at) : float4{};
    const float left_over = at < N % 4 ? input[4 * whole_fours + at] : 0.0f;
    float own = (four.x + four.y) + (four.z + four.w) + left_over;

    __shared__ float of_warp[kWarps];
    own = warp_sum(own);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    const float total = warp_sum(threadIdx.x < kWarps ? of_warp[threadIdx.x] : 0.0f);
    if (threadIdx.x == 0) atomicAdd(output, total);
}

extern "C" void solve(const float* input, float* output, int N) {
    if (N > 0) sum<<<(N - 1) / (4 * kThreads) + 1, kThreads>>>(input, output, N);
}
