// A bitonic network in which every comparison puts the smaller value first. Elements past the end
// would be infinite and never move, so leaving them out sorts any length.
__global__ void order_pairs(float* data, size_t N, size_t partner_bits) {
    const size_t own = size_t{blockIdx.x} * blockDim.x + threadIdx.x, partner = own ^ partner_bits;
    if (partner <= own || partner >= N) return;
    const float first = data[own], second = data[partner];
    if (second < first) {
        data[own] = second;
        data[partner] = first;
    }
}

extern "C" void solve(float* data, int N) {
    const int blocks = (N - 1) / 256 + 1;
    // Merges sorted runs two by two: each against the other's mirror image, then over ever shorter distances.
    for (size_t run = 1; run < N; run *= 2) {
        order_pairs<<<blocks, 256>>>(data, N, 2 * run - 1);
        for (size_t distance = run / 2; distance > 0; distance /= 2) order_pairs<<<blocks, 256>>>(data, N, distance);
    }
}
