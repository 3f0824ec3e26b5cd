// The formula as written, with the loop shared among threads.
#include <cmath>
#include <vector>

std::vector<float> GeluOMP(const std::vector<float>& input) {
    constexpr float kSqrtTwoOverPi = 0.7978845608f;
    std::vector<float> output(input.size());
#pragma omp parallel for
    for (size_t i = 0; i < input.size(); ++i) {
        const float x = input[i];
        output[i] = 0.5f * x * (1.0f + std::tanh(kSqrtTwoOverPi * (x + 0.044715f * x * x * x)));
    }
    return output;
}
