// Has NVBench time the `solve` that is included before this file, on values like the task's.
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <nvbench/nvbench.cuh>
#include <random>

void measured(nvbench::state& state) {
    thrust::host_vector<float> values(ELEMENTS);
    std::minstd_rand source;
    for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(source);
    thrust::device_vector<float> arrays[] = {values, values, values};
    [[maybe_unused]] float *a = arrays[0].data().get(), *b = arrays[1].data().get(), *c = arrays[2].data().get();
    state.set_cuda_stream(nvbench::make_cuda_stream_view(cudaStreamLegacy));
    // The first launch loads the kernel, which would wait for ever behind NVBench's blocked stream.
    CALL;
    state.exec(nvbench::exec_tag::no_batch, [&](nvbench::launch&) { CALL; });
}

NVBENCH_BENCH(measured);
NVBENCH_MAIN
