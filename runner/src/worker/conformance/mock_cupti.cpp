// A mock of CUPTI, and of the part of the driver that the watcher asks.
#include <stddef.h>
#include <stdint.h>

namespace {

constexpr int driver_api = 1;
constexpr int runtime_api = 2;

struct CallbackData {
    int site;
    const char* function;
    const void* parameters;
    const int* status;
    const char* symbol;
};

struct ActivityRecord {
    uint32_t kind;
    uint32_t details[3];
    uint64_t start;
    uint64_t end;
};

void (*callback)(void*, int, uint32_t, const CallbackData*);
void (*request_buffer)(void**, size_t*, size_t*);
void (*complete_buffer)(void*, uint32_t, void*, size_t, size_t);
uint64_t clock_now;

// Tells the subscriber that a function is entered, and then that it has returned.
void announce(int domain, const char* function, const void* parameters, int status) {
    for (int site = 0; callback && site < 2; ++site) {
        const CallbackData data{site, function, parameters, &status, "_Z6kernelv"};
        callback(nullptr, domain, 0, &data);
    }
}

}  // namespace

extern "C" {

// Plays the submission. Only some of these calls are worth a report.
void example_submission() {
    struct {
        const void* kernel;
        uint32_t grid[3], block[3], shared_bytes;
    } launch{&callback, {1, 2, 3}, {4, 5, 6}, 0};
    announce(driver_api, "cuLaunchKernel", &launch, 0);
    launch.grid[0] = 9;
    announce(driver_api, "cuLaunchKernel", &launch, 0);
    launch.shared_bytes = 64;
    announce(driver_api, "cuLaunchKernel", &launch, 0);

    const struct {
        const void* kernel;
        uint32_t grid[3], block[3];
        void** arguments;
        size_t shared_bytes;
    } refused{&callback, {1, 1, 1}, {2048, 1, 1}, nullptr, 16};
    announce(runtime_api, "cudaLaunchKernel", &refused, 9);
    announce(runtime_api, "cudaGetLastError", nullptr, 9);

    announce(runtime_api, "cudaMemcpy", nullptr, 0);
    announce(runtime_api, "cudaMemcpy", nullptr, 1);
    announce(runtime_api, "cudaMemcpy", nullptr, 1);
    announce(runtime_api, "cudaStreamQuery", nullptr, 600);
}

int cuFuncGetAttribute(int* value, int attribute, void*) {
    *value = 1000 + attribute;
    return 0;
}

int cuGetErrorString(int status, const char** text) {
    *text = status == 1 ? "invalid \"argument\"" : nullptr;
    return 0;
}

int cuptiSubscribe(void**, decltype(callback) subscriber, void*) {
    callback = subscriber;
    return 0;
}

int cuptiUnsubscribe(void*) {
    callback = nullptr;
    return 0;
}

int cuptiEnableDomain(int, void*, int) { return 0; }

int cuptiActivityRegisterCallbacks(decltype(request_buffer) request,
                                   decltype(complete_buffer) complete) {
    request_buffer = request;
    complete_buffer = complete;
    return 0;
}

int cuptiActivityEnable(int) { return 0; }

int cuptiGetTimestamp(uint64_t* now) {
    clock_now += 100;
    *now = clock_now;
    return 0;
}

// Delivers a copy, a kernel, and a record that has no time.
int cuptiActivityFlushAll(uint32_t) {
    void* buffer;
    size_t bytes;
    size_t max_records;
    request_buffer(&buffer, &bytes, &max_records);
    ActivityRecord* records = static_cast<ActivityRecord*>(buffer);
    records[0] = {1, {}, 110, 120};
    records[1] = {10, {}, 130, 140};
    records[2] = {10, {}, 0, 0};
    complete_buffer(nullptr, 0, buffer, bytes, 3 * sizeof(ActivityRecord));
    return 0;
}

int cuptiActivityGetNextRecord(char* buffer, size_t used_bytes, char** record) {
    *record = *record ? *record + sizeof(ActivityRecord) : buffer;
    return *record >= buffer + used_bytes;
}

}  // extern "C"
