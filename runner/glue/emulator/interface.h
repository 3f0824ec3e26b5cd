// The emulator's functions and types, as the shim sees them.
//
// Each type here is the Rust type of the same name without "Runner", and the comments on its fields
// are there. Most are in src/emulator/runtime/abi.rs. The test in conformance.rs beside it fails if
// the two sides differ in a layout, a value or a signature.
#pragma once

#include <cstdint>
#include <cstdlib>

// The limits that every emulated card has.
constexpr int kRunnerWarpSize = 32;
constexpr int kRunnerMaxBlock[3] = {1024, 1024, 64};
constexpr int kRunnerMaxGrid[3] = {INT32_MAX, 65535, 65535};
constexpr int kRunnerRegistersPerSm = 65536;
constexpr int kRunnerReservedSharedBytes = 1024;

// Work that is submitted to the stream with this handle is kept for `add_node` or `set_node`.
constexpr uint64_t kRunnerRecordingStream = 3;

// The errors that the table's functions return. errors.h holds them to the toolkit's values.
enum class RunnerCudaError {
    InvalidValue = 1,
    MemoryAllocation = 2,
    InvalidConfiguration = 9,
    InvalidSymbol = 13,
    InvalidKernelImage = 200,
    NoKernelImageForDevice = 209,
    InvalidResourceHandle = 400,
    SymbolNotFound = 500,
    LaunchOutOfResources = 701,
    HostMemoryAlreadyRegistered = 712,
    HostMemoryNotRegistered = 713,
    CooperativeLaunchTooLarge = 720,
    IllegalState = 401,
    StreamCaptureUnsupported = 900,
    StreamCaptureInvalidated = 901,
    StreamCaptureMerge = 902,
    StreamCaptureUnmatched = 903,
    StreamCaptureUnjoined = 904,
    StreamCaptureIsolation = 905,
    StreamCaptureImplicit = 906,
    CapturedEvent = 907,
    StreamCaptureWrongThread = 908,
};

enum class RunnerShimRefusal {
    PitchBelowWidth,
    NoSuchSymbol,
    PastEndOfSymbol,
    TexelFormat,
    ArrayExtent,
    PastEndOfArray,
    TextureMemory,
    TextureSampling,
    SurfaceWithoutArray,
};

enum class RunnerShimFeature {
    TexelFormat,
    ArrayKind,
    PartOfVolume,
    PackedArguments,
    PoolOutsideDevice,
    Clusters,
    BlasElementType,
    EmptyFft,
};

enum class RunnerAllocationKind { Device, Pinned, Managed, Registered, Static };

// These have the values of the toolkit's enums for the same things.
enum class RunnerCaptureMode { Global, ThreadLocal, Relaxed };
enum class RunnerCaptureStatus { None, Active, Invalidated };
enum class RunnerUpdateResult { Updated = 0, TopologyChanged = 2, NodeKindChanged = 3 };
enum class RunnerChannelKind { Signed, Unsigned, Float };
enum class RunnerAddressMode { Wrap, Clamp, Mirror, Border };
enum class RunnerNodeKind {
    Kernel,
    Copy,
    Fill,
    Host,
    Child,
    Empty,
    WaitForEvent,
    RecordEvent,
    Allocate = 10,
    Free,
};

struct RunnerCard {
    uint64_t architecture;
    uint64_t sm_count;
    uint64_t max_threads_per_sm;
    uint64_t max_blocks_per_sm;
    uint64_t max_threads_per_block;
    uint64_t max_shared_bytes;
    uint64_t max_shared_bytes_optin;
    uint64_t l2_bytes;
    uint64_t memory_bytes;
    uint64_t steps;
};

struct RunnerKernelAttributes {
    uint64_t registers;
    uint64_t max_threads;
    uint64_t static_shared_bytes;
    uint64_t max_dynamic_shared_bytes;
    uint64_t local_bytes;
};

struct RunnerDeviceVariable {
    void* address;
    uint64_t bytes;
};

struct RunnerLaunchShape {
    uint64_t grid[3];
    uint64_t block[3];
    uint64_t shared_bytes;
};

struct RunnerLaunchRequest {
    const void* kernel;
    RunnerLaunchShape shape;
    const void* stream;
    const void* arguments;
    uint64_t pending_launch_limit;
    bool is_cooperative;
    bool has_unread_error;
};

struct RunnerPitchedSpan {
    const void* address;
    uint64_t width;
    uint64_t rows;
    uint64_t pitch;
};

struct RunnerCopyRequest {
    RunnerPitchedSpan destination;
    RunnerPitchedSpan source;
    bool claims_to_device;
    bool claims_from_device;
    bool is_async;
};

struct RunnerSlices {
    uint64_t count;
    uint64_t destination_pitch;
    uint64_t source_pitch;
};

struct RunnerStreamOptions {
    int priority;
    bool is_non_blocking;
};

struct RunnerTexture {
    const void* address;
    uint64_t size[3];
    uint64_t row_pitch;
    uint64_t channels;
    uint64_t channel_bytes;
    RunnerChannelKind channel_kind;
    RunnerAddressMode address_modes[3];
    float border[4];
    bool is_linear_memory;
    bool filters;
    bool has_normalised_coordinates;
    bool reads_normalised;
};

// The libraries' types, which are in src/emulator/runtime/libraries/abi.rs.

constexpr uint64_t kRunnerXorwowSubsequences = 4096;
constexpr uint64_t kRunnerPhiloxSubsequences = 65536;
constexpr uint64_t kRunnerValuesInPhiloxTurn = 4;

enum class RunnerLibraryRefusal {
    NullHandle,
    NullScalar,
    NullPointer,
    UnknownConstant,
    NegativeSize,
    EmptyWork,
    Misaligned,
    ZeroIncrement,
    LdaTooSmall,
    LdbTooSmall,
    LdcTooSmall,
    BadCopy,
    RearrangesInPlace,
    UnsupportedTypes,
    UnsupportedOrder,
    ShapesDiffer,
    LayoutTooTight,
    AttributeSize,
    NoSuchAlgorithm,
    EpilogueArrays,
    NoSuchPlan,
    PlanMadeTwice,
    BadRank,
    BadEmbedding,
    NoWorkArea,
    OddCount,
    NeedsQuasirandom,
};

enum class RunnerNumberType { Half, BrainFloat, TensorFloat, Single, Double, Integer };

enum class RunnerBlasOperation {
    Multiply,
    Add,
    Swap,
    Sum,
    AbsoluteSum,
    Norm,
    IndexOfMax,
    IndexOfMin,
};

enum class RunnerActivation { None, Relu, Gelu, GeluGradient };

enum class RunnerRandomGenerator { Xorwow, Philox };

enum class RunnerDistribution { Bits, Uniform, Normal, LogNormal };

struct RunnerStridedMatrix {
    const void* address;
    uint64_t rows;
    uint64_t columns;
    int64_t row_step;
    int64_t column_step;
    int64_t batch_step;
    RunnerNumberType element;
    bool is_indirect;
};

struct RunnerBlasScalar {
    double value;
    const void* address;
    RunnerNumberType element;
    bool is_on_device;
};

struct RunnerBlasRequest {
    RunnerStridedMatrix result, left, right, addend, bias, auxiliary;
    RunnerBlasScalar alpha, beta;
    uint64_t batches;
    RunnerBlasOperation operation;
    RunnerActivation activation;
    RunnerNumberType precision;
};

struct RunnerFftArray {
    const void* address;
    uint64_t steps[3];
    uint64_t batch_step;
    bool is_complex;
};

struct RunnerFftRequest {
    RunnerFftArray input, output;
    uint64_t sizes[3];
    uint64_t batches;
    RunnerNumberType element;
    bool is_inverse;
};

struct RunnerRandomRequest {
    RunnerStridedMatrix result;
    uint64_t seed;
    uint64_t position;
    const void* draw_counts;
    double mean, deviation;
    RunnerRandomGenerator generator;
    RunnerDistribution distribution;
};

// Each function returns a cudaError_t. A parameter called `function` is the name of the function of
// CUDA's that the program called. Every string must be a literal, since the emulator keeps it.
struct RunnerFunctionTable {
    int (*describe_card)(RunnerCard* card, uint64_t* free_bytes);
    int (*reset)(const char* function);
    int (*count_resets)(uint64_t* count);
    // Tells the runner that a call returned the error with this name.
    int (*report_error)(const char* function, const char* error);
    // Tells the runner why a call is refused, and returns cudaErrorInvalidValue.
    int (*refuse)(const char* function, RunnerShimRefusal refusal);
    int (*refuse_library_call)(const char* function, RunnerLibraryRefusal refusal);
    // These end the process.
    int (*fail_dead_handle)(const char* function);
    int (*lacks_function)(const char* name);
    int (*lacks_attribute)(int number);
    int (*lacks_feature)(RunnerShimFeature feature);
    int (*lacks_option)(const char* name);
    int (*lacks_value)(const char* enumeration, int value);

    // A kernel or a variable is known by the address of its counterpart on the host.
    int (*add_module)(const uint8_t* image, const uint8_t* const* parts, uint64_t part_count,
                      uint64_t* module);
    int (*add_symbol)(uint64_t module, const void* handle, const char* name);
    int (*find_variable)(const void* handle, RunnerDeviceVariable* variable);
    int (*kernel_attributes)(const void* kernel, RunnerKernelAttributes* attributes);
    int (*limit_shared_memory)(const void* kernel, uint64_t bytes);
    int (*occupancy)(const void* kernel, uint64_t threads, uint64_t shared_bytes, uint64_t* blocks);
    int (*launch)(const RunnerLaunchRequest* request);

    // Only the driver's shim calls these. A packed launch has its arguments in one buffer.
    int (*load_module)(const char* function, const uint8_t* image, uint64_t* module);
    int (*find_symbol)(uint64_t module, const char* name, void** handle);
    int (*allocation_around)(const void* address, RunnerDeviceVariable* allocation);
    int (*launch_packed)(const RunnerLaunchRequest* request, uint64_t bytes);

    int (*allocate)(const char* function, RunnerAllocationKind kind, uint64_t bytes,
                    void** address);
    int (*register_memory)(const char* function, const void* address, uint64_t bytes);
    int (*release)(const char* function, RunnerAllocationKind kind, const void* address);
    int (*allocate_on_stream)(const char* function, uint64_t bytes, const void* stream,
                              void** address);
    int (*free_on_stream)(const char* function, const void* address, const void* stream);
    int (*allocation_kind)(const void* address, RunnerAllocationKind* kind);
    int (*copy)(const char* function, const RunnerCopyRequest* request, const void* stream);
    int (*copy_slices)(const char* function, const RunnerCopyRequest* first,
                       const RunnerSlices* slices, const void* stream);
    int (*fill_elements)(const char* function, const RunnerPitchedSpan* span, uint64_t value,
                         uint64_t element_bytes, const void* stream);
    int (*fill)(const char* function, const RunnerPitchedSpan* span, uint8_t value, bool is_async,
                const void* stream);

    int (*blas)(const char* function, const RunnerBlasRequest* request, const void* stream);
    int (*fft)(const char* function, const RunnerFftRequest* request, const void* stream);
    int (*random)(const char* function, const RunnerRandomRequest* request, const void* stream);

    // It is the host that waits, unless the name says otherwise.
    int (*create_stream)(const RunnerStreamOptions* options, void** stream);
    int (*describe_stream)(const void* stream, RunnerStreamOptions* options);
    int (*destroy_stream)(const void* stream);
    int (*wait_for_stream)(const void* stream);
    int (*wait_for_all)();
    int (*call_host)(const char* function, const void* callback, const void* argument,
                     const void* stream);
    int (*create_event)(bool is_timed, void** event);
    int (*destroy_event)(const void* event);
    int (*record_event)(const void* event, const void* stream, bool is_node);
    int (*wait_for_event)(const void* event);
    int (*stream_waits_for_event)(const void* stream, const void* event, bool is_node);
    int (*step_of_event)(const void* event, uint64_t* step);

    int (*begin_capture)(const void* stream, RunnerCaptureMode mode);
    int (*end_capture)(const void* stream, void** graph);
    int (*capture_status)(const void* stream, RunnerCaptureStatus* status);
    int (*exchange_capture_mode)(RunnerCaptureMode* mode);
    int (*create_graph)(void** graph);
    int (*clone_graph)(const void* original, void** clone);
    int (*destroy_graph)(const void* graph);
    int (*add_node)(const void* graph, void** node);
    int (*set_node)(const void* executable, const void* node);
    int (*destroy_node)(const void* node);
    int (*set_edge)(const void* graph, const void* from, const void* to, bool exists);
    int (*record_child)(const void* graph);
    // These two give null past the end of their list.
    int (*node_at)(const void* graph, uint64_t index, void** node);
    int (*dependency_at)(const void* node, uint64_t index, void** dependency);
    int (*describe_node)(const void* node, RunnerNodeKind* kind, void** graph);
    int (*launch_of_node)(const void* node, RunnerLaunchRequest* request);
    int (*find_in_clone)(const void* clone, const void* original, void** node);
    int (*instantiate)(const void* graph, void** executable);
    int (*update_executable)(const void* executable, const void* graph, RunnerUpdateResult* result);
    int (*enable_node)(const void* executable, const void* node, bool is_enabled);
    int (*destroy_executable)(const void* executable);
    int (*launch_graph)(const char* function, const void* executable, const void* stream);

    // A surface is a texture here.
    int (*create_texture)(const RunnerTexture* texture, uint64_t* handle);
    int (*destroy_texture)(uint64_t handle);
};

// The environment variable that holds the table's address, in decimal.
constexpr char kRunnerTableVariable[] = "RUNNER_EMULATOR";

inline const RunnerFunctionTable& runner_emulator() {
    static const auto address = std::strtoull(std::getenv(kRunnerTableVariable), nullptr, 10);
    return *reinterpret_cast<const RunnerFunctionTable*>(address);
}

// Defines a function of the toolkit's that the emulator lacks. It matters only if it is called.
// Any other definition comes first.
#define RUNNER_LACKS(name) \
    extern "C" __attribute__((weak)) void name() { runner_emulator().lacks_function(#name); }
