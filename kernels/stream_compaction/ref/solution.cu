// Count what each block keeps, scan the counts to find where each block's values start, and copy them there.
constexpr int kThreads = 256;

struct Scanned {
    int before;  // The sum of the values of the threads before this one.
    int total;   // The sum over the whole block.
};

// Every thread of the block must call this.
__device__ Scanned scan_block(int value) {
    __shared__ int sums[kThreads];
    sums[threadIdx.x] = value;
    __syncthreads();
    for (int distance = 1; distance < kThreads; distance *= 2) {
        const int earlier = threadIdx.x >= distance ? sums[threadIdx.x - distance] : 0;
        __syncthreads();
        sums[threadIdx.x] += earlier;
        __syncthreads();
    }
    const Scanned result{sums[threadIdx.x] - value, sums[kThreads - 1]};
    // The next call overwrites `sums`.
    __syncthreads();
    return result;
}

__global__ void count_kept(const int* input, int* block_counts, int N) {
    const int i = blockIdx.x * kThreads + threadIdx.x;
    const int kept = __syncthreads_count(i < N && input[i] > 0);
    if (threadIdx.x == 0) block_counts[blockIdx.x] = kept;
}

// One block goes through all the counts, and replaces each by the sum of those before it.
__global__ void counts_to_starts(int* block_counts, int* count, int blocks) {
    int carried = 0;
    for (int first = 0; first < blocks; first += kThreads) {
        const int block = first + threadIdx.x;
        const Scanned scanned = scan_block(block < blocks ? block_counts[block] : 0);
        if (block < blocks) block_counts[block] = carried + scanned.before;
        carried += scanned.total;
    }
    if (threadIdx.x == 0) *count = carried;
}

__global__ void copy_kept(const int* input, const int* block_starts, int* output, int N) {
    const int i = blockIdx.x * kThreads + threadIdx.x;
    const bool is_kept = i < N && input[i] > 0;
    const int place = block_starts[blockIdx.x] + scan_block(is_kept).before;
    if (is_kept) output[place] = input[i];
}

extern "C" void solve(const int* input, int* output, int* count, int N) {
    const int blocks = (N + kThreads - 1) / kThreads;
    int* per_block = nullptr;
    cudaMalloc(&per_block, blocks * sizeof(int));

    count_kept<<<blocks, kThreads>>>(input, per_block, N);
    counts_to_starts<<<1, kThreads>>>(per_block, count, blocks);
    copy_kept<<<blocks, kThreads>>>(input, per_block, output, N);
    cudaFree(per_block);
}
