"""Has PyTorch, whichever build it is, run on the CPU and pose as having a GPU."""

from __future__ import annotations

import ctypes
import sys
import threading
import warnings
from contextlib import nullcontext
from types import FrameType
from typing import Any, NoReturn

import torch

from . import host, streams
from .device_memory import is_on_device
from .operations import Call, DeviceOperations, tensors_in, within
from .placement import DeviceFunctions, names_gpu, posing_as_gpu

# From driver_types.h.
ATTRIBUTES = {
    "max_threads_per_block": 1,
    "shared_memory_per_block": 8,
    "warp_size": 10,
    "multi_processor_count": 16,
    "L2_cache_size": 38,
    "max_threads_per_multi_processor": 39,
    "major": 75,
    "minor": 76,
    "shared_memory_per_multiprocessor": 81,
    "regs_per_multiprocessor": 82,
    "shared_memory_per_block_optin": 97,
}

# These functions of `torch.cuda` change no result.
WITHOUT_EFFECT = (
    "init",
    "empty_cache",
    "ipc_collect",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "seed_all",
    "reset_peak_memory_stats",
    "reset_max_memory_allocated",
)
MEMORY_STATISTICS = ("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved")


def adapt(_torch: object) -> None:
    host.cuda.runner_use_runtime()
    # The build for CUDA says so when autograd counts the GPUs, and finds none.
    warnings.filterwarnings("ignore", "CUDA initialization")
    replace_cuda_module()
    replace_what_names_a_device()
    pose_in_backward_passes()
    pose_in_each_thread()
    # A compiled function computes what the plain one does, and the compiler would target the CPU.
    torch.compile = lambda model=None, **_options: (lambda function: function) if model is None else model


class CudaDeviceProperties:
    def __init__(self, device: object = None) -> None:
        # This refuses a GPU that does not exist.
        names_gpu(device)
        self.name = "Emulated GPU"
        self.total_memory = host.settings["card"]["memory_bytes"]
        for name, number in ATTRIBUTES.items():
            value = ctypes.c_int()
            streams.call_runtime("cudaDeviceGetAttribute", ctypes.byref(value), number, 0)
            setattr(self, name, value.value)


def free_and_total_bytes(device: object = None) -> tuple[int, int]:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    streams.call_runtime("cudaMemGetInfo", ctypes.byref(free), ctypes.byref(total))
    return free.value, total.value


def refuse_real_cuda() -> NoReturn:
    """Stands for the function with which PyTorch opens a GPU, which only what is not replaced here calls."""
    name = "this use of `torch.cuda`"
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith("torch.cuda"):
        name = f"`torch.cuda.{frame.f_code.co_name}`"
        frame = frame.f_back
    host.lacks(name)


def replace_cuda_module() -> None:
    capability = divmod(host.settings["card"]["architecture"], 10)
    replacements: dict[str, object] = {
        "is_available": lambda: True,
        "is_bf16_supported": lambda including_emulation=True: True,
        "is_current_stream_capturing": lambda: False,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "set_device": names_gpu,
        "get_device_name": lambda device=None: CudaDeviceProperties(device).name,
        "get_device_capability": lambda device=None: capability,
        "get_device_properties": lambda device=None: CudaDeviceProperties(device),
        "mem_get_info": free_and_total_bytes,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda new_state, device=None: torch.set_rng_state(new_state),
        "synchronize": lambda device=None: streams.call_runtime("cudaDeviceSynchronize"),
        "device": lambda device: nullcontext(),
        "device_of": lambda tensor: nullcontext(),
        "Event": streams.Event,
        "Stream": streams.Stream,
        "ExternalStream": streams.ExternalStream,
        "current_stream": streams.current,
        "default_stream": lambda device=None: streams.DEFAULT_STREAM,
        "set_stream": streams.set_stream,
        "stream": streams.on_stream,
        "_lazy_init": refuse_real_cuda,
    }
    # PyTorch's compiler tells these functions apart, so no two may be the same object.
    replacements.update({name: lambda *arguments, **options: None for name in WITHOUT_EFFECT})
    replacements.update({name: lambda device=None: 0 for name in MEMORY_STATISTICS})
    vars(torch.cuda).update(replacements)

    torch.cuda.memory._lazy_init = torch.cuda.random._lazy_init = refuse_real_cuda
    for name in ("range_push", "range_pop", "mark"):
        setattr(torch.cuda.nvtx, name, lambda *arguments: 0)
    torch.cuda.CUDAGraph.__new__ = lambda *arguments, **options: host.lacks("`torch.cuda.CUDAGraph`")
    torch.accelerator.synchronize = lambda device=None: torch.cuda.synchronize()
    # Triton launches on the stream that this gives.
    torch._C._cuda_getCurrentRawStream = lambda device: streams.current().cuda_stream


def replace_what_names_a_device() -> None:
    """These take a device, and are no functions that `placement` would see."""

    class Generator(torch.Generator):  # type: ignore[misc]
        def __new__(cls, device: object = "cpu") -> Any:
            return super().__new__(cls)

    torch.Generator = Generator
    set_up_autocast = torch.autocast.__init__

    def set_up_autocast_on_cpu(
        autocast: Any, device_type: str, dtype: Any = None, *others: Any, **options: Any
    ) -> None:
        if device_type == "cuda":
            device_type = "cpu"
            dtype = dtype or torch.float16
        set_up_autocast(autocast, device_type, dtype, *others, **options)

    torch.autocast.__init__ = set_up_autocast_on_cpu


def pose_in_backward_passes() -> None:
    """A function's own `backward` is the program's code, and runs inside one of PyTorch's functions."""
    run_backward = torch.autograd._engine_run_backward

    def run_backward_on_device(outputs: object, *arguments: object, **options: object) -> object:
        has_device_output = any(map(is_on_device, tensors_in(outputs)))
        with posing_as_gpu(), within(Call(has_device_argument=has_device_output, may_mix_devices=True)):
            return run_backward(outputs, *arguments, **options)

    torch.autograd._engine_run_backward = run_backward_on_device


def pose_in_each_thread() -> None:
    """PyTorch keeps its modes for each thread."""
    DeviceOperations().__enter__()
    DeviceFunctions().__enter__()
    run_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def run_thread_posing(thread: threading.Thread) -> None:
        with DeviceOperations(), DeviceFunctions():
            run_thread(thread)

    threading.Thread._bootstrap_inner = run_thread_posing  # type: ignore[attr-defined]
