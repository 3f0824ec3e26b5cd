// Makes a directed graph whose vertices lie on a ring. Each edge leads at most `reach` places along it, either way.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

void generate(uint64_t seed, int* offsets, int* neighbours, int* source, int vertices, int edges, int reach) {
    std::mt19937_64 random(seed);

    std::vector<int> degrees(vertices);
    for (int edge = 0; edge < edges; ++edge) ++degrees[random() % vertices];
    offsets[0] = 0;
    std::partial_sum(degrees.begin(), degrees.end(), offsets + 1);

    std::uniform_int_distribution<int64_t> step(-reach, reach);
    for (int from = 0; from < vertices; ++from) {
        for (int edge = offsets[from]; edge < offsets[from + 1]; ++edge) {
            const int to = static_cast<int>((from + step(random)) % vertices);
            neighbours[edge] = to < 0 ? to + vertices : to;
        }
    }

    // From a vertex with few edges, a search might end at once.
    *source = static_cast<int>(std::max_element(degrees.begin(), degrees.end()) - degrees.begin());
}
