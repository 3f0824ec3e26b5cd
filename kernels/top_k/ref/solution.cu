// k passes, each finding the greatest element below the last one found.
using Key = unsigned long long;

// Keys are ordered as the values are, and the index in the lower half makes each one unique.
__device__ Key key_of(float value, unsigned index) {
    const unsigned bits = __float_as_uint(value);
    return Key{bits >> 31 ? ~bits : bits | 1u << 31} << 32 | index;
}

__global__ void find(const float* input, int N, Key* found, int pass) {
    const Key ceiling = pass == 0 ? ~Key{0} : found[pass - 1];
    Key best = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < N; i += gridDim.x * blockDim.x) {
        const Key key = key_of(input[i], i);
        if (key < ceiling) best = max(best, key);
    }
    if (best > 0) atomicMax(&found[pass], best);
}

__global__ void gather(const float* input, const Key* found, float* output) {
    output[blockIdx.x] = input[static_cast<unsigned>(found[blockIdx.x])];
}

extern "C" void solve(const float* input, float* output, int N, int k) {
    Key* found = nullptr;
    cudaMalloc(&found, k * sizeof(Key));
    cudaMemset(found, 0, k * sizeof(Key));
    for (int pass = 0; pass < k; ++pass) find<<<128, 256>>>(input, N, found, pass);
    gather<<<k, 1>>>(input, found, output);
    cudaFree(found);
}
