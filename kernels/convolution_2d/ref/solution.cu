// One thread for each element of the output. Sizes are (columns, rows), as CUDA's x and y are.
__global__ void convolve(const float* input, const float* kernel, float* output, size_t input_cols, int2 kernel_size,
                         int2 output_size) {
    const size_t col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col >= output_size.x || row >= output_size.y) return;
    float total = 0.0f;
    for (int i = 0; i < kernel_size.y; ++i) {
        const float* under = input + (row + i) * input_cols + col;
        for (int j = 0; j < kernel_size.x; ++j) total += under[j] * kernel[i * kernel_size.x + j];
    }
    output[row * output_size.x + col] = total;
}

extern "C" void solve(const float* input, const float* kernel, float* output, int input_rows, int input_cols,
                      int kernel_rows, int kernel_cols) {
    const int2 output_size{input_cols - kernel_cols + 1, input_rows - kernel_rows + 1};
    const dim3 threads(32, 8), blocks((output_size.x + 31) / 32, (output_size.y + 7) / 8);
    convolve<<<blocks, threads>>>(input, kernel, output, input_cols, int2{kernel_cols, kernel_rows}, output_size);
}
