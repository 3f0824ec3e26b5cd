// Your own plain solution. `runner lint` checks the spec against it, and the tables show it as REF.
constexpr int kThreads = 256;

__global__ void scale_and_add(const float* x, const float* b, float* y, float alpha, int n) {
    const int i = blockIdx.x * kThreads + threadIdx.x;
    if (i < n) y[i] = alpha * x[i] + b[i];
}

extern "C" void solve(const float* x, const float* b, float* y, float alpha, int n) {
    const int blocks = (n + kThreads - 1) / kThreads;
    scale_and_add<<<blocks, kThreads>>>(x, b, y, alpha, n);
}
