// `ref`, with page faults that all threads share, and a formula that the compiler can turn into vector instructions:
// it has no branch, and no call into the maths library.
#include <cmath>
#include <cstring>

#include "result_pages.h"

template <class To, class From>
static To same_bits(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

// For x from 0 to 127, within 3e-6 of the value. A polynomial does the fraction, and the whole part joins its exponent.
static float power_of_two(float x) {
    const int32_t whole = static_cast<int32_t>(x);
    const float f = x - whole;
    const float power = 1.0000025f + f * (0.69300692f + f * (0.24142675f + f * (0.05203788f + f * 0.01352067f)));
    return same_bits<float>(same_bits<int32_t>(power) + (whole << 23));
}

// GELU is max(x, 0), less a dip that depends only on |x|: |x| / (1 + exp(2u)), where u is the tanh's argument at |x|.
static float gelu(float x) {
    constexpr float kLinear = 2.3022082f;  // 2 sqrt(2 / pi) / ln 2, which makes exp(2u) a power of two.
    constexpr float kCubic = 0.044715f * kLinear;
    // By 8 the dip is gone. Positive floats sort as their bits do, and a minimum of integers never becomes a branch.
    const float m = same_bits<float>(std::min(same_bits<int32_t>(std::fabs(x)), same_bits<int32_t>(8.0f)));
    return 0.5f * x + 0.5f * std::fabs(x) - m / (1.0f + power_of_two(m * (kLinear + kCubic * m * m)));
}

static void transform(const float* input, float* output, size_t count) {
    // With this much arithmetic between loads, a core has few of them in flight. So we ask for the input 4 KiB ahead.
    constexpr size_t kCacheLine = 16, kStep = 16 * kCacheLine, kAhead = 1024;
    size_t done = 0;
    for (; done + kAhead + kStep <= count; done += kStep) {
        for (size_t i = done; i < done + kStep; i += kCacheLine) __builtin_prefetch(input + i + kAhead, 0, 2);
#pragma omp simd simdlen(16)
        for (size_t i = done; i < done + kStep; ++i) output[i] = gelu(input[i]);
    }
#pragma omp simd
    for (size_t i = done; i < count; ++i) output[i] = gelu(input[i]);
}

std::vector<float> GeluOMP(const std::vector<float>& input) {
    const size_t count = input.size();
    std::vector<float> output = untouched_zeros(count);
#pragma omp parallel for schedule(dynamic) if (count > kHugePage)
    for (size_t begin = 0; begin < count; begin += kHugePage) {
        const size_t end = std::min(begin + kHugePage, count);
        fault_in(output, begin, end);
        transform(input.data() + begin, output.data() + begin, end - begin);
    }
    return output;
}
