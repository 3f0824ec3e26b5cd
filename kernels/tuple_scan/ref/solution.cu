// Three passes over chunks: total each chunk, scan the totals, and scan each chunk from its total.
// A block has two columns of threads, one for each member of a pair.
#include <type_traits>

constexpr size_t kChunks = 16384;
constexpr int kChunksInBlock = 64;

struct Chunk {
    size_t number, begin, end;
};

__device__ Chunk own_chunk(size_t N) {
    const size_t number = blockIdx.x * kChunksInBlock + threadIdx.y, length = (N + kChunks - 1) / kChunks;
    return {number, min(number * length, N), min((number + 1) * length, N)};
}

template <class U>
__global__ void total_chunks(const U* input, U* totals, size_t N) {
    const Chunk chunk = own_chunk(N);
    U total = 0;
    for (size_t i = chunk.begin; i < chunk.end; ++i) total += input[2 * i + threadIdx.x];
    totals[2 * chunk.number + threadIdx.x] = total;
}

// Leaves each chunk the sum of those before it.
template <class U>
__global__ void scan_totals(U* totals) {
    U before = 0;
    for (size_t chunk = 0; chunk < kChunks; ++chunk) {
        const U own = totals[2 * chunk + threadIdx.x];
        totals[2 * chunk + threadIdx.x] = before;
        before += own;
    }
}

template <class U>
__global__ void scan_chunks(const U* input, const U* totals, U* inclusive, U* exclusive, size_t N) {
    const Chunk chunk = own_chunk(N);
    const U start = threadIdx.x == 0 ? 13 : 17;
    U running = totals[2 * chunk.number + threadIdx.x];
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
        const size_t at = 2 * i + threadIdx.x;
        exclusive[at] = start + running;
        running += input[at];
        inclusive[at] = running;
    }
}

template <class T>
void scan(const T* input, T* inclusive, T* exclusive, size_t N) {
    // Unsigned sums wrap around, and have the very bits that signed ones should.
    using U = std::make_unsigned_t<T>;
    static U* totals = nullptr;
    if (!totals) cudaMalloc(&totals, 2 * kChunks * sizeof(U));

    const U* values = reinterpret_cast<const U*>(input);
    const dim3 blocks(kChunks / kChunksInBlock), threads(2, kChunksInBlock);
    total_chunks<<<blocks, threads>>>(values, totals, N);
    scan_totals<<<1, 2>>>(totals);
    scan_chunks<<<blocks, threads>>>(values, totals, reinterpret_cast<U*>(inclusive), reinterpret_cast<U*>(exclusive), N);
}
