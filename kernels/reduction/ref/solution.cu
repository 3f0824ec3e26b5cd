// Each thread adds up a share, each block combines its threads' sums, and an atomic adds the blocks'.
constexpr int kBlocks = 1024;
constexpr int kThreads = 256;

__global__ void sum(const float* input, float* output, int N) {
    float own = 0.0f;
    for (size_t i = blockIdx.x * kThreads + threadIdx.x; i < N; i += kBlocks * kThreads) own += input[i];

    __shared__ float partial[kThreads];
    partial[threadIdx.x] = own;
    for (int half = kThreads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(output, partial[0]);
}

extern "C" void solve(const float* input, float* output, int N) { sum<<<kBlocks, kThreads>>>(input, output, N); }
