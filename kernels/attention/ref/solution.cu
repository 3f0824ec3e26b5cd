// Two kernels: one stores every score, and one takes each output as a weighted mean of a column of V.
#include <cmath>

constexpr int kThreads = 128;

__global__ void score(const float* Q, const float* K, float* scores, size_t N, size_t d) {
    const size_t i = blockIdx.x;
    for (size_t j = threadIdx.x; j < N; j += kThreads) {
        float dot = 0.0f;
        for (size_t c = 0; c < d; ++c) dot += Q[i * d + c] * K[j * d + c];
        scores[i * N + j] = dot / sqrtf(d);
    }
}

__global__ void weigh(const float* scores, const float* V, float* output, size_t N, size_t d) {
    const float* row = scores + blockIdx.x * N;
    float peak = -INFINITY;
    for (size_t j = 0; j < N; ++j) peak = fmaxf(peak, row[j]);

    for (size_t c = threadIdx.x; c < d; c += kThreads) {
        float weighted = 0.0f, weights = 0.0f;
        for (size_t j = 0; j < N; ++j) {
            const float weight = expf(row[j] - peak);
            weighted += weight * V[j * d + c];
            weights += weight;
        }
        output[blockIdx.x * d + c] = weighted / weights;
    }
}

extern "C" void solve(const float* Q, const float* K, const float* V, float* output, int M, int N, int d) {
    float* scores = nullptr;
    cudaMalloc(&scores, sizeof(float) * M * N);
    score<<<M, kThreads>>>(Q, K, scores, N, d);
    weigh<<<M, kThreads>>>(scores, V, output, N, d);
    cudaFree(scores);
}
