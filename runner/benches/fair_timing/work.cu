// A vector addition that first works through a chain of `steps` multiplications of its input.

// The flags of the mailbox that a worker shares with its keeper, as indices of 32-bit words.
enum { READY = 0, DONE = 48 };

__device__ unsigned arrived_blocks;

// Raises `flag` once every block has come here.
__device__ void raise_when_all_arrive(volatile unsigned* flag) {
    __syncthreads();
    if (threadIdx.x == 0 && atomicInc(&arrived_blocks, gridDim.x - 1) == gridDim.x - 1) {
        *flag = 1;
    }
}

// If there is a mailbox to `wait_with`, the kernel tells the keeper to deliver, and lies in wait for
// its input. If there is one to `finish_with`, it says that it is done just before it is.
extern "C" __global__ void add(const float* a, const float* b, float* c, int n, int steps,
                               volatile unsigned* wait_with, volatile unsigned* finish_with) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const volatile float* const own_a = a + i % n;
    if (wait_with) {
        const float old_value = *own_a;
        raise_when_all_arrive(wait_with + READY);
        while (threadIdx.x == 0 && *own_a == old_value) {}
        __syncthreads();
    }

    float chain = *own_a;
#pragma unroll 32
    for (int step = 0; step < steps; ++step) {
        chain = chain * 0.5f + 1;
    }
    if (finish_with) {
        raise_when_all_arrive(finish_with + DONE);
    }
    if (i < n) {
        c[i] = chain == -1e30f ? 0 : *own_a + b[i];
    }
}
