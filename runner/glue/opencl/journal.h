// The journal in which the shim tells the runner what a submission's OpenCL calls did. It is a file
// with a line of JSON for each `JournalEntry` of `worker/opencl/journal.rs`, so that it outlives a
// crash. Launches are too many for that, and are counted in a second file.
#pragma once

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace journal {

// A loop of failing calls must not fill the disk, nor slow a timed call.
constexpr int most_refusals = 256;
constexpr int trace_depth = 24;

// The folder of the journal, and of Oclgrind's logs.
inline std::string folder() {
    const char* path = std::getenv("RUNNER_OPENCL_REPORTS");
    return path ? path : ".";
}

// `text` as a JSON string. A byte outside ASCII becomes one `?`, so that columns stay as they are.
inline std::string quoted(const std::string& text) {
    std::string json = "\"";
    for (const unsigned char byte : text) {
        if (byte == '"' || byte == '\\') {
            json += '\\';
            json += byte;
        } else if (byte == '\n') {
            json += "\\n";
        } else if (byte < ' ') {
            json += ' ';
        } else if (byte > '~') {
            json += '?';
        } else {
            json += byte;
        }
    }
    return json + "\"";
}

// `count` sizes as a JSON array, which is empty if `sizes` is null.
inline std::string array(const size_t* sizes, size_t count) {
    std::string json = "[";
    for (size_t index = 0; sizes && index < count; ++index) {
        json += index ? "," : "";
        json += std::to_string(sizes[index]);
    }
    return json + "]";
}

// The start of the library that holds `address`.
inline char* library_of(const void* address) {
    Dl_info info{};
    dladdr(address, &info);
    return static_cast<char*>(info.dli_fbase);
}

// The return addresses in the library that called the shim, as offsets into it, innermost first.
inline std::string trace() {
    void* frames[trace_depth];
    const int depth = backtrace(frames, trace_depth);
    const char* shim = library_of(frames[0]);
    const char* caller = nullptr;

    size_t offsets[trace_depth];
    size_t count = 0;
    for (int index = 0; index < depth; ++index) {
        const char* library = library_of(frames[index]);
        if (!caller && library != shim) {
            caller = library;
        }
        if (library == caller) {
            offsets[count++] = static_cast<char*>(frames[index]) - caller;
        }
    }
    return array(offsets, count);
}

// Adds an entry of the variant `name`, whose `fields` are the inside of a JSON object.
inline void add(const std::string& name, const std::string& fields = "") {
    static const int file =
        open((folder() + "/journal").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    const std::string line = "{" + quoted(name) + ":{" + fields + "}}\n";
    // Without the entry, the runner still finds a wrong answer, and only cannot say why.
    [[maybe_unused]] const ssize_t written = write(file, line.data(), line.size());
}

// Says that `function` returned the error `code`. `launch` is JSON for what it should have run.
inline void add_refusal(const char* function, int code, const std::string& launch = "null") {
    static std::atomic<int> count;
    if (count++ >= most_refusals) {
        return;
    }
    const std::string call = "{\"function\":" + quoted(function) +
                             ",\"code\":" + std::to_string(code) + ",\"launch\":" + launch + "}";
    add("Refused", "\"call\":" + call + ",\"trace\":" + trace());
}

// The contents of the file `launches`, which `LaunchCounts::parse` reads.
struct LaunchCounts {
    std::atomic<uint64_t> all;
    std::atomic<uint64_t> with_local_memory;
};

// The counts, mapped from their file so that counting takes no system call. It is null on failure.
inline LaunchCounts* map_launch_counts() {
    const int file = open((folder() + "/launches").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void* mapped = MAP_FAILED;
    if (ftruncate(file, sizeof(LaunchCounts)) == 0) {
        mapped = mmap(nullptr, sizeof(LaunchCounts), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    close(file);
    return mapped == MAP_FAILED ? nullptr : static_cast<LaunchCounts*>(mapped);
}

// Counts a launch that succeeded.
inline void count_launch(bool has_local_memory) {
    static LaunchCounts* const counts = map_launch_counts();
    if (counts) {
        counts->all += 1;
        counts->with_local_memory += has_local_memory;
    }
}

}  // namespace journal
