// One thread for each element. The writes coalesce, and the reads do not.
__global__ void transpose(const float* input, float* output, size_t rows, size_t cols) {
    const size_t at = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (at < rows * cols) output[at] = input[at % rows * cols + at / rows];
}

extern "C" void solve(const float* input, float* output, int rows, int cols) {
    transpose<<<(static_cast<size_t>(rows) * cols + 255) / 256, 256>>>(input, output, rows, cols);
}
