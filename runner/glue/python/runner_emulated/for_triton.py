"""Has Triton hand over its PTX, and tune a kernel by one run of each configuration."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import host, lines


def adapt(triton: Any) -> None:
    from triton.compiler import compiler
    from triton.runtime import autotuner, cache

    hand_over_ptx(compiler.CompiledKernel)
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = time_one_run
    if host.settings["samples"]:
        try_one_configuration(autotuner.Autotuner)
    # The real key is a hash of all of Triton, which is slow. A submission's cache meets no other version.
    cache.triton_key = lambda: triton.__version__


def hand_over_ptx(compiled_kernel: Any) -> None:
    load = compiled_kernel._init_handles

    def load_with_ptx(kernel: Any) -> None:
        if kernel.module is None:
            ptx = lines.with_own_files(with_inlined_calls(kernel.asm["ptx"]))
            kernel.kernel = host.module_image([ptx], kernel.asm["cubin"], kernel.metadata.target.arch)
        load(kernel)

    compiled_kernel._init_handles = load_with_ptx


def with_inlined_calls(ptx: str) -> str:
    """Gives each line of Triton's own library the student's line that called it, which only a comment names."""
    files = re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', ptx)
    own_numbers = {Path(path).name: number for number, path in files if lines.own_name(path)}

    def with_caller(directive: re.Match[str]) -> str:
        for name, line, column in re.findall(r"@\[ ([^:]+):(\d+):(\d+)", directive[2]):
            if name in own_numbers:
                return f"{directive[1]}, inlined_at {own_numbers[name]} {line} {column}"
        return directive[0]

    return re.sub(r"(\.loc\s+\d+ \d+ \d+)\s*//(.*)", with_caller, ptx)


def time_one_run(
    fn: Callable[[], object], *_limits: object, quantiles: Sequence[float] | None = None, **options: object
) -> float | list[float]:
    """Stands for `do_bench`. The emulator's clock counts instructions, so a second run would read the same."""
    import torch

    start = torch.cuda.Event(enable_timing=True)
    end = torch.cuda.Event(enable_timing=True)
    start.record()
    fn()
    end.record()
    milliseconds: float = start.elapsed_time(end)
    if quantiles and len(quantiles) > 1:
        return [milliseconds] * len(quantiles)
    return [milliseconds] if options.get("return_mode") == "all" else milliseconds


def try_one_configuration(autotuner: Any) -> None:
    """A sample has few steps to spend, so it takes the first configuration that fits the card."""
    time_configuration = autotuner._bench

    def time_until_one_fits(tuner: Any, *arguments: object, **options: object) -> Sequence[float]:
        # The tuner makes `nargs` anew for each call.
        if getattr(tuner, "runner_tuned_call", None) is tuner.nargs:
            return [math.inf] * 3
        times: Sequence[float] = time_configuration(tuner, *arguments, **options)
        if math.isfinite(times[0]):
            tuner.runner_tuned_call = tuner.nargs
        return times

    autotuner._bench = time_until_one_fits
