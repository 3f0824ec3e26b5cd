#include <algorithm>

void reference(const int* input, int* output, int* count, int N) {
    const int* end = std::copy_if(input, input + N, output, [](int value) { return value > 0; });
    *count = static_cast<int>(end - output);
}
