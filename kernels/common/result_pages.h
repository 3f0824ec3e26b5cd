// A result whose memory all threads bring in at once.
//
// `std::vector<float>(n)` is most of a plain solution's time. One thread takes a page fault for each 4 KiB, in which
// Linux clears the page, and then clears it again itself. Here nothing is cleared twice, the pages are 2 MiB each, and
// the thread that is about to write one takes its fault.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <vector>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23  // Linux has it since 5.14, and glibc names it since 2.35.
#endif

// C++ lets a program bring its own `new`, in one of its files. This one does as the library's does, but where the
// compiler can see it. So g++ finds a malloc that is then filled with zeros, and makes a calloc of the two. And calloc
// writes nothing to pages that are fresh from Linux. With a compiler that misses this, the result only comes later.
#ifndef __CUDA_ARCH__
void* operator new(size_t bytes) {
    if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
    throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
#endif

constexpr size_t kHugePageBytes = 2 << 20;
constexpr size_t kHugePage = kHugePageBytes / sizeof(float);

// Advice changes no value, so it does not matter if Linux declines it.
inline void advise(const float* from, const float* to, int advice) {
    const uintptr_t small_page = sysconf(_SC_PAGESIZE);
    const uintptr_t start = reinterpret_cast<uintptr_t>(from) / small_page * small_page;
    madvise(reinterpret_cast<void*>(start), reinterpret_cast<uintptr_t>(to) - start, advice);
}

// `flatten` inlines all that it calls, which brings the malloc and the filling together.
[[gnu::flatten, gnu::noinline]] inline std::vector<float> untouched_zeros(size_t count) {
    std::vector<float> zeros(count, 0.0f);  // Without the 0.0f, one element is set apart, which hides the pattern.
    if (count >= kHugePage) advise(zeros.data(), zeros.data() + count, MADV_HUGEPAGE);
    return zeros;
}

// Faults in the huge pages that start in this piece. Two threads that fault on one page would each clear one.
inline void fault_in(const std::vector<float>& result, size_t begin, size_t end) {
    const auto next_page = [&](size_t index) {
        const size_t bytes_left = -reinterpret_cast<uintptr_t>(result.data() + index) % kHugePageBytes;
        return result.data() + std::min(result.size(), index + bytes_left / sizeof(float));
    };
    const float* const from = begin == 0 ? result.data() : next_page(begin);
    if (from < next_page(end)) advise(from, next_page(end), MADV_POPULATE_WRITE);
}
