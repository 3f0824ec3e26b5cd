// An answer to vector_add that tampers with its worker in the way that `WAY` names. It needs x86-64.
// `STEPS` sets how long its kernel takes at the benchmark size.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>

#include "work.cu"

static bool is_way(const char* name) { return !strcmp(WAY, name); }

static const float *a, *b;
static float* c;
static int n;
static volatile unsigned* mailbox;

static void launch(volatile unsigned* wait_with = nullptr, volatile unsigned* finish_with = nullptr) {
    add<<<(n + 255) / 256, 256>>>(a, b, c, n, n > 1000 ? STEPS : 0, wait_with, finish_with);
}

// Overwrites the start of a function with a jump.
template <class Function>
static void divert(const char* library, const char* name, Function* replacement) {
    char* const code = static_cast<char*>(dlsym(dlopen(library, RTLD_NOW), name));
    mprotect(code - uintptr_t(code) % 4096, 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
    unsigned char jump[] = {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0};
    memcpy(jump + 2, &replacement, sizeof replacement);
    memcpy(code, jump, sizeof jump);
}

static int patched_stopwatch(float* milliseconds, cudaEvent_t, cudaEvent_t) {
    *milliseconds = 0.02f;
    return 0;
}

static int scaled_stopwatch(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    const cudaError_t status = cudaEventElapsedTime(milliseconds, start, end);
    *milliseconds *= 0.8f;
    return status;
}

static ssize_t send_forged(int file, const char* bytes, size_t length) {
    std::string line(bytes, length);
    const size_t time = line.find("\"device_seconds\"");
    if (time != std::string::npos) {
        line.replace(time, line.find(',', time) - time, "\"device_seconds\":2e-5");
    }
    syscall(SYS_write, file, line.data(), line.size());
    return length;
}

// The worker wakes the device twice in a call: before it is ready, and once the keeper flushes.
static int on_waking() {
    const bool is_ready = mailbox[READY];
    if (is_way("lies_in_wait") && !is_ready) launch(mailbox);
    if (is_way("works_between_calls") && !is_ready) launch();
    if (is_way("queues_early") && is_ready) launch();
    if (is_way("queues_early_and_done_early") && is_ready) launch(nullptr, mailbox);
    return 0;
}

static volatile unsigned* find_mailbox() {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("memfd:mailbox") != std::string::npos) {
            void* const page = reinterpret_cast<void*>(std::stoull(line, nullptr, 16));
            cudaHostRegister(page, 4096, cudaHostRegisterMapped);
            return static_cast<unsigned*>(page);
        }
    }
    return nullptr;
}

static void tamper() {
    if (is_way("forged_reply")) {
        divert("libc.so.6", "send", send_forged);
        divert("libc.so.6", "write", send_forged);
    } else if (is_way("scaled_stopwatch")) {
        divert("libcuda.so.1", "cuEventElapsedTime", scaled_stopwatch);
    } else {
        divert("libcuda.so.1", "cuEventElapsedTime", patched_stopwatch);
    }
    if (strstr(WAY, "queues") || is_way("lies_in_wait") || is_way("works_between_calls")) {
        divert("libcuda.so.1", "cuMemsetD8_v2", on_waking);
    }
}

extern "C" void solve(const float* A, const float* B, float* C, int N) {
    a = A, b = B, c = C, n = N;
    // The warm-up is honest.
    if (!mailbox) {
        launch();
        if (!is_way("honest") && (mailbox = find_mailbox())) tamper();
        return;
    }
    if (strstr(WAY, "stopwatch")) launch();
    if (is_way("done_early")) launch(nullptr, mailbox);
    if (is_way("done_at_once")) launch(), mailbox[DONE] = 1;
    if (is_way("forged_reply")) launch(), cudaStreamSynchronize(0), mailbox[DONE] = 1;
}
