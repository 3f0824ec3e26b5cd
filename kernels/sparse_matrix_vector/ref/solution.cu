// One thread for each row.
constexpr int kThreads = 256;

__global__ void multiply_rows(const int* row_offsets, const int* columns, const float* values, const float* x, float* y,
                              int rows) {
    const int row = blockIdx.x * kThreads + threadIdx.x;
    if (row >= rows) return;

    float sum = 0.0f;
    for (int k = row_offsets[row]; k < row_offsets[row + 1]; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
}

extern "C" void solve(const int* row_offsets, const int* columns, const float* values, const float* x, float* y,
                      int rows, int cols, int nonzeros) {
    const int blocks = (rows + kThreads - 1) / kThreads;
    multiply_rows<<<blocks, kThreads>>>(row_offsets, columns, values, x, y, rows);
}
