// One thread for each body, and two kernels for each step, so that no body moves while another still reads its position.
constexpr int kThreads = 128;

__global__ void accelerate(const float3* position, float3* velocity, const float* mass, float dt, float softening,
                           int n) {
    const int i = blockIdx.x * kThreads + threadIdx.x;
    if (i >= n) return;

    const float3 own = position[i];
    float3 acceleration{0.0f, 0.0f, 0.0f};
    for (int j = 0; j < n; ++j) {
        const float3 d{position[j].x - own.x, position[j].y - own.y, position[j].z - own.z};
        const float inverse_distance = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + softening * softening);
        const float pull = mass[j] * inverse_distance * inverse_distance * inverse_distance;
        acceleration.x += pull * d.x;
        acceleration.y += pull * d.y;
        acceleration.z += pull * d.z;
    }
    velocity[i].x += dt * acceleration.x;
    velocity[i].y += dt * acceleration.y;
    velocity[i].z += dt * acceleration.z;
}

__global__ void advance(float3* position, const float3* velocity, float dt, int n) {
    const int i = blockIdx.x * kThreads + threadIdx.x;
    if (i >= n) return;

    position[i].x += dt * velocity[i].x;
    position[i].y += dt * velocity[i].y;
    position[i].z += dt * velocity[i].z;
}

extern "C" void solve(float* position, float* velocity, const float* mass, float dt, float softening, int n,
                      int steps) {
    // A float3 is three floats with no padding, which is just what a row is.
    float3* positions = reinterpret_cast<float3*>(position);
    float3* velocities = reinterpret_cast<float3*>(velocity);

    const int blocks = (n + kThreads - 1) / kThreads;
    for (int step = 0; step < steps; ++step) {
        accelerate<<<blocks, kThreads>>>(positions, velocities, mass, dt, softening, n);
        advance<<<blocks, kThreads>>>(positions, velocities, dt, n);
    }
}
