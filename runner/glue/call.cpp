// Calls the submission's function, or launches its kernel, behind a C interface for the worker.
#include "runner_entry.h"

#if !RUNNER_IS_TEMPLATE
#include "runner_instances.h"
#endif

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

// Mirrored by `RawReply` in worker/library.rs.
struct RunnerReply {
    const void* data;
    size_t count;
    const char* exception;
    int device_error;
    const char* device_error_text;
    const char* unchecked_error_text;
    const char* refusal;
    void* thrown_at[24];
};

// Mirrors `Geometry` in spec/sizes.rs.
struct RunnerGeometry {
    uint32_t grid[3], block[3], shared_bytes;
};

namespace {

// A number or a device pointer, as an argument or as the result.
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
            grow(*value, count);
        }
        return value->data();
    }
    const std::vector<T>& get() { return *value; }
    static const void* data(const std::vector<T>& result) { return result.data(); }
    static size_t count(const std::vector<T>& result) { return result.size(); }

    // The runner is about to write every element, on all cores. Zeroing a large vector first, on one, would take longer.
    static void grow(std::vector<T>& reserved, size_t count) {
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG)
        struct Opened : std::vector<T> {
            void grow(size_t count) { this->_M_impl._M_finish += count; }
        } opened;
        // Only memory this large is sure to be new, and so to hold the zeros that a dry run reads.
        if (count * sizeof(T) >= 32 << 20) {
            opened.swap(reserved);
            opened.grow(count);
            opened.swap(reserved);
        }
#endif
        reserved.resize(count);
    }

    static void prefer_huge_pages(void* start, size_t bytes) {
        constexpr uintptr_t huge_page = 2 << 20;
        const uintptr_t first = (reinterpret_cast<uintptr_t>(start) + huge_page - 1) & ~(huge_page - 1);
        const uintptr_t end = (reinterpret_cast<uintptr_t>(start) + bytes) & ~(huge_page - 1);
        if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
    }
};

struct AnyCaller {
    void* function;
    RunnerGeometry geometry;

    virtual void prepare(const size_t* counts, void** addresses) = 0;
    virtual void call(RunnerReply* reply) = 0;
};

template <class Function>
struct Caller;

template <class Result, class... Parameters>
struct Caller<Result(Parameters...)> : AnyCaller {
    using Kept = std::conditional_t<std::is_void_v<Result>, char, std::decay_t<Result>>;
    std::tuple<Slot<std::decay_t<Parameters>>...> arguments;
    Kept result{};

    void prepare(const size_t* counts, void** addresses) override {
        result = Kept{};
        std::apply([&](auto&... slots) { ((*addresses++ = slots.resize(*counts++)), ...); }, arguments);
    }

    void call(RunnerReply* reply) override {
        std::apply([&](auto&... slots) { this->call_with(reply, slots.get()...); }, arguments);
    }

    template <class... Values>
    void call_with(RunnerReply* reply, Values&... values) {
#if RUNNER_IS_KERNEL
        void* addresses[] = {&values...};
        const uint32_t *grid = geometry.grid, *block = geometry.block;
        const cudaError_t status = cudaLaunchKernel(function, dim3(grid[0], grid[1], grid[2]),
                                                    dim3(block[0], block[1], block[2]), addresses, geometry.shared_bytes);
        if (status != cudaSuccess) reply->refusal = cudaGetErrorString(status);
#elif RUNNER_ON_DEVICE
        reinterpret_cast<Result (*)(Parameters...)>(function)(values...);
#else
        result = reinterpret_cast<Result (*)(Parameters...)>(function)(values...);
        reply->data = Slot<Kept>::data(result);
        reply->count = Slot<Kept>::count(result);
#endif
    }
};

// A function of its own, since nvcc loses a pack that the alias does not use.
template <class Type>
AnyCaller* new_caller() {
    return new Caller<RunnerFunction<Type>>;
}

template <class... Types>
AnyCaller* caller_for(size_t variant) {
    static AnyCaller* const callers[] = {new_caller<Types>()...};
    return callers[variant];
}

AnyCaller* runner_caller;

thread_local void* latest_throw[24];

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

#if RUNNER_ON_DEVICE
__global__ void runner_nothing() {}
#endif

}  // namespace

// Every `throw` comes through here, the standard library's too. By the catch, its frames are gone.
extern "C" void runner_throw(void* object, void* type, void* destructor) asm("__cxa_throw");
extern "C" __attribute__((weak)) void runner_throw(void* object, void* type, void* destructor) {
    static const auto original = reinterpret_cast<void (*)(void*, void*, void*)>(dlsym(RTLD_NEXT, "__cxa_throw"));
    std::fill(latest_throw + backtrace(latest_throw, std::size(latest_throw)), std::end(latest_throw), nullptr);
    original(object, type, destructor);
}

// A stopped process leaves the processor's caches, so its first launch would be slow on the clock.
extern "C" void runner_warm() {
#if RUNNER_ON_DEVICE
    runner_nothing<<<1, 1>>>();
    cudaGetLastError();
#endif
}

// Frees the last result, sizes each argument, and says where the runner should write it.
extern "C" const char* runner_prepare(size_t variant, const RunnerGeometry* geometry, const size_t* counts,
                                      void** addresses) {
    return guarded([&] {
        runner_caller = caller_for<RUNNER_TYPES>(variant);
        runner_caller->function = runner_entry(variant);
        if (geometry) runner_caller->geometry = *geometry;
        runner_caller->prepare(counts, addresses);
    });
}

extern "C" void runner_call(RunnerReply* reply) {
    reply->exception = guarded([&] { runner_caller->call(reply); });
    if (reply->exception) std::copy(std::begin(latest_throw), std::end(latest_throw), reply->thrown_at);
#ifdef __CUDACC__
    const cudaError_t unchecked = cudaGetLastError();
    reply->unchecked_error_text = unchecked == cudaSuccess ? nullptr : cudaGetErrorString(unchecked);
#if !RUNNER_ON_DEVICE
    // Stopping the process does not stop the device, so work left there must stay on the clock.
    const cudaError_t status = cudaDeviceSynchronize();
    reply->device_error = status;
    reply->device_error_text = cudaGetErrorString(status);
#endif
#endif
}
