// One pass: the input is read once, and both scans are written from it. A block holds its tile in registers,
// announces the tile's total, and looks back at earlier tiles' announcements for the sum of all before it.
// This is Merrill and Garland's decoupled look-back.
#include <type_traits>

constexpr int kThreads = 1024;
constexpr int kWarps = kThreads / 32;
constexpr int kRounds = 8;

template <class U>
struct Pair {
    U first, second;

    __device__ Pair operator+(Pair other) const { return {U(first + other.first), U(second + other.second)}; }
    __device__ Pair operator-(Pair other) const { return {U(first - other.first), U(second - other.second)}; }
    __device__ Pair of_lane(int lane) const {
        return {U(__shfl_sync(~0u, first, lane)), U(__shfl_sync(~0u, second, lane))};
    }
};

// As many pairs as one access moves.
template <class U>
struct alignas(16) Pack {
    static constexpr int kPairs = 16 / sizeof(Pair<U>);
    Pair<U> pairs[kPairs];
};

enum Stage { kNothing, kOwnTotal, kRunningTotal };

// What a tile has announced so far. Each word holds the stage and 32 bits of the sum, and is written in one piece.
// So words that agree on the stage belong together, and nobody has to wait at a fence.
template <class U>
struct Notice {
    static constexpr int kWords = (sizeof(Pair<U>) + 3) / 4;
    volatile unsigned long long words[kWords];

    __device__ void announce(Stage stage, Pair<U> sum) {
        unsigned parts[kWords] = {};
        memcpy(parts, &sum, sizeof sum);
        for (int i = 0; i < kWords; ++i) words[i] = static_cast<unsigned long long>(stage) << 32 | parts[i];
    }

    __device__ Stage read(Pair<U>& sum) const {
        unsigned parts[kWords], stages[kWords];
        bool agree = true;
        for (int i = 0; i < kWords; ++i) {
            const unsigned long long word = words[i];
            parts[i] = word;
            stages[i] = word >> 32;
            agree &= stages[i] == stages[0];
        }
        memcpy(&sum, parts, sizeof sum);
        return agree ? Stage(stages[0]) : kNothing;
    }
};

// The sum of this lane's value and the earlier lanes'.
template <class U>
__device__ Pair<U> warp_scan(Pair<U> value) {
    const int lane = threadIdx.x % 32;
    for (int distance = 1; distance < 32; distance *= 2) {
        const Pair<U> earlier = value.of_lane(lane - distance);
        if (lane >= distance) value = value + earlier;
    }
    return value;
}

// The sum of the tiles before `tile`. One warp reads 32 notices at a time, back to the nearest running total.
template <class U>
__device__ Pair<U> look_back(const Notice<U>* notices, int tile) {
    const int lane = threadIdx.x % 32;
    Pair<U> before{};
    for (int other = tile - 1 - lane;; other -= 32) {
        Stage stage = other < 0 ? kRunningTotal : kNothing;
        Pair<U> sum{};
        while (stage == kNothing) stage = notices[other].read(sum);
        const unsigned running = __ballot_sync(~0u, stage == kRunningTotal);
        before = before + warp_scan(sum).of_lane(running ? __ffs(running) - 1 : 31);
        if (running) return before;
    }
}

// The array's last pack may be partial. Zeros fill it, and add nothing.
template <class U>
__device__ Pack<U> load(const Pair<U>* array, size_t at, size_t N) {
    if (at + Pack<U>::kPairs <= N) return *reinterpret_cast<const Pack<U>*>(array + at);
    Pack<U> pack{};
#pragma unroll
    for (int i = 0; i < Pack<U>::kPairs; ++i) {
        if (at + i < N) pack.pairs[i] = array[at + i];
    }
    return pack;
}

template <class U>
__device__ void store(Pair<U>* array, size_t at, size_t N, const Pack<U>& pack) {
    if (at + Pack<U>::kPairs <= N) {
        *reinterpret_cast<Pack<U>*>(array + at) = pack;
        return;
    }
#pragma unroll
    for (int i = 0; i < Pack<U>::kPairs; ++i) {
        if (at + i < N) array[at + i] = pack.pairs[i];
    }
}

template <class U>
__global__ void __launch_bounds__(kThreads) scan_tile(const Pair<U>* input, Pair<U>* inclusive, Pair<U>* exclusive,
                                                      size_t N, Notice<U>* notices, int* tiles_begun) {
    // Tiles go out in the order in which blocks start. So a block waits only for blocks that are already running.
    __shared__ int tile;
    if (threadIdx.x == 0) tile = atomicAdd(tiles_begun, 1);
    __syncthreads();

    // A warp has one stretch of the tile, and moves 512 bytes of it in each round.
    constexpr int kPairs = Pack<U>::kPairs, kInRound = 32 * kPairs;
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const size_t first = (size_t(tile) * kWarps + warp) * kRounds * kInRound + lane * kPairs;
    Pack<U> packs[kRounds];
#pragma unroll
    for (int round = 0; round < kRounds; ++round) packs[round] = load(input, first + round * kInRound, N);

    // Each pair becomes the inclusive sum within its stretch.
    Pair<U> of_stretch{};
#pragma unroll
    for (Pack<U>& pack : packs) {
#pragma unroll
        for (int i = 1; i < kPairs; ++i) pack.pairs[i] = pack.pairs[i - 1] + pack.pairs[i];
        const Pair<U> own = pack.pairs[kPairs - 1], through_own = of_stretch + warp_scan(own);
#pragma unroll
        for (Pair<U>& pair : pack.pairs) pair = pair + (through_own - own);
        of_stretch = through_own.of_lane(31);
    }

    // The first warp turns each stretch's total into the sum of all before that stretch.
    __shared__ Pair<U> stretches[kWarps];
    if (lane == 0) stretches[warp] = of_stretch;
    __syncthreads();
    if (warp == 0) {
        const Pair<U> own = lane < kWarps ? stretches[lane] : Pair<U>{};
        const Pair<U> through_own = warp_scan(own), total = through_own.of_lane(31);
        if (lane == 0) notices[tile].announce(kOwnTotal, total);
        const Pair<U> before_tile = look_back<U>(notices, tile);
        if (lane == 0) notices[tile].announce(kRunningTotal, before_tile + total);
        if (lane < kWarps) stretches[lane] = before_tile + (through_own - own);
    }
    __syncthreads();

    // The exclusive scan is the inclusive one, a place later.
    const Pair<U> before_stretch = stretches[warp], start{13, 17};
    Pair<U> before_round{};
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
        const Pair<U> last = packs[round].pairs[kPairs - 1], of_neighbour = last.of_lane(lane - 1);
        Pair<U> previous = lane == 0 ? before_round : of_neighbour;
        // Lane numbers wrap around, so lane 0 has just read lane 31's.
        before_round = of_neighbour;
        Pack<U> with, without;
#pragma unroll
        for (int i = 0; i < kPairs; ++i) {
            without.pairs[i] = start + before_stretch + previous;
            previous = packs[round].pairs[i];
            with.pairs[i] = before_stretch + previous;
        }
        store(inclusive, first + round * kInRound, N, with);
        store(exclusive, first + round * kInRound, N, without);
    }
}

template <class T>
void scan(const T* input, T* inclusive, T* exclusive, size_t N) {
    // Unsigned sums wrap around, and have the very bits that signed ones should.
    using U = std::make_unsigned_t<T>;
    if (N == 0) return;
    const size_t tiles = (N - 1) / (kThreads * kRounds * Pack<U>::kPairs) + 1;

    // A notice for each tile, and then the count of tiles begun. Allocating is slow, so the memory is kept.
    static Notice<U>* notices = nullptr;
    static size_t capacity = 0;
    const size_t bytes = tiles * sizeof(Notice<U>) + sizeof(int);
    if (bytes > capacity) {
        cudaFree(notices);
        cudaMalloc(&notices, capacity = bytes);
    }
    cudaMemsetAsync(notices, 0, bytes);
    scan_tile<<<tiles, kThreads>>>(reinterpret_cast<const Pair<U>*>(input), reinterpret_cast<Pair<U>*>(inclusive),
                                   reinterpret_cast<Pair<U>*>(exclusive), N, notices,
                                   reinterpret_cast<int*>(notices + tiles));
}
