"""Puts the emulator behind PyCUDA, Numba, Triton, CuPy and PyTorch.

The interpreter runs inside the runner's own binary, which has the emulator, and finds the runner's libcuda.so.1 in
place of NVIDIA's. The packages are the real ones. `hooks` adapts each as it is imported, so that its compiler's PTX
reaches that library, with the lines of the student's files.
"""

import os


def start_emulator_if_hosted() -> None:
    """Gives a script that is no worker the emulator, if the runner has started it for that."""
    if "RUNNER_PYTHON_HOST" in os.environ:
        from . import hooks

        hooks.start(settings=None, socket=None)
