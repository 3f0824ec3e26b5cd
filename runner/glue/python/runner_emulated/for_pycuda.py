"""Has PyCUDA's nvcc keep the PTX."""

from __future__ import annotations

import re
from typing import Any

from . import host, lines

KEEP_PTX = ["-lineinfo", "--no-compress"]


def adapt_compiler(compiler: Any) -> None:
    compile_plain = compiler.compile_plain

    def compile_with_ptx(
        source: str, options: list[str], keep: bool, nvcc: str, cache_dir: object, target: str = "cubin"
    ) -> bytes:
        source = lines.with_own_lines(str(source))
        architectures = re.findall(r"sm_(\d+)", " ".join(options))
        if target != "cubin" or not architectures:
            return bytes(compile_plain(source, [*options, *KEEP_PTX], keep, nvcc, cache_dir, target))

        fat_binary = compile_plain(source, [*options, *KEEP_PTX], keep, nvcc, cache_dir, "fatbin")
        return host.module_image([lines.with_own_files(ptx_in(fat_binary))], fat_binary, int(architectures[-1]))

    compiler.compile_plain = compile_with_ptx


def ptx_in(fat_binary: bytes) -> str:
    """The PTX that is not compressed. The machine code has a copy of its own, whose lines end in zero bytes."""
    found = re.search(rb"\.version [^\0\n]*\n[^\0]*", fat_binary)
    if not found:
        host.lacks("a way to run this module, whose options leave it no PTX")
    return found[0].decode(errors="replace")
