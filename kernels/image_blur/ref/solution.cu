// One thread for each pixel.
constexpr int kColours = 3;

// The nearest of 0 to size - 1.
__device__ int nearest_within(int position, int size) { return min(max(position, 0), size - 1); }

__global__ void blur(const unsigned char* image, const float* filter, unsigned char* output, int height, int width,
                     int radius) {
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= height || col >= width) return;

    const int side = 2 * radius + 1;
    float sums[kColours] = {};
    for (int i = 0; i < side; ++i) {
        const int source_row = nearest_within(row + i - radius, height);
        for (int j = 0; j < side; ++j) {
            const int source_col = nearest_within(col + j - radius, width);
            const unsigned char* pixel = image + (source_row * width + source_col) * kColours;
            for (int colour = 0; colour < kColours; ++colour) sums[colour] += filter[i * side + j] * pixel[colour];
        }
    }

    unsigned char* blurred = output + (row * width + col) * kColours;
    for (int colour = 0; colour < kColours; ++colour) blurred[colour] = __float2int_rn(sums[colour]);
}

extern "C" void solve(const unsigned char* image, const float* filter, unsigned char* output, int height, int width,
                      int radius) {
    const dim3 threads(32, 8);
    const dim3 blocks((width + threads.x - 1) / threads.x, (height + threads.y - 1) / threads.y);
    blur<<<blocks, threads>>>(image, filter, output, height, width, radius);
}
