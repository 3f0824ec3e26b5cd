"""Builds PyTorch's C++ extensions against the emulator's runtime."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Any

from . import host, lines
from .operations import Call, Defaults

# Each of these stands for one of PyTorch's, which only its build for CUDA can use.
REPLACED_HEADERS = (
    "ATen/cuda/CUDAContext.h",
    "ATen/cuda/CUDAContextLight.h",
    "ATen/cuda/Exceptions.h",
    "c10/cuda/CUDAException.h",
    "c10/cuda/CUDAGuard.h",
    "c10/cuda/CUDAStream.h",
)
LIBRARIES_FOR_GPU = ("-lc10_cuda", "-ltorch_cuda", "-lcudart")
# A build that fails with one of these in an error has asked for more of CUDA than an extension gets here.
LACKED_IN_BUILD = re.compile(
    r"(?:error|cannot find).*?((?:at|c10)::cuda\b\S*|(?:ATen|c10)/cuda/\S+\.c?u?h|\bcu(?:blas|dnn|fft|solver|sparse)\w*)"
)


def adapt(builder: Any) -> None:
    if nvcc := shutil.which("nvcc"):
        builder.CUDA_HOME = str(Path(nvcc).resolve().parent.parent)
    architecture = f"compute_{host.settings['card']['architecture']}"
    machine_code = architecture.replace("compute", "sm")
    flags = [f"-gencode=arch={architecture},code={code}" for code in (architecture, machine_code)]
    builder._get_cuda_arch_flags = lambda cflags=None: [*flags, "-lineinfo", "--no-compress"]

    link_with_emulator(builder)
    build_adapted_sources(builder)


def link_with_emulator(builder: Any) -> None:
    prepare_flags = builder._prepare_ldflags

    def flags_for_emulator(*arguments: object, **options: object) -> list[str]:
        flags = [flag for flag in prepare_flags(*arguments, **options) if flag not in LIBRARIES_FOR_GPU]
        return [*flags, str(host.DRIVER_PATH)]

    builder._prepare_ldflags = flags_for_emulator


def build_adapted_sources(builder: Any) -> None:
    build = builder._write_ninja_file_and_build_library

    def build_for_emulator(*, sources: list[str], extra_include_paths: list[str], **options: Any) -> None:
        folder = Path(options["build_directory"])
        copies = [adapted_copy(Path(source), folder / "emulated") for source in sources]
        own_folders = [os.path.dirname(os.path.abspath(source)) for source in sources]
        include_paths = [str(replacement_headers(folder / "include")), *extra_include_paths, *own_folders]
        try:
            build(sources=copies, extra_include_paths=include_paths, **options)
        except RuntimeError as error:
            if lacked := LACKED_IN_BUILD.search(str(error)):
                host.lacks(f"`{lacked[1]}` in an extension of PyTorch's")
            raise

    load = builder._import_module_from_library

    def load_for_emulator(*arguments: object, **options: object) -> object:
        host.ask("accept_host_addresses")
        Defaults.call = Call(has_device_argument=True, shows_allocations=True)
        try:
            return load(*arguments, **options)
        except (ImportError, OSError) as error:
            if lacked := re.search(r"undefined symbol: (\w*cu(?:da|blas|dnn|fft|solver|sparse|rand)\w*)", str(error)):
                host.lacks(f"`{lacked[1]}` in an extension of PyTorch's")
            raise

    builder._write_ninja_file_and_build_library = build_for_emulator
    builder._import_module_from_library = load_for_emulator


def adapted_copy(source: Path, folder: Path) -> str:
    """Writes a copy of `source` that has the student's lines, and takes the CPU's tensors for the device's."""
    text = lines.with_own_lines(source.read_text(errors="replace"))
    text = re.sub(r"(?:type\(\)\s*\.\s*)?\bis_cuda\(\)", "is_cpu()", text)
    text = re.sub(r"\b(k|DeviceType::)CUDA\b", r"\1CPU", text)
    return str(written(folder / source.name, text))


def replacement_headers(folder: Path) -> Path:
    for header in REPLACED_HEADERS:
        written(folder / header, f'#include "{Path(__file__).with_name("torch_cuda.h")}"\n')
    return folder


def written(path: Path, text: str) -> Path:
    """A file that has this text already keeps its time, so that a later process does not build again."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return path
