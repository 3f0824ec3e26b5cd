// The stand-in for the CUDA runtime. It is compiled against the toolkit's own headers, which give it
// that release's names and layouts.
#include <cuda_runtime_api.h>

#include "runner_interface.h"
// In this order, since the others use the first two.
#include "runner_errors.h"
#include "runner_card.h"
#include "runner_kernels.h"
#include "runner_memory.h"
#include "runner_streams.h"
