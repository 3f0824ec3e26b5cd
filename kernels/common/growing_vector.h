// A result that many threads make at once.
//
// `std::vector<float>(n)` is most of a plain solution's time: one thread takes a page fault for each 4 KiB, and then
// writes zeros. Here the faults are few, since the pages are huge, and all threads share them. The zeros must stay,
// and only one thread at a time may resize. But the thread that has just faulted a page in has it in its cache,
// where the zeros cost a quarter as much. So the threads take turns, a page each.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23  // Linux has it since 5.14, and glibc names it since 2.35.
#endif

constexpr size_t kHugePageBytes = 2 << 20;
constexpr size_t kHugePage = kHugePageBytes / sizeof(float);

class GrowingVector {
public:
    explicit GrowingVector(size_t count) : count_(count), size_(page_boundary(0)) {
        values_.reserve(count);  // So that no resize moves it.
        values_.resize(size_);   // An empty vector need not say where its storage is.
        first_ = values_.data();
        if (count >= kHugePage) advise(0, count, MADV_HUGEPAGE);
    }

    // Makes the elements from `begin` up to `end` exist, and returns the first. It waits for those before them.
    // So each element must be asked for once, and each thread must ask for its pieces in rising order.
    float* piece(size_t begin, size_t end) {
        const size_t from = page_boundary(begin), to = page_boundary(end);
        // A page that queues for long leaves the cache, which makes its turn slow, and the queue longer still.
        wait_for_size(from - std::min(from, kPagesInQueue * kHugePage));
        if (from < to) advise(from, to, MADV_POPULATE_WRITE);
        wait_for_size(from);
        if (from < to) {
            values_.resize(to);
            size_.store(to, std::memory_order_release);
        }
        return first_ + begin;
    }

    // Once every piece is written.
    std::vector<float> finish() { return std::move(values_); }

private:
    // A fault takes about as long as this many turns.
    static constexpr size_t kPagesInQueue = 6;

    // A page goes to the piece in which it starts. The first piece has all but the constructor's one element.
    size_t page_boundary(size_t index) const {
        if (index == 0) return std::min<size_t>(count_, 1);
        const size_t bytes_left = -reinterpret_cast<uintptr_t>(first_ + index) % kHugePageBytes;
        return std::min(count_, index + bytes_left / sizeof(float));
    }

    void wait_for_size(size_t size) const {
        while (size_.load(std::memory_order_acquire) < size) std::this_thread::yield();
    }

    // Advice changes no value. Where Linux declines it, the result is the same, and comes later.
    void advise(size_t from, size_t to, int advice) const {
        const uintptr_t small_page = sysconf(_SC_PAGESIZE);
        const uintptr_t start = reinterpret_cast<uintptr_t>(first_ + from) / small_page * small_page;
        madvise(reinterpret_cast<void*>(start), reinterpret_cast<uintptr_t>(first_ + to) - start, advice);
    }

    const size_t count_;
    std::atomic<size_t> size_;  // The vector's own may not be read while another thread resizes.
    std::vector<float> values_;
    float* first_;
};
