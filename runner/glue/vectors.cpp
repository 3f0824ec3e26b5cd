// Calls a function that takes and returns host data, behind a C interface for the worker.
// `entry.h` is generated: it declares the function, and defines RUNNER_ENTRY as its name.
#include "entry.h"

#include <cxxabi.h>
#include <sys/mman.h>

#include <cstdio>
#include <exception>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

// Mirrored by `RawReply` in worker/child.rs.
struct RunnerReply {
    const void* data;
    size_t count;
    const char* exception;
    int device_error;
    const char* device_error_text;
    const char* unchecked_error_text;
};

namespace {

// A number, as an argument or as the result.
template <class T>
struct Slot {
    T value{};

    void* resize(size_t) { return &value; }
    T& get() { return value; }
    static const void* data(const T& result) { return &result; }
    static size_t count(const T&) { return 1; }
};

template <class T>
struct Slot<std::vector<T>> {
    std::vector<T>* value = nullptr;

    // An outgrown vector is never freed: the submission may have left it pinned, and a copy from
    // a reused address would then read the old pages.
    void* resize(size_t count) {
        if (!value || value->size() != count) {
            value = new std::vector<T>;
            value->reserve(count ? count : 1);
            prefer_huge_pages(value->data(), count * sizeof(T));
            value->resize(count);
        }
        return value->data();
    }
    const std::vector<T>& get() { return *value; }
    static const void* data(const std::vector<T>& result) { return result.data(); }
    static size_t count(const std::vector<T>& result) { return result.size(); }

    static void prefer_huge_pages(void* start, size_t bytes) {
        constexpr uintptr_t huge_page = 2 << 20;
        const uintptr_t first = (reinterpret_cast<uintptr_t>(start) + huge_page - 1) & ~(huge_page - 1);
        const uintptr_t end = (reinterpret_cast<uintptr_t>(start) + bytes) & ~(huge_page - 1);
        if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
    }
};

template <class Function>
struct Caller;

template <class Result, class... Parameters>
struct Caller<Result(Parameters...)> {
    std::tuple<Slot<std::decay_t<Parameters>>...> arguments;
    std::decay_t<Result> result{};

    void prepare(const size_t* counts, void** addresses) {
        result = std::decay_t<Result>{};
        std::apply([&](auto&... slots) { ((*addresses++ = slots.resize(*counts++)), ...); }, arguments);
    }

    void call(RunnerReply* reply) {
        result = std::apply([](auto&... slots) { return RUNNER_ENTRY(slots.get()...); }, arguments);
        reply->data = Slot<std::decay_t<Result>>::data(result);
        reply->count = Slot<std::decay_t<Result>>::count(result);
    }
};

Caller<decltype(RUNNER_ENTRY)> runner_caller;

// Returns a description of what `work` threw, or null.
template <class Work>
const char* guarded(Work work) {
    static char description[1024];
    const auto describe = [](const char* what) {
        const std::type_info* type = abi::__cxa_current_exception_type();
        const char* name = type ? abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr) : nullptr;
        std::snprintf(description, sizeof description, "%s%s%s", name ? name : "an exception", *what ? ": " : "", what);
        return description;
    };
    try {
        work();
        return nullptr;
    } catch (const std::exception& error) {
        return describe(error.what());
    } catch (const char* text) {
        return describe(text);
    } catch (...) {
        return describe("");
    }
}

}  // namespace

// Frees the last result, sizes each argument, and says where the runner should write it.
extern "C" const char* runner_prepare(const size_t* counts, void** addresses) {
    return guarded([&] { runner_caller.prepare(counts, addresses); });
}

extern "C" void runner_call(RunnerReply* reply) {
    reply->exception = guarded([&] { runner_caller.call(reply); });
#ifdef __CUDACC__
    const cudaError_t unchecked = cudaGetLastError();
    // Stopping the process does not stop the device, so work left there must stay on the clock.
    const cudaError_t status = cudaDeviceSynchronize();
    reply->device_error = status;
    reply->device_error_text = cudaGetErrorString(status);
    reply->unchecked_error_text = unchecked == cudaSuccess ? nullptr : cudaGetErrorString(unchecked);
#endif
}
