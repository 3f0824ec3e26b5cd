// The tracer: tells the runner when each call began and ended, and when the GPU copied or computed,
// through CUPTI's activity records. Each report is one line of JSON, a `Traced` of
// src/worker/protocol.rs.
//
// It has the watcher's interface, and like the watcher it builds without a toolkit.
#include <dlfcn.h>
#include <sys/socket.h>

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>

namespace {

// From `CUpti_ActivityKind`.
enum ActivityKind { memory_copy = 1, memory_fill = 2, concurrent_kernel = 10 };

// `CUPTI_ACTIVITY_FLAG_FLUSH_FORCED`.
constexpr uint32_t flush_everything = 1;

// CUPTI clears a buffer for each thread that calls CUDA, inside the call. A large one would show as
// the submission's host work.
constexpr size_t buffer_bytes = 64 << 10;

// The records of all three kinds start in this way, in every release of CUPTI.
struct ActivityRecord {
    uint32_t kind;
    uint32_t details[3];
    // In nanoseconds of CUPTI's clock. Both are 0 if the time could not be taken.
    uint64_t start;
    uint64_t end;
};

void* cupti;
int runner_socket;
uint64_t call_start;

// The lines that wait for the end of the call. Sent at once, they could cut into a reply.
std::string unsent;
std::mutex unsent_mutex;

// Calls CUPTI's function by its name, and returns its status, or -1 if there is no such name.
template <class... Values>
int call_cupti(const char* name, Values... values) {
    const auto function = reinterpret_cast<int (*)(Values...)>(dlsym(cupti, name));
    return function ? function(values...) : -1;
}

void queue_report(const std::string& activity, uint64_t start, uint64_t end) {
    const std::lock_guard<std::mutex> lock(unsent_mutex);
    unsent += R"({"Traced":{"activity":")" + activity + '"';
    unsent += R"(,"start":)" + std::to_string(start);
    unsent += R"(,"end":)" + std::to_string(end) + "}}\n";
}

void send_reports() {
    const std::lock_guard<std::mutex> lock(unsent_mutex);
    while (!unsent.empty()) {
        const ssize_t sent = send(runner_socket, unsent.data(), unsent.size(), MSG_NOSIGNAL);
        if (sent <= 0) {
            // The runner has gone, and there is nobody to tell.
            return;
        }
        unsent.erase(0, sent);
    }
}

// CUPTI calls this when it needs a buffer for records.
void lend_buffer(void** buffer, size_t* bytes, size_t* max_records) {
    constexpr size_t as_many_as_fit = 0;
    *buffer = std::malloc(buffer_bytes);
    *bytes = buffer_bytes;
    *max_records = as_many_as_fit;
}

// CUPTI calls this with a buffer that it has filled, at any time and on a thread of its own.
void read_buffer(void*, uint32_t, void* buffer, size_t, size_t used_bytes) {
    ActivityRecord* record = nullptr;
    while (call_cupti("cuptiActivityGetNextRecord", buffer, used_bytes, &record) == 0) {
        if (record->start != 0) {
            const char* activity = record->kind == memory_copy ? "copy" : "kernel";
            queue_report(activity, record->start, record->end);
        }
    }
    std::free(buffer);
}

}  // namespace

// Subscribes to CUPTI, and sends reports to `socket` from now on. Returns why it cannot, or null.
extern "C" const char* runner_watch(const char* cupti_path, const char*, int socket) {
    cupti = dlopen(cupti_path, RTLD_NOW);
    if (!cupti) {
        return dlerror();
    }
    runner_socket = socket;

    int status = call_cupti("cuptiActivityRegisterCallbacks", lend_buffer, read_buffer);
    for (const int kind : {memory_copy, memory_fill, concurrent_kernel}) {
        if (status == 0) {
            status = call_cupti("cuptiActivityEnable", kind);
        }
    }
    if (status == 0) {
        return nullptr;
    }
    const char* reason = "it is not CUPTI";
    call_cupti("cuptiGetResultString", status, &reason);
    return reason;
}

// Marks the beginning or the end of a call of the submission. The device is idle when a call ends,
// so CUPTI has all its records by then.
extern "C" void runner_watch_call(int has_begun) {
    uint64_t now = 0;
    call_cupti("cuptiGetTimestamp", &now);
    if (has_begun) {
        call_start = now;
        return;
    }
    call_cupti("cuptiActivityFlushAll", flush_everything);
    queue_report("call", call_start, now);
    send_reports();
}
