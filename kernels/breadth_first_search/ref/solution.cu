// One launch for each level, with a thread for each vertex of the frontier: those that the last level found.
#include <utility>

constexpr int kThreads = 256;
constexpr int kUnreached = -1;

static int blocks_for(int threads) { return (threads + kThreads - 1) / kThreads; }

__global__ void start(int* depth, int* frontier, int source, int vertices) {
    const int vertex = blockIdx.x * kThreads + threadIdx.x;
    if (vertex < vertices) depth[vertex] = vertex == source ? 0 : kUnreached;
    if (vertex == source) frontier[0] = source;
}

__global__ void expand(const int* offsets, const int* neighbours, int* depth, int level, const int* frontier,
                       int frontier_size, int* next, int* next_size) {
    const int place = blockIdx.x * kThreads + threadIdx.x;
    if (place >= frontier_size) return;

    const int from = frontier[place];
    for (int edge = offsets[from]; edge < offsets[from + 1]; ++edge) {
        const int to = neighbours[edge];
        // Only the first thread to get here finds the vertex unreached, so it enters the queue once.
        if (atomicCAS(&depth[to], kUnreached, level) == kUnreached) next[atomicAdd(next_size, 1)] = to;
    }
}

extern "C" void solve(const int* offsets, const int* neighbours, int* depth, int source, int vertices, int edges) {
    int* frontier = nullptr;
    int* next = nullptr;
    int* next_size = nullptr;
    cudaMalloc(&frontier, vertices * sizeof(int));
    cudaMalloc(&next, vertices * sizeof(int));
    cudaMalloc(&next_size, sizeof(int));

    start<<<blocks_for(vertices), kThreads>>>(depth, frontier, source, vertices);
    int frontier_size = 1;
    for (int level = 1; frontier_size > 0; ++level) {
        cudaMemset(next_size, 0, sizeof(int));
        expand<<<blocks_for(frontier_size), kThreads>>>(offsets, neighbours, depth, level, frontier, frontier_size,
                                                        next, next_size);
        cudaMemcpy(&frontier_size, next_size, sizeof(int), cudaMemcpyDeviceToHost);
        std::swap(frontier, next);
    }

    cudaFree(frontier);
    cudaFree(next);
    cudaFree(next_size);
}
