// The shortest right answer: one atomic for each element. They all queue at one address.
constexpr int kThreads = 256;

__global__ void sum(const float* input, float* output, int N) {
    const size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x;
    if (i < N) atomicAdd(output, input[i]);
}

extern "C" void solve(const float* input, float* output, int N) {
    if (N > 0) sum<<<(N - 1) / kThreads + 1, kThreads>>>(input, output, N);
}
