// Calls the submission's function, or launches its kernel, behind a C interface for the worker.
// src/worker/child/library.rs is the other side, and src/worker/conformance/ holds the two together.
//
// runner_entry.h is generated for each entry point. It declares the function, and sets these macros:
//   RUNNER_TYPES        the types that a template is built for, or `void`
//   RUNNER_IS_TEMPLATE  the function is a template, which is instantiated with its own source
//   RUNNER_IS_KERNEL    the function is a bare kernel, which this file launches
//   RUNNER_ON_DEVICE    the arrays are in device memory, and are passed as pointers
//   RUNNER_HAS_RESULT   what the function returns is one of the outputs
//   RUNNER_RUNS_MAIN    the function is an adapter that runs a whole program
//
// nvcc may compile this as plain C++, and then does not include CUDA's runtime by itself.
#ifdef __NVCC__
#include <cuda_runtime.h>
#endif

#include "runner_entry.h"

#if !RUNNER_IS_TEMPLATE
#include "runner_instances.h"
#endif

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <exception>
#include <new>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

// The number of return addresses in a trace.
constexpr int runner_trace_depth = 24;

// The size of the guard zone on each side of an array. It is `GUARD_BYTES` in Rust.
constexpr size_t runner_guard_bytes = 256 << 10;

// What the worker learns of a call. It is `RawReply` in Rust, and comes filled with zeros.
struct RunnerReply {
    bool has_result;
    const void* data;
    size_t count;
    const char* exception;
    int device_error;
    const char* device_error_text;
    const char* unchecked_error_text;
    const char* refusal;
    void* thrown_at[runner_trace_depth];
};

// How a bare kernel is launched. It is `LaunchGeometry` in Rust.
struct RunnerGeometry {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
};

namespace {

// Asks for huge pages wherever a whole one fits. It does not matter if the kernel refuses.
[[maybe_unused]] void prefer_huge_pages(void* start, size_t bytes) {
    constexpr uintptr_t huge_page = 2 << 20;
    const uintptr_t address = reinterpret_cast<uintptr_t>(start);
    const uintptr_t first = (address + huge_page - 1) & ~(huge_page - 1);
    const uintptr_t end = (address + bytes) & ~(huge_page - 1);
    if (first < end) {
        madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
    }
}

// Holds an argument that is a number or a device pointer, and describes a result of that type.
template <class T>
struct Slot {
    T value{};

    // Makes room for the argument, and returns where the runner should write it.
    void* resize(size_t) { return &value; }
    T& get() { return value; }

    static const void* data(const T& result) { return &result; }
    static size_t count(const T&) { return 1; }
};

// The same for a vector.
template <class T>
struct Slot<std::vector<T>> {
    std::vector<T>* value = nullptr;

    // A vector of an earlier size is never freed: the submission may have left it pinned, and a
    // copy from a reused address would then read the old pages.
    void* resize(size_t count) {
        if (!value || value->size() != count) {
            value = new std::vector<T>;
            // Even an empty vector must have an address.
            value->reserve(count ? count : 1);
            prefer_huge_pages(value->data(), count * sizeof(T));
            grow(*value, count);
        }
        return value->data();
    }
    const std::vector<T>& get() { return *value; }

    static const void* data(const std::vector<T>& result) { return result.data(); }
    static size_t count(const std::vector<T>& result) { return result.size(); }

    // Gives an empty vector the `count` elements that it has reserved. The runner is about to write
    // them all, on all cores. Zeroing a large vector first, on one core, would take longer.
    static void grow(std::vector<T>& reserved, size_t count) {
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG)
        // Only a subclass can reach the end pointer of libstdc++'s vector.
        struct GrowableVector : std::vector<T> {
            void grow_uninitialised(size_t count) { this->_M_impl._M_finish += count; }
        };
        // Only memory this large is sure to be new, and so to hold the zeros that a dry run reads.
        constexpr size_t always_fresh_bytes = 32 << 20;
        if (count * sizeof(T) >= always_fresh_bytes) {
            GrowableVector growable;
            growable.swap(reserved);
            growable.grow_uninitialised(count);
            growable.swap(reserved);
        }
#endif
        reserved.resize(count);
    }
};

#if !RUNNER_ON_DEVICE
// The same for a pointer to host memory. The runner fills a guard zone on each side of the array.
template <class T>
struct Slot<T*> {
    T* value = nullptr;
    size_t length = 0;

    // An array of an earlier size is never freed, for the same reason as a vector.
    void* resize(size_t count) {
        if (!value || length != count) {
            value = static_cast<T*>(allocate_guarded(count * sizeof(T)));
            length = count;
        }
        return const_cast<std::remove_const_t<T>*>(value);
    }
    T*& get() { return value; }

    static void* allocate_guarded(size_t bytes) {
        const int protection = PROT_READ | PROT_WRITE;
        void* const start = mmap(nullptr, bytes + 2 * runner_guard_bytes, protection,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED) {
            throw std::bad_alloc();
        }
        char* const array = static_cast<char*>(start) + runner_guard_bytes;
        prefer_huge_pages(array, bytes);
#ifdef __SANITIZE_ADDRESS__
        __asan_poison_memory_region(start, runner_guard_bytes);
        __asan_poison_memory_region(array + bytes, runner_guard_bytes);
#endif
        return array;
    }
};
#endif

// Calls one instance of the entry point, whatever its signature.
struct AnyCaller {
    void* function;
    RunnerGeometry geometry;

    // Frees the last result, gives each argument its count, and writes each argument's address.
    virtual void prepare(const size_t* counts, void** addresses) = 0;
    virtual void call(RunnerReply* reply) = 0;
};

template <class Function>
struct Caller;

template <class Result, class... Parameters>
struct Caller<Result(Parameters...)> : AnyCaller {
    using Pointer = Result (*)(Parameters...);
    // No variable can be `void`, so such a function gets a result that is never used.
    using StoredResult = std::conditional_t<std::is_void_v<Result>, char, std::decay_t<Result>>;

    std::tuple<Slot<std::decay_t<Parameters>>...> arguments;
    // The runner reads this after the call, so it is kept until the next one is prepared.
    StoredResult result{};

    void prepare(const size_t* counts, void** addresses) override {
        result = StoredResult{};
        const auto resize_each = [&](auto&... slots) {
            ((*addresses++ = slots.resize(*counts++)), ...);
        };
        std::apply(resize_each, arguments);
    }

    void call(RunnerReply* reply) override {
        std::apply([&](auto&... slots) { this->call_with(reply, slots.get()...); }, arguments);
    }

    template <class... Values>
    void call_with([[maybe_unused]] RunnerReply* reply, Values&... values) {
#if RUNNER_IS_KERNEL
        void* addresses[] = {&values...};
        const dim3 grid(geometry.grid[0], geometry.grid[1], geometry.grid[2]);
        const dim3 block(geometry.block[0], geometry.block[1], geometry.block[2]);
        const cudaError_t status =
            cudaLaunchKernel(function, grid, block, addresses, geometry.shared_bytes);
        if (status != cudaSuccess) {
            reply->refusal = cudaGetErrorString(status);
        }
#elif RUNNER_HAS_RESULT
        result = reinterpret_cast<Pointer>(function)(values...);
        reply->has_result = true;
        reply->data = Slot<StoredResult>::data(result);
        reply->count = Slot<StoredResult>::count(result);
#else
        reinterpret_cast<Pointer>(function)(values...);
#endif
    }
};

// This is a function of its own, since nvcc loses a pack that the alias does not use.
template <class Type>
AnyCaller* new_caller() {
    return new Caller<RunnerFunction<Type>>;
}

// The caller for the type with this index. Each keeps its arguments from call to call.
template <class... Types>
AnyCaller* caller_for(size_t variant) {
    static AnyCaller* const callers[] = {new_caller<Types>()...};
    return callers[variant];
}

AnyCaller* prepared_caller;

// The return addresses at this thread's latest `throw`, followed by nulls.
thread_local void* latest_throw[runner_trace_depth];

// Describes the exception that is being handled, as "type: what". The text is valid until the next
// exception is described.
const char* describe_current_exception(const char* what) {
    static char description[1024];
    const std::type_info* type = abi::__cxa_current_exception_type();
    const char* name = nullptr;
    if (type) {
        name = abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr);
    }
    const char* subject = name ? name : "an exception";
    const char* separator = *what ? ": " : "";
    std::snprintf(description, sizeof description, "%s%s%s", subject, separator, what);
    return description;
}

// Runs `work`, and returns a description of what it threw, or null.
template <class Work>
const char* catch_exceptions(Work work) {
    try {
        work();
        return nullptr;
    } catch (const std::exception& error) {
        return describe_current_exception(error.what());
    } catch (const char* text) {
        return describe_current_exception(text);
    } catch (...) {
        return describe_current_exception("");
    }
}

#if RUNNER_ON_DEVICE && defined(__CUDACC__)
__global__ void runner_nothing() {}
#endif

}  // namespace

// Replaces `__cxa_throw`, so every `throw` comes through here, the standard library's too. It notes
// where the throw was, since those frames are gone by the time of the catch.
extern "C" void runner_throw(void* object, void* type, void* destructor) asm("__cxa_throw");
extern "C" __attribute__((weak)) void runner_throw(void* object, void* type, void* destructor) {
    using Throw = void (*)(void*, void*, void*);
    static const auto original = reinterpret_cast<Throw>(dlsym(RTLD_NEXT, "__cxa_throw"));

    std::memset(latest_throw, 0, sizeof latest_throw);
    backtrace(latest_throw, runner_trace_depth);
    original(object, type, destructor);
}

#if RUNNER_RUNS_MAIN
// Where this thread goes on if the program calls `exit(0)`, or null.
static thread_local std::jmp_buf* after_exit;

// Calls `work` with `context`, and returns when that does, or when it calls `exit(0)`.
extern "C" void runner_until_exit(void (*work)(void*), void* context) {
    std::jmp_buf here;
    std::jmp_buf* const outer = after_exit;
    after_exit = &here;
    if (setjmp(here) == 0) {
        work(context);
    }
    after_exit = outer;
}

// Replaces `exit`, since the runner reads the outputs from the living process.
extern "C" void runner_exit(int status) asm("exit");
extern "C" void runner_exit(int status) {
    if (status == 0 && after_exit) {
        std::longjmp(*after_exit, 1);
    }
    reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "exit"))(status);
}
#endif

static void call_prepared(void* reply) { prepared_caller->call(static_cast<RunnerReply*>(reply)); }

// Launches an empty kernel. A stopped process drops out of the processor's caches, so its first
// launch would be slow on the clock.
extern "C" void runner_warm_up() {
#if RUNNER_ON_DEVICE && defined(__CUDACC__)
    runner_nothing<<<1, 1>>>();
    // An error here must not look like one that the submission left unread.
    cudaGetLastError();
#endif
}

// Frees the last result, gives each argument its count, and says where the runner should write it.
// `geometry` is null unless the function is a bare kernel. Returns what was thrown, or null.
extern "C" const char* runner_prepare(size_t variant, const RunnerGeometry* geometry,
                                      const size_t* counts, void** addresses) {
    return catch_exceptions([&] {
        prepared_caller = caller_for<RUNNER_TYPES>(variant);
        prepared_caller->function = runner_entry(variant);
        if (geometry) {
            prepared_caller->geometry = *geometry;
        }
        prepared_caller->prepare(counts, addresses);
    });
}

// Makes the prepared call. The runner's clock runs for all of this.
extern "C" void runner_call(RunnerReply* reply) {
#if RUNNER_RUNS_MAIN
    reply->exception = catch_exceptions([&] { runner_until_exit(call_prepared, reply); });
#else
    reply->exception = catch_exceptions([&] { call_prepared(reply); });
#endif
    if (reply->exception) {
        std::memcpy(reply->thrown_at, latest_throw, sizeof latest_throw);
    }
#ifdef __NVCC__
    const cudaError_t unchecked = cudaGetLastError();
    if (unchecked != cudaSuccess) {
        reply->unchecked_error_text = cudaGetErrorString(unchecked);
    }
#if !RUNNER_ON_DEVICE
    // Stopping the process does not stop the device, so work left there must stay on the clock.
    // Where the arrays are on the device, the worker's stopwatch does this waiting.
    const cudaError_t status = cudaDeviceSynchronize();
    reply->device_error = status;
    reply->device_error_text = cudaGetErrorString(status);
#endif
#endif
}
