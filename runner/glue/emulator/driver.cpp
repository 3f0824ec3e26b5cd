// The libcuda.so.1 that an emulated Python worker finds in place of the NVIDIA driver.
//
// Most of the driver's functions are the runtime's under another name, so the runtime's shim is a
// part of this library. It also serves CuPy and PyTorch's extensions, which call the runtime.
#define RUNNER_SERVES_PYTHON
#include "runner_runtime.cpp"

#include <cuda.h>

#include "runner_driver_contexts.h"

#include "runner_driver_memory.h"
#include "runner_driver_modules.h"
#include "runner_driver_streams.h"

#include "runner_driver_lookup.h"
