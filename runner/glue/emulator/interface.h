// The emulator's functions and types. Each mirrors one in src/emulator/, field for field.
#pragma once

#include <cstdint>
#include <cstdlib>

struct RunnerCard {
    uint64_t architecture, sm_count, max_threads_per_sm, max_blocks_per_sm, max_threads_per_block;
    uint64_t max_shared_bytes, max_shared_bytes_optin, l2_bytes, memory_bytes, steps;
};

struct RunnerAttributes {
    uint64_t registers, max_threads, static_shared_bytes, max_dynamic_shared_bytes, local_bytes;
};

struct RunnerLaunch {
    const void* function;
    uint64_t grid[3], block[3], shared_bytes;
    const void* stream;
    void** arguments;
    bool is_cooperative, has_unread_error;
};

enum class RunnerHome { Device, Pinned, Managed, Registered, Fixed };

struct RunnerSpan {
    const void* address;
    uint64_t width, rows, pitch;
};

struct RunnerCopy {
    RunnerSpan to, from;
    bool to_device, from_device, is_async;
};

enum class RunnerReal { Half, BrainFloat, TensorFloat, Single, Double };

struct RunnerMatrix {
    const void* address;
    uint64_t rows, columns, leading;
    RunnerReal element;
    bool is_transposed;
};

struct RunnerBlas {
    RunnerMatrix result, left, right, addend;
    double alpha, beta;
    RunnerReal precision;
    bool is_product;
};

struct RunnerVariable {
    char* address;
    uint64_t bytes;
};

// Each returns a cudaError_t.
struct RunnerEmulator {
    int (*card)(RunnerCard* card, uint64_t* free_bytes);
    int (*failed)(const char* function, const char* error);
    int (*lacks)(const char* what);
    int (*refuse)(const char* function, const char* reason, const char* help);
    int (*uses_dead_handle)(const char* function);

    int (*add_module)(const void* image, size_t* module);
    int (*add_symbol)(size_t module, const void* on_host, const char* name);
    int (*variable)(const void* on_host, RunnerVariable* variable);
    int (*attributes)(const void* function, RunnerAttributes* attributes);
    int (*limit_shared_memory)(const void* function, uint64_t bytes);
    int (*occupancy)(const void* function, uint64_t threads, uint64_t shared_bytes, uint64_t* blocks);
    int (*launch)(const RunnerLaunch* launch);

    int (*allocate)(const char* function, RunnerHome home, uint64_t bytes, void** address);
    int (*pin)(const char* function, const void* address, uint64_t bytes);
    int (*release)(const char* function, RunnerHome home, const void* address);
    int (*home)(const void* address, RunnerHome* home);
    int (*copy)(const char* function, const RunnerCopy* copy, const void* stream);
    int (*fill)(const char* function, const RunnerSpan* span, uint8_t value, bool is_async, const void* stream);
    int (*blas)(const char* function, const RunnerBlas* request, const void* stream);

    int (*create_stream)(bool is_independent, void* stream);
    int (*destroy_stream)(const void* stream);
    int (*wait_for_stream)(const void* stream);
    int (*wait_for_all)();
    int (*create_event)(bool is_timed, void* event);
    int (*destroy_event)(const void* event);
    int (*record_event)(const void* event, const void* stream);
    // With no stream, it is the host that waits.
    int (*wait_for_event)(const void* event, const void* stream_address);
    int (*steps_at_event)(const void* event, uint64_t* steps);
};

inline const RunnerEmulator& runner_emulator() {
    static const auto* const table =
        reinterpret_cast<const RunnerEmulator*>(std::strtoull(std::getenv("RUNNER_EMULATOR"), nullptr, 10));
    return *table;
}

// Stands for a function of the toolkit's that the emulator does not have. It matters only if it is called.
#define RUNNER_LACKS(name) \
    extern "C" void name() { runner_emulator().lacks("the function `" #name "`"); }
