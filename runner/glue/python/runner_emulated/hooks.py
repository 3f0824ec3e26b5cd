"""Starts the emulator, and adapts each package to it at the moment when the package has been imported."""

from __future__ import annotations

import ctypes
import importlib
import importlib.abc
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import host, lines

# For each module of a package, the module here and its function that adapts it.
HOOKS = {
    "pycuda.compiler": ("for_pycuda", "adapt_compiler"),
    "numba.cuda.cudadrv.driver": ("for_numba", "adapt_driver"),
    "numba.cuda.dispatcher": ("for_numba", "adapt_dispatcher"),
    "triton": ("for_triton", "adapt"),
    "cupy_backends.cuda.api.runtime": ("for_cupy", "adapt_runtime"),
    "cupy": ("for_cupy", "adapt"),
    "torch": ("for_torch", "adapt"),
    "torch.utils.cpp_extension": ("extensions", "adapt"),
}


def start(settings: dict[str, Any] | None, socket: int | None) -> None:
    """Starts the emulator, which sends its notices to `socket`. A trial has neither that nor settings."""
    line_finder = ctypes.cast(lines.find_line, ctypes.c_void_p).value
    host.settings.update(host.ask("start", settings=settings, socket=socket, line_finder=line_finder))
    # CuPy would hand reductions to kernels that it has only as machine code.
    os.environ["CUPY_ACCELERATORS"] = ""
    os.environ["TRITON_LIBCUDA_PATH"] = str(host.DRIVER_PATH.parent)
    # Numba would warn of every small case.
    os.environ["NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS"] = "0"
    sys.meta_path.insert(0, HookFinder())


def apply_hook(name: str, module: ModuleType) -> None:
    hook_module, function = HOOKS[name]
    try:
        getattr(importlib.import_module(f".{hook_module}", __package__), function)(module)
    except (AttributeError, ImportError) as error:
        host.lacks(f"a way to run this version of `{name}` ({error})")


class HookFinder(importlib.abc.MetaPathFinder):
    """Finds no module itself. It has the loader of a module with a hook apply that hook."""

    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in HOOKS or name in self.searching:
            return None
        self.searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching.remove(name)
        if spec and spec.loader:
            spec.loader.exec_module = followed_by_hook(name, spec.loader.exec_module)  # type: ignore[method-assign,assignment]
        return spec


def followed_by_hook(name: str, execute: Callable[[ModuleType], None]) -> Callable[[ModuleType], None]:
    def execute_and_adapt(module: ModuleType) -> None:
        execute(module)
        apply_hook(name, module)

    return execute_and_adapt
