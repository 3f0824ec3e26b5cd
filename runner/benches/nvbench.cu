// Has NVBench time the `solve` that is included before this file, on values like the task's.
// nvbench.rs defines ELEMENTS, the length of each array, and CALL, which calls `solve` on a, b and c.
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <nvbench/nvbench.cuh>
#include <random>

void measured(nvbench::state& state) {
    thrust::host_vector<float> values(ELEMENTS);
    std::minstd_rand generator;
    std::uniform_real_distribution<float> uniform(-1, 1);
    for (float& value : values) {
        value = uniform(generator);
    }
    thrust::device_vector<float> arrays[] = {values, values, values};
    float* a = arrays[0].data().get();
    float* b = arrays[1].data().get();
    [[maybe_unused]] float* c = arrays[2].data().get();

    state.set_cuda_stream(nvbench::make_cuda_stream_view(cudaStreamLegacy));
    // The first launch loads the kernel, which would wait for ever behind NVBench's blocked stream.
    CALL;
    state.exec(nvbench::exec_tag::no_batch, [&](nvbench::launch&) { CALL; });
}

NVBENCH_BENCH(measured);
NVBENCH_MAIN
