#include <algorithm>
#include <queue>

constexpr int kUnreached = -1;

void reference(const int* offsets, const int* neighbours, int* depth, int source, int vertices) {
    std::fill_n(depth, vertices, kUnreached);
    depth[source] = 0;

    std::queue<int> waiting;
    waiting.push(source);
    while (!waiting.empty()) {
        const int from = waiting.front();
        waiting.pop();
        for (int edge = offsets[from]; edge < offsets[from + 1]; ++edge) {
            const int to = neighbours[edge];
            if (depth[to] != kUnreached) continue;
            depth[to] = depth[from] + 1;
            waiting.push(to);
        }
    }
}
