"""Tries a package with code that is known to be right: `runner_trial.py MODULE`. Exits 0 if it works here.

When a submission fails inside a package, this tells the machine's fault from the student's.
"""

import importlib
import shutil
import sys

from runner_emulated import start_emulator_if_hosted
from runner_renames import allow_moves_between_folders

TWICE_KERNEL = 'extern "C" __global__ void twice(float* x) { x[0] *= 2; }'


def try_pycuda() -> None:
    import numpy
    import pycuda.autoinit
    import pycuda.compiler
    import pycuda.driver

    module = pycuda.compiler.SourceModule(TWICE_KERNEL, no_extern_c=True)
    twice = module.get_function("twice")
    values = numpy.ones(1, "float32")
    twice(pycuda.driver.InOut(values), block=(1, 1, 1))


def try_cupy() -> None:
    import cupy

    values = cupy.ones(1, "float32")
    twice = cupy.RawKernel(TWICE_KERNEL, "twice")
    grid = block = (1,)
    twice(grid, block, (values,))
    # CuPy compiles its own operations in another way than a raw kernel.
    (values + 1).get()


def try_numba() -> None:
    import numpy
    from numba import cuda

    def twice(values: list[float]) -> None:
        values[0] *= 2

    values = cuda.to_device(numpy.ones(1, "float32"))
    cuda.jit(twice)[1, 1](values)
    values.copy_to_host()


def try_torch() -> None:
    import torch

    (torch.ones(1, device="cuda") * 2).item()


def try_torch_extensions() -> None:
    from torch.utils import cpp_extension

    cpp_extension.verify_ninja_availability()
    if not cpp_extension.CUDA_HOME or not shutil.which(cpp_extension.get_cxx_compiler()):
        raise RuntimeError("an extension needs nvcc and a C++ compiler on PATH")


def try_triton() -> None:
    import torch
    import triton

    def nothing(pointer) -> None:  # type: ignore[no-untyped-def]
        pass

    triton.jit(nothing)[(1,)](torch.ones(1, device="cuda"))
    torch.cuda.synchronize()


# A module that is not listed here is only imported.
TRIALS = {
    "pycuda": try_pycuda,
    "cupy": try_cupy,
    "numba": try_numba,
    "torch": try_torch,
    "torch.utils.cpp_extension": try_torch_extensions,
    "triton": try_triton,
}


def try_module(name: str) -> None:
    """Raises an exception, or crashes, if the module does not work."""
    importlib.import_module(name)
    if name in TRIALS:
        TRIALS[name]()


if __name__ == "__main__":
    allow_moves_between_folders()
    start_emulator_if_hosted()
    try_module(sys.argv[1])
