// Right: the same function, written with one exponential.
#include "gelu_omp.h"

#include <cmath>

std::vector<float> GeluOMP(const std::vector<float>& input) {
    std::vector<float> output(input.size());
#pragma omp parallel for
    for (size_t i = 0; i < output.size(); ++i) {
        const float x = input[i];
        output[i] = x / (1.0f + std::exp(-x * (1.5957691f + 0.07135482f * x * x)));
    }
    return output;
}
