// Chooses where a sparse matrix has its entries. The rows' lengths follow a power law, as those of real matrices often do.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

static std::vector<int> draw_row_lengths(std::mt19937_64& random, int rows, int cols, int nonzeros) {
    std::vector<int> lengths(rows);
    for (int entry = 0; entry < nonzeros; ++entry) {
        // The square of a fraction is most often near 0.
        const double fraction = (random() >> 11) * 0x1p-53;
        int row = static_cast<int>(fraction * fraction * rows);
        while (lengths[row] == cols) row = (row + 1) % rows;
        ++lengths[row];
    }
    std::shuffle(lengths.begin(), lengths.end(), random);
    return lengths;
}

void generate(uint64_t seed, int* row_offsets, int* columns, int rows, int cols, int nonzeros) {
    if (nonzeros > int64_t{rows} * cols) throw std::invalid_argument("`nonzeros` is more than `rows * cols`");

    std::mt19937_64 random(seed);
    const std::vector<int> lengths = draw_row_lengths(random, rows, cols, nonzeros);
    row_offsets[0] = 0;
    std::partial_sum(lengths.begin(), lengths.end(), row_offsets + 1);

    // Each entry has a stretch of the row to itself, so the columns ascend and none comes twice.
    for (int row = 0; row < rows; ++row) {
        for (int64_t entry = 0; entry < lengths[row]; ++entry) {
            const int first = static_cast<int>(entry * cols / lengths[row]);
            const int end = static_cast<int>((entry + 1) * cols / lengths[row]);
            columns[row_offsets[row] + entry] = first + static_cast<int>(random() % (end - first));
        }
    }
}
