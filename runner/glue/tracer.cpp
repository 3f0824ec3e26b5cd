// Tells the runner when each call began and ended, and when the GPU copied or computed, through CUPTI's activity
// records. It has the watcher's interface, and like it builds without a toolkit.
#include <dlfcn.h>
#include <sys/socket.h>

#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>

namespace {

enum Kind { copy = 1, fill = 2, concurrent_kernel = 10 };
constexpr uint32_t flush_everything = 1;
// CUPTI clears one for each thread that calls CUDA, inside the call. Large ones would show as its host work.
constexpr size_t buffer_bytes = 64 << 10;

// The records of all three kinds start so, in every release.
struct Record {
    uint32_t kind;
    uint32_t details[3];
    uint64_t start, end;
};

void* cupti;
int line_to_runner;
uint64_t call_start;
std::mutex turn;
std::string untold;

template <class... Values>
int ask(const char* name, Values... values) {
    const auto function = reinterpret_cast<int (*)(Values...)>(dlsym(cupti, name));
    return function ? function(values...) : -1;
}

void note(const std::string& activity, uint64_t start, uint64_t end) {
    const std::lock_guard<std::mutex> lock(turn);
    untold += R"({"Traced":{"activity":")" + activity + R"(","start":)" + std::to_string(start) +
              R"(,"end":)" + std::to_string(end) + "}}\n";
}

void lend_buffer(void** buffer, size_t* bytes, size_t* most_records) {
    *buffer = std::malloc(*bytes = buffer_bytes);
    *most_records = 0;
}

// On a thread of CUPTI's, at any time. So it only takes notes, which could otherwise cut into a reply.
void read_buffer(void*, uint32_t, void* buffer, size_t, size_t used_bytes) {
    for (Record* record = nullptr; !ask("cuptiActivityGetNextRecord", buffer, used_bytes, &record);) {
        if (record->start) note(record->kind == copy ? "copy" : "kernel", record->start, record->end);
    }
    std::free(buffer);
}

}  // namespace

// Returns why it cannot trace, or null.
extern "C" const char* runner_watch(const char* cupti_path, const char*, int socket) {
    if (!(cupti = dlopen(cupti_path, RTLD_NOW))) return dlerror();
    line_to_runner = socket;
    int status = ask("cuptiActivityRegisterCallbacks", lend_buffer, read_buffer);
    for (const int kind : {copy, fill, concurrent_kernel}) {
        if (!status) status = ask("cuptiActivityEnable", kind);
    }
    const char* reason = "it is not CUPTI";
    ask("cuptiGetResultString", status, &reason);
    return status ? reason : nullptr;
}

// The device is idle when a call ends.
extern "C" void runner_watch_call(int has_begun) {
    uint64_t now = 0;
    ask("cuptiGetTimestamp", &now);
    if (has_begun) {
        call_start = now;
        return;
    }
    ask("cuptiActivityFlushAll", flush_everything);
    note("call", call_start, now);
    const std::lock_guard<std::mutex> lock(turn);
    for (ssize_t sent; !untold.empty() && (sent = send(line_to_runner, untold.data(), untold.size(), MSG_NOSIGNAL)) > 0;) {
        untold.erase(0, sent);
    }
}
