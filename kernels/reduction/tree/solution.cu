// A block adds its elements in pairs in shared memory, so only one atomic in 256 is left.
// Half of the threads fall idle at each step, and none has more than one load on its way.
constexpr int kThreads = 256;

__global__ void sum(const float* input, float* output, int N) {
    __shared__ float terms[kThreads];
    const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
    terms[threadIdx.x] = i < N ? input[i] : 0.0f;
    for (int busy = kThreads / 2; busy > 0; busy /= 2) {
        __syncthreads();
        if (threadIdx.x < busy) terms[threadIdx.x] += terms[threadIdx.x + busy];
    }
    if (threadIdx.x == 0) atomicAdd(output, terms[0]);
}

extern "C" void solve(const float* input, float* output, int N) {
    if (N > 0) sum<<<(N - 1) / kThreads + 1, kThreads>>>(input, output, N);
}
