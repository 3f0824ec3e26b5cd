// Each block scans its own part. The blocks' totals are scanned in the same way, and then added on.
constexpr int kThreads = 256;

// `input` and `output` may be the same array.
__global__ void scan_blocks(const float* input, float* output, float* totals, int n) {
    __shared__ float sums[kThreads];
    const int i = blockIdx.x * kThreads + threadIdx.x;
    float sum = i < n ? input[i] : 0.0f;

    // Each step doubles the number of elements that a thread's sum covers.
    for (int distance = 1; distance < kThreads; distance *= 2) {
        sums[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x >= distance) sum += sums[threadIdx.x - distance];
        __syncthreads();
    }

    if (i < n) output[i] = sum;
    if (threadIdx.x == kThreads - 1) totals[blockIdx.x] = sum;
}

__global__ void add_earlier_blocks(float* output, const float* scanned_totals, int n) {
    const int i = blockIdx.x * kThreads + threadIdx.x;
    if (blockIdx.x > 0 && i < n) output[i] += scanned_totals[blockIdx.x - 1];
}

static void scan(const float* input, float* output, int n) {
    const int blocks = (n + kThreads - 1) / kThreads;
    float* totals = nullptr;
    cudaMalloc(&totals, blocks * sizeof(float));

    scan_blocks<<<blocks, kThreads>>>(input, output, totals, n);
    if (blocks > 1) {
        scan(totals, totals, blocks);
        add_earlier_blocks<<<blocks, kThreads>>>(output, totals, n);
    }
    cudaFree(totals);
}

extern "C" void solve(const float* input, float* output, int N) { scan(input, output, N); }
