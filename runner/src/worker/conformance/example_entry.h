// What the runner would generate as runner_entry.h for one function, followed by a submission.
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#define RUNNER_ENTRY scale
#define RUNNER_TYPES void
#define RUNNER_IS_TEMPLATE 0
#define RUNNER_IS_KERNEL 0
#define RUNNER_ON_DEVICE 0
#define RUNNER_HAS_RESULT 1
#define RUNNER_RUNS_MAIN 0

template <class>
using RunnerFunction = std::vector<float>(const std::vector<float>&, int32_t);

std::vector<float> scale(const std::vector<float>& input, int32_t factor) {
    if (factor == 0) {
        throw std::invalid_argument("the factor is zero");
    }
    std::vector<float> output = input;
    for (float& value : output) {
        value *= factor;
    }
    return output;
}
