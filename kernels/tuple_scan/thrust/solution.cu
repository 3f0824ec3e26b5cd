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

template <class T>
void scan(const T* input, T* inclusive, T* exclusive, size_t N) {
    // Unsigned, since signed overflow is undefined.
    using P = Pair<std::make_unsigned_t<T>>;
    const P* pairs = reinterpret_cast<const P*>(input);
    thrust::inclusive_scan(thrust::device, pairs, pairs + N, reinterpret_cast<P*>(inclusive));
    thrust::exclusive_scan(thrust::device, pairs, pairs + N, reinterpret_cast<P*>(exclusive), P{13, 17});
}
