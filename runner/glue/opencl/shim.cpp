// Stands between a submission and the OpenCL loader, on a GPU and on Oclgrind alike.
//
// Few students check what a call returns, so each function whose failure loses work is passed on
// from here, and its failure goes into the journal. On Oclgrind the shim also marks new buffers as
// uninitialised, and makes dry runs.
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <sys/mman.h>

#include <algorithm>
#include <sstream>

#include "journal.h"
#include "withholding.h"

// The loader's own function of this name. It is looked up once.
#define LOADER(name)                                                             \
    [] {                                                                         \
        static const auto function = loader_function<decltype(&name)>(#name);    \
        return function;                                                         \
    }()

namespace {

// The emulator's `UNINITIALISED_MARKER`, which is a NaN in each floating-point type.
constexpr unsigned char uninitialised_marker[] = {0xfa, 0xff};

// NVIDIA's driver may count one byte of local memory for a kernel that has none.
constexpr cl_ulong least_local_bytes = 2;

// What NVIDIA's driver gives as CL_KERNEL_WORK_GROUP_SIZE, though it launches larger groups too.
constexpr size_t nvidias_group_size = 256;

const bool is_on_oclgrind = std::getenv("RUNNER_OCLGRIND_RUN") != nullptr;
// In a dry run, launches and copies are checked, and none is carried out.
const bool is_dry_run = is_on_oclgrind && std::string(std::getenv("RUNNER_OCLGRIND_RUN")) == "dry";

template <class Function>
Function loader_function(const char* name) {
    // The worker has loaded the loader already, so this name finds that one.
    static void* const loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
    return reinterpret_cast<Function>(dlsym(loader, name));
}

// Returns the `status` of a call of `function`, and notes it if it is an error.
cl_int checked(const char* function, cl_int status) {
    if (status != CL_SUCCESS) {
        journal::add_refusal(function, status);
    }
    return status;
}

// Calls `create`, whose last parameter takes its status, and notes that status if it is an error.
template <class Create, class... Arguments>
auto created(const char* function, cl_int* status_out, Create create, Arguments... arguments) {
    cl_int status = CL_SUCCESS;
    const auto object = create(arguments..., &status);
    checked(function, status);
    if (status_out) {
        *status_out = status;
    }
    return object;
}

// The text that one of OpenCL's `clGet...Info` functions gives, or an empty one.
template <class Query, class... Arguments>
std::string text_of(Query query, Arguments... arguments) {
    size_t bytes = 0;
    if (query(arguments..., 0, nullptr, &bytes) != CL_SUCCESS) {
        return "";
    }
    std::string text(bytes, '\0');
    query(arguments..., bytes, text.data(), nullptr);
    return text.c_str();
}

// Oclgrind empties its log whenever a context is made, so each context gets a log of its own.
void begin_oclgrind_log() {
    static std::atomic<int> count;
    if (is_on_oclgrind) {
        const std::string path = journal::folder() + "/oclgrind-" + std::to_string(count++);
        setenv("OCLGRIND_LOG", path.c_str(), 1);
    }
}

// `options` without those that only NVIDIA's compiler knows, which tune code and change no answer.
std::string portable_options(const char* options) {
    std::istringstream words(options ? options : "");
    std::string portable;
    for (std::string word; words >> word;) {
        if (word.rfind("-cl-nv-", 0) != 0) {
            portable += word + " ";
        }
    }
    return portable;
}

// Notes how a build of `program` went. Oclgrind's reports name lines of its source.
cl_int note_build(const char* function, cl_program program, cl_int status) {
    const bool has_failed =
        status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE;
    if (!has_failed && (status != CL_SUCCESS || !is_on_oclgrind)) {
        return checked(function, status);
    }

    const std::string source = text_of(clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    const std::string source_field = "\"source\":" + journal::quoted(source);
    if (!has_failed) {
        journal::add("Built", source_field);
        return status;
    }
    cl_device_id device = nullptr;
    clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof device, &device, nullptr);
    const std::string log = text_of(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
    const std::string log_field = "\"log\":" + journal::quoted(log);
    journal::add("BuildFailed", source_field + "," + log_field + ",\"trace\":" + journal::trace());
    return status;
}

bool defines_kernel(cl_program program, const char* name) {
    const std::string names = text_of(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
    return name && (";" + names + ";").find(";" + std::string(name) + ";") != std::string::npos;
}

bool has_local_memory(cl_command_queue queue, cl_kernel kernel) {
    cl_device_id device = nullptr;
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, nullptr);
    cl_ulong bytes = 0;
    LOADER(clGetKernelWorkGroupInfo)(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes,
                                     nullptr);
    return bytes >= least_local_bytes;
}

// Oclgrind knows which bytes of a buffer are initialised only while the host writes all of it or
// none. After any other write it reports bytes that are initialised too.
void note_untracked_write() {
    static std::atomic<bool> is_noted;
    if (is_on_oclgrind && !is_noted.exchange(true)) {
        journal::add("UntrackedWrite");
    }
}

// Notes that the host writes so many `bytes` of `buffer`.
void note_write(cl_mem buffer, size_t bytes) {
    if (!is_on_oclgrind) {
        return;
    }
    size_t whole = 0;
    clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof whole, &whole, nullptr);
    if (bytes != whole) {
        note_untracked_write();
    }
}

// Oclgrind clears a new buffer, and a GPU does not. So this fills it with the marker, through a
// mapping for reading, which Oclgrind does not count as a write.
void mark_uninitialised(cl_context context, cl_mem buffer, size_t bytes) {
    cl_device_id device = nullptr;
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, nullptr);
    const cl_command_queue queue = LOADER(clCreateCommandQueue)(context, device, 0, nullptr);
    const auto fill = [&](cl_map_flags flags, size_t count) {
        void* mapped = LOADER(clEnqueueMapBuffer)(queue, buffer, CL_TRUE, flags, 0, count, 0,
                                                  nullptr, nullptr, nullptr);
        // The buffer's flags may keep the host out.
        if (!mapped) {
            return note_untracked_write();
        }
        for (size_t index = 0; index < count; ++index) {
            static_cast<unsigned char*>(mapped)[index] = uninitialised_marker[index % 2];
        }
        LOADER(clEnqueueUnmapMemObject)(queue, buffer, mapped, 0, nullptr, nullptr);
    };
    // A write of nothing makes Oclgrind forget the released buffer that had this one's address.
    fill(CL_MAP_WRITE, 0);
    fill(CL_MAP_READ, bytes);
    LOADER(clFinish)(queue);
    clReleaseCommandQueue(queue);
}

// Has a dry run's buffer lie in pages that take no memory until they are touched.
void use_untouched_pages(cl_mem_flags& flags, size_t bytes, void*& host) {
    if (flags & CL_MEM_USE_HOST_PTR) {
        return;
    }
    const int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, kind, -1, 0);
    if (pages != MAP_FAILED) {
        flags &= ~cl_mem_flags(CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR);
        flags |= CL_MEM_USE_HOST_PTR;
        host = pages;
    }
}

// How many bytes at the start of a copy to leave out. A dry run copies only the last byte, which is
// enough to have the bounds checked.
size_t bytes_left_out(size_t bytes) { return is_dry_run && bytes > 0 ? bytes - 1 : 0; }

}  // namespace

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id* devices, cl_uint* count) {
    return checked(__func__, LOADER(clGetDeviceIDs)(platform, type, room, devices, count));
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data,
                           cl_int* status) {
    begin_oclgrind_log();
    return created(__func__, status, LOADER(clCreateContext), properties, count, devices, notify,
                   data);
}

cl_context clCreateContextFromType(const cl_context_properties* properties, cl_device_type type,
                                   void (*notify)(const char*, const void*, size_t, void*),
                                   void* data, cl_int* status) {
    begin_oclgrind_log();
    return created(__func__, status, LOADER(clCreateContextFromType), properties, type, notify,
                   data);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* status) {
    return created(__func__, status, LOADER(clCreateCommandQueue), context, device, properties);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties* properties,
                                                    cl_int* status) {
    return created(__func__, status, LOADER(clCreateCommandQueueWithProperties), context, device,
                   properties);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                      cl_int* status) {
    if (is_dry_run) {
        use_untouched_pages(flags, bytes, host);
    }
    const cl_mem buffer =
        created(__func__, status, LOADER(clCreateBuffer), context, flags, bytes, host);
    if (is_on_oclgrind && buffer && !host) {
        mark_uninitialised(context, buffer, bytes);
    }
    if (flags & CL_MEM_USE_HOST_PTR) {
        note_untracked_write();
    }
    return buffer;
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* region, cl_int* status) {
    note_untracked_write();
    return created(__func__, status, LOADER(clCreateSubBuffer), buffer, flags, type, region);
}

void* clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment) {
    void* memory = LOADER(clSVMAlloc)(context, flags, bytes, alignment);
    if (is_on_oclgrind && !memory) {
        journal::add("NoSharedVirtualMemory");
    }
    return memory;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** strings,
                                     const size_t* lengths, cl_int* status) {
    return created(__func__, status, LOADER(clCreateProgramWithSource), context, count, strings,
                   lengths);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
    const std::string portable = portable_options(options);
    const char* given = is_on_oclgrind ? portable.c_str() : options;
    const cl_int status = LOADER(clBuildProgram)(program, count, devices, given, notify, data);
    return note_build(__func__, program, status);
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                        const char* options, cl_uint header_count, const cl_program* headers,
                        const char** header_names, void (*notify)(cl_program, void*), void* data) {
    const std::string portable = portable_options(options);
    const char* given = is_on_oclgrind ? portable.c_str() : options;
    const cl_int status = LOADER(clCompileProgram)(program, count, devices, given, header_count,
                                                   headers, header_names, notify, data);
    return note_build(__func__, program, status);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
    // Oclgrind fails or crashes here at code that it cannot interpret.
    const bool is_up_to_oclgrind = is_on_oclgrind && defines_kernel(program, name);
    if (is_up_to_oclgrind) {
        journal::add("LoadingKernel", "\"kernel\":" + journal::quoted(name));
    }
    const cl_kernel kernel = created(__func__, status, LOADER(clCreateKernel), program, name);
    if (is_up_to_oclgrind && kernel) {
        journal::add("KernelLoaded");
    }
    return kernel;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t room, void* value,
                                size_t* bytes) {
    const cl_int status =
        LOADER(clGetKernelWorkGroupInfo)(kernel, device, name, room, value, bytes);
    // Code that sizes its launch by this answer must make the same launch as on a GPU.
    if (is_on_oclgrind && status == CL_SUCCESS && name == CL_KERNEL_WORK_GROUP_SIZE && value) {
        size_t& size = *static_cast<size_t*>(value);
        size = std::min(size, nvidias_group_size);
    }
    return status;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
    return checked(__func__, LOADER(clSetKernelArg)(kernel, index, bytes, value));
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint waits, const cl_event* wait_list, cl_event* event) {
    if (withholding::is_on() && withholding::applies_to(false, has_local_memory(queue, kernel))) {
        return LOADER(clEnqueueMarkerWithWaitList)(queue, waits, wait_list, event);
    }
    const size_t known_dimensions = std::min<size_t>(dimensions, 3);
    // A dry run launches only what is left over beside whole work-groups. That is no work-item at
    // all, unless the launch is one that OpenCL refuses.
    size_t left_over[3] = {};
    const size_t* launched = global;
    if (is_dry_run && global) {
        for (size_t axis = 0; local && axis < known_dimensions; ++axis) {
            left_over[axis] = local[axis] ? global[axis] % local[axis] : 0;
        }
        launched = left_over;
    }

    const cl_int status = LOADER(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset,
                                                         launched, local, waits, wait_list, event);
    if (status == CL_SUCCESS) {
        journal::count_launch(has_local_memory(queue, kernel));
        return status;
    }
    const std::string name = text_of(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    const std::string launch = "{\"kernel\":" + journal::quoted(name) +
                               ",\"global\":" + journal::array(global, known_dimensions) +
                               ",\"local\":" + journal::array(local, known_dimensions) + "}";
    journal::add_refusal(__func__, status, launch);
    return status;
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint waits,
                     const cl_event* wait_list, cl_event* event) {
    const size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, waits, wait_list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t bytes, const void* host, cl_uint waits,
                            const cl_event* wait_list, cl_event* event) {
    note_write(buffer, bytes);
    const size_t skipped = bytes_left_out(bytes);
    return checked(__func__,
                   LOADER(clEnqueueWriteBuffer)(queue, buffer, blocks, offset + skipped,
                                                bytes - skipped, host, waits, wait_list, event));
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, void* host, cl_uint waits, const cl_event* wait_list,
                           cl_event* event) {
    const size_t skipped = bytes_left_out(bytes);
    return checked(__func__,
                   LOADER(clEnqueueReadBuffer)(queue, buffer, blocks, offset + skipped,
                                               bytes - skipped, host, waits, wait_list, event));
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t bytes, cl_uint waits, const cl_event* wait_list,
                           cl_event* event) {
    note_write(to, bytes);
    const size_t skipped = bytes_left_out(bytes);
    return checked(__func__, LOADER(clEnqueueCopyBuffer)(queue, from, to, from_offset + skipped,
                                                         to_offset + skipped, bytes - skipped,
                                                         waits, wait_list, event));
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                const size_t* origin, const size_t* host_origin,
                                const size_t* region, size_t row, size_t slice, size_t host_row,
                                size_t host_slice, const void* host, cl_uint waits,
                                const cl_event* wait_list, cl_event* event) {
    note_untracked_write();
    return checked(__func__, LOADER(clEnqueueWriteBufferRect)(
                                 queue, buffer, blocks, origin, host_origin, region, row, slice,
                                 host_row, host_slice, host, waits, wait_list, event));
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t* from_origin, const size_t* to_origin,
                               const size_t* region, size_t from_row, size_t from_slice,
                               size_t to_row, size_t to_slice, cl_uint waits,
                               const cl_event* wait_list, cl_event* event) {
    note_untracked_write();
    return checked(__func__, LOADER(clEnqueueCopyBufferRect)(
                                 queue, from, to, from_origin, to_origin, region, from_row,
                                 from_slice, to_row, to_slice, waits, wait_list, event));
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                           size_t pattern_bytes, size_t offset, size_t bytes, cl_uint waits,
                           const cl_event* wait_list, cl_event* event) {
    note_write(buffer, pattern_bytes);
    const size_t filled = is_dry_run ? std::min(bytes, pattern_bytes) : bytes;
    return checked(__func__, LOADER(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_bytes,
                                                         offset + bytes - filled, filled, waits,
                                                         wait_list, event));
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t bytes, cl_uint waits, const cl_event* wait_list,
                         cl_event* event, cl_int* status) {
    // Oclgrind takes what the host writes for uninitialised if the mapping is for reading too. Its
    // mappings are the buffer itself, so they can be read either way.
    if (is_on_oclgrind && (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION))) {
        note_write(buffer, bytes);
        flags &= ~cl_map_flags(CL_MAP_READ);
    }
    return created(__func__, status, LOADER(clEnqueueMapBuffer), queue, buffer, blocks, flags,
                   offset, bytes, waits, wait_list, event);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void* mapped, cl_uint waits,
                               const cl_event* wait_list, cl_event* event) {
    return checked(__func__,
                   LOADER(clEnqueueUnmapMemObject)(queue, buffer, mapped, waits, wait_list, event));
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
    return checked(__func__, LOADER(clWaitForEvents)(count, events));
}

cl_int clFinish(cl_command_queue queue) { return checked(__func__, LOADER(clFinish)(queue)); }
