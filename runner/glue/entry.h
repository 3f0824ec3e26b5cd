// The runner fills in the names that start with RUNNER_FILL.
#define RUNNER_ENTRY RUNNER_FILL_NAME
#define RUNNER_TYPES RUNNER_FILL_TYPES
#define RUNNER_IS_TEMPLATE RUNNER_FILL_IS_TEMPLATE
#define RUNNER_IS_KERNEL RUNNER_FILL_IS_KERNEL
#define RUNNER_ON_DEVICE RUNNER_FILL_ON_DEVICE
#define RUNNER_HAS_RESULT RUNNER_FILL_HAS_RESULT
#define RUNNER_RUNS_MAIN RUNNER_FILL_RUNS_MAIN

template <class RUNNER_FILL_PARAMETER>
using RunnerFunction = RUNNER_FILL_FUNCTION_TYPE;

// The function for the type with this number in RUNNER_TYPES.
extern "C" void* runner_entry(size_t variant);
