// Takes two square matrices to the GPU, and brings their product back.
//
// A panel of rows of C needs the same rows of A, and all of B. So B goes first. Then each panel has a stream of its
// own, and is multiplied while later panels arrive and earlier ones leave.
#pragma once

#include "resources.cuh"
#include "result_pages.h"

// A panel has a multiple of this many rows, unless it is the last. No tile of a kernel is then cut in two.
constexpr size_t kPanelStep = 128;

// `launch(a, b, c, rows, stream)` starts the product of `rows` rows of A with B. Several threads call it at once.
template <class Launch>
std::vector<float> multiply_in_panels(const std::vector<float>& a, const std::vector<float>& b, size_t n,
                                      Launch launch) {
    if (n == 0) return {};
    const size_t count = n * n;
    const size_t panel_size = std::max<size_t>(kHugePage / n / kPanelStep, 1) * kPanelStep * n;
    const size_t panels = (count + panel_size - 1) / panel_size;
    const auto size_from = [&](size_t begin, size_t size) { return std::min(size, count - begin); };

    thread_local PinnedBuffer pinned_buffer;
    thread_local DeviceBuffer device_buffer;
    thread_local std::vector<Stream> kept_streams;
    float* const pinned_a = pinned_buffer.with_room_for(2 * count);  // Once a panel has left, its product comes here.
    float* const pinned_b = pinned_a + count;
    float* const device_a = device_buffer.with_room_for(3 * count);
    float* const device_b = device_a + count;
    float* const device_c = device_b + count;
    if (kept_streams.size() <= panels) kept_streams.resize(panels + 1);
    const Stream* const streams = kept_streams.data();  // By its name, each thread would find a vector of its own.
    const cudaStream_t b_stream = streams[panels];

    cudaEvent_t b_has_arrived;
    check(cudaEventCreateWithFlags(&b_has_arrived, cudaEventDisableTiming));
    std::vector<float> c = untouched_zeros(count);

#pragma omp parallel if (panels > 1)
    {
        // Small slices, since the bus is idle until the first one is in pinned memory.
        constexpr size_t kSlice = kHugePage / 2;
#pragma omp for schedule(dynamic)
        for (size_t begin = 0; begin < count; begin += kSlice) {
            const size_t size = size_from(begin, kSlice);
            std::copy_n(b.data() + begin, size, pinned_b + begin);
            start_upload(device_b + begin, pinned_b + begin, size, b_stream);
        }
#pragma omp single
        check(cudaEventRecord(b_has_arrived, b_stream));

        // With one static schedule for these loops, a thread collects the panels that it started, and needs no barrier.
#pragma omp for schedule(static, 1) nowait
        for (size_t panel = 0; panel < panels; ++panel) {
            const size_t begin = panel * panel_size, size = size_from(begin, panel_size);
            std::copy_n(a.data() + begin, size, pinned_a + begin);
            check(cudaStreamWaitEvent(streams[panel], b_has_arrived));
            start_upload(device_a + begin, pinned_a + begin, size, streams[panel]);
            launch(device_a + begin, device_b, device_c + begin, static_cast<int>(size / n), streams[panel]);
            check(cudaGetLastError());
            start_download(pinned_a + begin, device_c + begin, size, streams[panel]);
        }
#pragma omp for schedule(static, 1) nowait
        for (size_t begin = 0; begin < count; begin += panel_size) {
            fault_in(c, begin, begin + size_from(begin, panel_size));  // While the GPU works.
        }
#pragma omp for schedule(static, 1)
        for (size_t panel = 0; panel < panels; ++panel) {
            const size_t begin = panel * panel_size, size = size_from(begin, panel_size);
            check(cudaStreamSynchronize(streams[panel]));
            std::copy_n(pinned_a + begin, size, c.data() + begin);
        }
    }
    check(cudaEventDestroy(b_has_arrived));
    return c;
}
