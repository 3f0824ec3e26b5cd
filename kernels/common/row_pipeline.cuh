// Takes a matrix to the GPU and back, for a kernel that works on each row alone.
//
// Each thread sees one piece after another through the whole trip, on a stream of its own. So at any time some
// pieces are on their way in, some in a kernel and some on their way out, and the bus can work in both directions.
#pragma once

#include "resources.cuh"
#include "result_pages.h"

// `launch(rows, row_count, stream)` starts a kernel that changes whole rows in place.
template <class Launch>
std::vector<float> transform_rows(const std::vector<float>& input, size_t row_size, Launch launch) {
    if (input.empty()) return {};
    const size_t count = input.size();
    const size_t piece_size = std::min(count, std::max<size_t>(kHugePage / row_size, 1) * row_size);
    std::vector<float> output = untouched_zeros(count);

#pragma omp parallel if (count > piece_size)
    {
        thread_local Stream stream;
        thread_local PinnedBuffer pinned_buffer;
        thread_local DeviceBuffer device_buffer;
        float* const pinned = pinned_buffer.with_room_for(piece_size);
        float* const device = device_buffer.with_room_for(piece_size);

#pragma omp for schedule(dynamic)
        for (size_t begin = 0; begin < count; begin += piece_size) {
            const size_t size = std::min(piece_size, count - begin);
            std::copy_n(input.data() + begin, size, pinned);
            start_upload(device, pinned, size, stream);
            launch(device, size / row_size, stream);
            check(cudaGetLastError());
            start_download(pinned, device, size, stream);

            fault_in(output, begin, begin + size);  // While the GPU works.
            check(cudaStreamSynchronize(stream));
            std::copy_n(pinned, size, output.data() + begin);
        }
    }
    return output;
}
