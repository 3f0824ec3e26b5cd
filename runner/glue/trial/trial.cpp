#include "trial.h"

std::vector<float> Twice(const std::vector<float>& input) {
    std::vector<float> output(input.size());
#pragma omp parallel for
    for (size_t i = 0; i < input.size(); ++i) output[i] = 2 * input[i];
    return output;
}
