// Wrong: the last block's spare threads write past the end of C.
__global__ void add(const float* A, const float* B, float* C) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    C[i] = A[i] + B[i];
}

extern "C" void solve(const float* A, const float* B, float* C, int N) { add<<<(N + 255) / 256, 256>>>(A, B, C); }
