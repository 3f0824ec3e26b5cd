// Wrong: works in groups of 16, and forgets what is left over.
#include "gelu_omp.h"

#include <cmath>

std::vector<float> GeluOMP(const std::vector<float>& input) {
    std::vector<float> output(input.size());
#pragma omp parallel for
    for (size_t group = 0; group < input.size() / 16; ++group) {
        for (size_t i = 16 * group; i < 16 * group + 16; ++i) {
            const float x = input[i];
            output[i] = 0.5f * x * (1.0f + std::tanh(0.7978846f * (x + 0.044715f * x * x * x)));
        }
    }
    return output;
}
