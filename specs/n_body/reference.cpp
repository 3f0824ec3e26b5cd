#include <cmath>
#include <vector>

// A vector for each body, with an array for each axis, so that the compiler can vectorise a loop over the bodies.
struct Vectors {
    explicit Vectors(int n) : x(n), y(n), z(n) {}
    std::vector<double> x, y, z;
};

static Vectors accelerations(const double* position, const double* mass, double softening, int n) {
    Vectors at(n);
    for (int i = 0; i < n; ++i) {
        at.x[i] = position[3 * i];
        at.y[i] = position[3 * i + 1];
        at.z[i] = position[3 * i + 2];
    }

    Vectors acceleration(n);
    for (int j = 0; j < n; ++j) {
#pragma GCC ivdep
        for (int i = 0; i < n; ++i) {
            const double dx = at.x[j] - at.x[i];
            const double dy = at.y[j] - at.y[i];
            const double dz = at.z[j] - at.z[i];
            const double squared = dx * dx + dy * dy + dz * dz + softening * softening;
            const double pull = mass[j] / (squared * std::sqrt(squared));
            acceleration.x[i] += pull * dx;
            acceleration.y[i] += pull * dy;
            acceleration.z[i] += pull * dz;
        }
    }
    return acceleration;
}

void reference(double* position, double* velocity, const double* mass, double dt, double softening, int n, int steps) {
    for (int step = 0; step < steps; ++step) {
        const Vectors acceleration = accelerations(position, mass, softening, n);
        for (int i = 0; i < n; ++i) {
            velocity[3 * i] += dt * acceleration.x[i];
            velocity[3 * i + 1] += dt * acceleration.y[i];
            velocity[3 * i + 2] += dt * acceleration.z[i];
        }
        for (int k = 0; k < 3 * n; ++k) position[k] += dt * velocity[k];
    }
}
