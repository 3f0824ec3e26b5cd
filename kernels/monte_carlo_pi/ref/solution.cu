// Each point comes from a hash of its number, so threads share no generator and repeat no point.
// By symmetry, a quarter of the square will do.
#include <cstdint>

constexpr int kBlocks = 512;
constexpr int kThreads = 256;

// The output of the SplitMix64 generator after `step` steps.
__device__ uint64_t random_bits(uint64_t seed, uint64_t step) {
    uint64_t bits = seed + step * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

__global__ void throw_points(double* area, double area_of_a_hit, uint64_t seed, int N) {
    int hits = 0;
    for (int64_t i = blockIdx.x * kThreads + threadIdx.x; i < N; i += kBlocks * kThreads) {
        const uint64_t bits = random_bits(seed, i);
        const float x = static_cast<uint32_t>(bits) * 0x1p-32f, y = static_cast<uint32_t>(bits >> 32) * 0x1p-32f;
        hits += x * x + y * y <= 1.0f;
    }
    if (hits > 0) atomicAdd(area, hits * area_of_a_hit);
}

extern "C" void solve(double* area, float radius, unsigned long long seed, int N) {
    throw_points<<<kBlocks, kThreads>>>(area, 4.0 * radius * radius / N, seed, N);
}
