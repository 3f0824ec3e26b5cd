// Thrust scans any type that can be added.
#include <thrust/execution_policy.h>
#include <thrust/scan.h>

#include <type_traits>

// Aligned, so that a pair moves in one access.
template <class U>
struct alignas(2 * sizeof(U)) Pair {
    U first, second;

    __host__ __device__ Pair operator+(const Pair& other) const {
        return {static_cast<U>(first + other.first), static_cast<U>(second + other.second)};
    }
};

// By default each algorithm allocates its scratch memory, waits for the device, and frees it.
struct KeptMemory {
    using value_type = char;
    char* memory = nullptr;
    size_t capacity = 0;

    char* allocate(size_t bytes) {
        if (bytes > capacity) {
            cudaFree(memory);
            cudaMalloc(&memory, capacity = bytes);
        }
        return memory;
    }
    void deallocate(char*, size_t) {}
};

template <class T>
void scan(const T* input, T* inclusive, T* exclusive, size_t N) {
    // Unsigned, since signed overflow is undefined.
    using P = Pair<std::make_unsigned_t<T>>;
    const P* pairs = reinterpret_cast<const P*>(input);
    static KeptMemory scratch;
    const auto policy = thrust::cuda::par_nosync(scratch);
    thrust::inclusive_scan(policy, pairs, pairs + N, reinterpret_cast<P*>(inclusive));
    thrust::exclusive_scan(policy, pairs, pairs + N, reinterpret_cast<P*>(exclusive), P{13, 17});
}
