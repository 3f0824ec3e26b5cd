// One thread for each value. Threads that meet at a bin take turns, through the atomic.
__global__ void count(const int* input, int* histogram, int N) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < N) atomicAdd(&histogram[input[i]], 1);
}

extern "C" void solve(const int* input, int* histogram, int N, int num_bins) {
    count<<<(N - 1) / 256 + 1, 256>>>(input, histogram, N);
}
