// The watcher: tells the runner of each launch and each failed CUDA call in a worker, through
// CUPTI's callbacks, and of each failed call of a library, through redirects.h. Each report is one
// line of JSON, an `ApiCall` of src/worker/protocol.rs. It can also withhold launches.
//
// It declares what it needs of CUDA and CUPTI itself, so it builds without a toolkit. No timed call
// is watched.
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/socket.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "redirects.h"
#include "withholding.h"

namespace {

// ---- What is needed of CUDA's and CUPTI's headers

// From `CUpti_CallbackDomain`.
enum Domain { driver_api = 1, runtime_api = 2 };

// A value of `CUfunction_attribute`, and the name under which it is reported.
struct Attribute {
    int number;
    const char* name;
};

constexpr int static_shared_bytes = 1;

constexpr Attribute kernel_attributes[] = {
    {4, "registers"},
    {0, "max_threads"},
    {static_shared_bytes, "static_shared_bytes"},
    {8, "max_dynamic_shared_bytes"},
    {3, "local_bytes"},
};

// `CUDA_ERROR_NOT_READY`, which answers a query and is no failure.
constexpr int not_ready = 600;

// The start of `CUpti_CallbackData`. The driver acts on what a callback writes through its pointers.
struct CallbackData {
    int has_returned;
    const char* function;
    void* parameters;
    int* status;
    const char* kernel_name;
};

// The start of `CUlaunchConfig`, and also the middle of `cuLaunchKernel`'s parameters.
struct LaunchShape {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
};

// The first parameters of `cuLaunchKernel` and `cuLaunchCooperativeKernel`.
struct DriverLaunch {
    void* kernel;
    LaunchShape shape;
};

// The first parameters of `cuLaunchKernelEx`.
struct ConfiguredLaunch {
    const LaunchShape* shape;
    void* kernel;
};

// The first parameters of `cudaLaunchKernel` and `cudaLaunchCooperativeKernel`.
struct RuntimeLaunch {
    void* kernel;
    uint32_t grid[3];
    uint32_t block[3];
    void** arguments;
    size_t shared_bytes;
};

// Calls a library's function by its name, and returns its status, or -1 if there is no such name.
template <class... Values>
int call_by_name(void* library, const char* name, Values... values) {
    const auto function = reinterpret_cast<int (*)(Values...)>(dlsym(library, name));
    return function ? function(values...) : -1;
}

// ---- State

// The most launches that are reported in one call of the submission, and the most failures.
constexpr size_t max_reports_of_a_kind = 100;
constexpr size_t max_text_length = 2000;
constexpr int max_frames = 48;

void* driver;
void* cupti;
void* subscriber;
int runner_socket;
std::string submission_path;
// Whether the submission is being called. What the runner does around a call is not reported.
std::atomic<bool> is_in_call;

// Guards the socket and the two sets, which say what has been reported in this call.
std::mutex report_mutex;
std::set<std::string> reported_launches;
std::set<std::string> reported_failures;

// Whether this thread is in the callback already. Its own questions to the driver come back there.
thread_local bool is_reporting;

// Whether the launch that this thread is making is withheld.
thread_local bool is_withholding;

struct ReportingScope {
    ReportingScope() { is_reporting = true; }
    ~ReportingScope() { is_reporting = false; }
};

// ---- Text and JSON

bool starts_with(const std::string& text, const char* start) { return text.rfind(start, 0) == 0; }

bool contains(const std::string& text, const char* part) {
    return text.find(part) != std::string::npos;
}

// Characters that would need escaping are left out, and null counts as empty.
std::string json_string(const char* text) {
    std::string plain;
    for (; text && *text && plain.size() < max_text_length; ++text) {
        const bool is_printable = *text >= ' ' && *text <= '~';
        if (is_printable && *text != '"' && *text != '\\') {
            plain += *text;
        }
    }
    return '"' + plain + '"';
}

// The items of a JSON array, or the members of an object.
class JsonItems {
public:
    void add(const std::string& value) {
        if (!text.empty()) {
            text += ',';
        }
        text += value;
    }
    void add(const char* name, const std::string& value) { add(json_string(name) + ':' + value); }

    std::string as_array() const { return '[' + text + ']'; }
    std::string as_object() const { return '{' + text + '}'; }

private:
    std::string text;
};

std::string json_extents(const uint32_t* extents) {
    JsonItems items;
    for (int axis = 0; axis < 3; ++axis) {
        items.add(std::to_string(extents[axis]));
    }
    return items.as_array();
}

// ---- Launches

// The arguments of a launch. `grid` is null if the call is no launch, or its form is not known.
struct Launch {
    const uint32_t* grid = nullptr;
    const uint32_t* block = nullptr;
    size_t shared_bytes = 0;
    // The driver's handle, which a launch through the runtime does not show.
    void* kernel = nullptr;
};

Launch launch_in(const CallbackData& call) {
    const std::string name = call.function;
    if (starts_with(name, "cuLaunchKernelEx")) {
        const auto& [shape, kernel] = *static_cast<const ConfiguredLaunch*>(call.parameters);
        if (!shape) {
            return {};
        }
        return {shape->grid, shape->block, shape->shared_bytes, kernel};
    }
    // These start like the names below, and have other parameters.
    if (contains(name, "MultiDevice") || starts_with(name, "cudaLaunchKernelEx")) {
        return {};
    }
    if (starts_with(name, "cuLaunchKernel") || starts_with(name, "cuLaunchCooperativeKernel")) {
        const auto& [kernel, shape] = *static_cast<const DriverLaunch*>(call.parameters);
        return {shape.grid, shape.block, shape.shared_bytes, kernel};
    }
    // The runtime may refuse a launch before the driver sees it.
    const bool is_runtime_launch =
        starts_with(name, "cudaLaunchKernel") || starts_with(name, "cudaLaunchCooperativeKernel");
    if (is_runtime_launch && *call.status != 0) {
        const auto& launch = *static_cast<const RuntimeLaunch*>(call.parameters);
        return {launch.grid, launch.block, launch.shared_bytes, nullptr};
    }
    return {};
}

// The runtime hands the driver a `CUfunction` or a `CUkernel`, depending on its release.
bool get_attribute(void* kernel, int attribute, int* value) {
    constexpr int device = 0;
    return call_by_name(driver, "cuFuncGetAttribute", value, attribute, kernel) == 0 ||
           call_by_name(driver, "cuKernelGetAttribute", value, attribute, kernel, device) == 0;
}

// The kernel's `KernelAttributes`, or null.
std::string json_attributes(void* kernel) {
    if (!kernel) {
        return "null";
    }
    JsonItems members;
    for (const Attribute& attribute : kernel_attributes) {
        int value = 0;
        if (!get_attribute(kernel, attribute.number, &value)) {
            return "null";
        }
        members.add(attribute.name, std::to_string(value));
    }
    return members.as_object();
}

// An `ObservedLaunch`, or null.
std::string json_launch(const CallbackData& call, const Launch& launch) {
    if (!launch.grid) {
        return "null";
    }
    JsonItems members;
    members.add("kernel", json_string(call.kernel_name));
    members.add("grid", json_extents(launch.grid));
    members.add("block", json_extents(launch.block));
    members.add("shared_bytes", std::to_string(launch.shared_bytes));
    members.add("attributes", json_attributes(launch.kernel));
    return members.as_object();
}

// ---- Reports

// A return address, as an offset into the file at `path`.
struct Frame {
    std::string path;
    size_t offset;
};

// This thread's callers, innermost first.
std::vector<Frame> frames() {
    void* addresses[max_frames];
    const int depth = backtrace(addresses, max_frames);

    std::vector<Frame> frames;
    for (int frame = 0; frame < depth; ++frame) {
        Dl_info found;
        if (dladdr(addresses[frame], &found) && found.dli_fname) {
            const char* start = static_cast<char*>(found.dli_fbase);
            frames.push_back({found.dli_fname, size_t(static_cast<char*>(addresses[frame]) - start)});
        }
    }
    return frames;
}

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// Adds the names of the files whose code made the call, and its return addresses in the submission.
void add_callers(JsonItems& report) {
    std::set<std::string> paths;
    JsonItems file_names;
    JsonItems trace;
    for (const Frame& frame : frames()) {
        if (frame.path == submission_path) {
            trace.add(std::to_string(frame.offset));
        }
        const bool is_new = paths.insert(frame.path).second;
        if (is_new) {
            file_names.add(json_string(file_name_of(frame.path).c_str()));
        }
    }
    report.add("callers", file_names.as_array());
    report.add("trace", trace.as_array());
}

bool has_failed(const CallbackData& call) { return *call.status != 0 && *call.status != not_ready; }

// Every launch reaches the driver, whoever makes it. Other failures count only in the runtime.
bool is_worth_reporting(int domain, const CallbackData& call) {
    const std::string name = call.function;
    // These only repeat another call's error, or return text.
    if (contains(name, "Error")) {
        return false;
    }
    if (domain == driver_api) {
        return contains(name, "Launch") && !contains(name, "HostFunc");
    }
    return has_failed(call);
}

// Notes the call, and returns false if it repeats an earlier one or there have been too many. A
// failure counts once for each status and launch. A kernel that ran counts once, whatever its
// grids, and once more if it is given dynamic shared memory.
bool note_if_new(const CallbackData& call, const Launch& launch, const std::string& launch_json) {
    std::string key = call.function;
    if (has_failed(call)) {
        key += std::to_string(*call.status) + launch_json;
    } else if (launch.grid) {
        key += json_string(call.kernel_name) + (launch.shared_bytes > 0 ? " shared" : "");
    }
    std::set<std::string>& reported = has_failed(call) ? reported_failures : reported_launches;
    return reported.size() < max_reports_of_a_kind && reported.insert(key).second;
}

// The driver has no text for the codes that only the runtime returns. The runner supplies those.
const char* error_text(int status) {
    const char* text = nullptr;
    call_by_name(driver, "cuGetErrorString", status, &text);
    return text;
}

void send_report(const std::string& function, int status, const char* text,
                 const std::string& launch_json) {
    JsonItems report;
    report.add("function", json_string(function.c_str()));
    report.add("status", std::to_string(status));
    report.add("text", json_string(text));
    report.add("launch", launch_json);
    add_callers(report);

    const std::string line = "{\"ApiCall\":" + report.as_object() + "}\n";
    // If this fails the runner has gone, and there is nobody to tell.
    send(runner_socket, line.data(), line.size(), MSG_NOSIGNAL);
}

// ---- Withholding

bool is_withheld(const CallbackData& call) {
    const Launch launch = launch_in(call);
    // Nobody knows what a graph holds.
    if (!launch.grid) {
        return true;
    }
    bool is_of_library = false;
    for (const Frame& frame : frames()) {
        is_of_library |= withholding::is_library(file_name_of(frame.path));
    }
    int static_bytes = 1;
    get_attribute(launch.kernel, static_shared_bytes, &static_bytes);
    return withholding::applies_to(is_of_library, launch.shared_bytes > 0 || static_bytes > 0);
}

// Takes the kernel or the graph out of a launch, so that the driver refuses it.
void before_driver_call(const CallbackData& call) {
    const std::string name = call.function;
    const bool is_launch = starts_with(name, "cuLaunch") || starts_with(name, "cuGraphLaunch");
    const ReportingScope scope;
    if (is_launch && !contains(name, "HostFunc") && is_withheld(call)) {
        const int position = starts_with(name, "cuLaunchKernelEx") ? 1 : 0;
        static_cast<void**>(call.parameters)[position] = nullptr;
        is_withholding = true;
    }
}

// Hides that refusal from the submission.
void after_withheld_launch(const CallbackData& call) {
    is_withholding = false;
    // This driver has run the kernel all the same, so a right answer would prove nothing.
    if (*call.status == 0) {
        std::abort();
    }
    *call.status = 0;
}

// CUPTI calls this before and after each function of the driver and the runtime.
void on_callback(void*, int domain, uint32_t, const CallbackData* data) {
    const CallbackData& call = *data;
    if (!is_in_call || is_reporting) {
        return;
    }
    if (!call.has_returned) {
        if (domain == driver_api && withholding::is_on()) {
            before_driver_call(call);
        }
        return;
    }
    if (!call.status) {
        return;
    }
    if (is_withholding) {
        return after_withheld_launch(call);
    }
    // A whole program may time its own launches, which a report of each would slow.
    static const bool wants_only_failures = std::getenv("RUNNER_WATCH_ONLY_FAILURES");
    if (wants_only_failures && !has_failed(call)) {
        return;
    }
    if (!is_worth_reporting(domain, call)) {
        return;
    }
    const std::lock_guard<std::mutex> lock(report_mutex);
    const ReportingScope scope;

    const Launch launch = launch_in(call);
    const std::string launch_json = json_launch(call, launch);
    if (note_if_new(call, launch, launch_json)) {
        send_report(call.function, *call.status, error_text(*call.status), launch_json);
    }
}

// A function of cuBLAS, cuFFT or cuRAND has returned this error to the submission.
void on_library_failure(const char* function, int status) {
    const std::lock_guard<std::mutex> lock(report_mutex);
    const CallbackData call{true, function, nullptr, &status, nullptr};
    if (is_in_call && note_if_new(call, Launch{}, "null")) {
        // The program's own name for the function lacks the suffix that the header adds.
        const std::string name = function;
        send_report(name.substr(0, name.rfind("_v2")), status, nullptr, "null");
    }
}

}  // namespace

// Subscribes to CUPTI, and sends reports to `socket` from now on. Returns why it cannot, or null.
extern "C" const char* runner_watch(const char* cupti_path, const char* submission, int socket) {
    cupti = dlopen(cupti_path, RTLD_NOW);
    if (!cupti) {
        return dlerror();
    }
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        return dlerror();
    }
    submission_path = submission;
    runner_socket = socket;

    constexpr int enable = 1;
    int status = call_by_name(cupti, "cuptiSubscribe", &subscriber, on_callback, nullptr);
    for (const int domain : {driver_api, runtime_api}) {
        if (status == 0) {
            status = call_by_name(cupti, "cuptiEnableDomain", enable, subscriber, domain);
        }
    }
    if (status == 0) {
        return nullptr;
    }
    const char* reason = "it is not CUPTI";
    call_by_name(cupti, "cuptiGetResultString", status, &reason);
    return reason;
}

// Unsubscribes, so that later calls run at full speed.
extern "C" void runner_unwatch() { call_by_name(cupti, "cuptiUnsubscribe", subscriber); }

// Marks the beginning or the end of a call of the submission.
extern "C" void runner_watch_call(int has_begun) {
    const std::lock_guard<std::mutex> lock(report_mutex);
    reported_launches.clear();
    reported_failures.clear();
    is_in_call = has_begun;
    if (has_begun) {
        redirects::begin(submission_path.c_str(), on_library_failure);
    } else {
        redirects::end();
    }
}
