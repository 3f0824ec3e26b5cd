"""Leads CuPy's linked-in CUDA runtime to the emulator's, and has its NVRTC keep the PTX."""

from __future__ import annotations

import ctypes
import re
from typing import Any

from . import host, lines


def adapt_runtime(runtime: Any) -> None:
    try:
        host.ask("redirect_runtime", module=runtime.__file__, driver=str(host.DRIVER_PATH))
    except RuntimeError as error:
        host.lacks(f"a way to serve the CUDA runtime inside this build of CuPy ({error})")
    host.cuda.runner_use_runtime()


def adapt(cupy: Any) -> None:
    emulated = ctypes.c_int()
    host.cuda.cudaRuntimeGetVersion(ctypes.byref(emulated))
    built_for = cupy.cuda.driver.get_build_version()
    # The layouts of the runtime's structs change with its major version.
    if built_for // 1000 != emulated.value // 1000:
        host.lacks(f"a way to run a CuPy for CUDA {built_for // 1000} with the toolkit of {emulated.value // 1000}")

    keep_ptx(cupy.cuda.compiler)
    # In a pool, an overrun would land in the padding and a new array would hold an old one's values.
    cupy.cuda.set_allocator(None)


def keep_ptx(compiler: Any) -> None:
    program_class = compiler._NVRTCProgram
    create = program_class.__init__
    compile_program = program_class.compile

    def create_with_lines(program: Any, source: str | bytes, *arguments: object, **options: object) -> None:
        text = source.decode() if isinstance(source, bytes) else source
        create(program, lines.with_own_lines(text), *arguments, **options)

    def compile_with_ptx(program: Any, options: tuple[str, ...] = (), log_stream: object = None) -> object:
        code, names = compile_program(program, (*options, "-lineinfo"), log_stream)
        if program.method != "cubin":
            return code, names
        ptx = compiler.nvrtc.getPTX(program.ptr).decode(errors="replace").rstrip("\0")
        architecture = re.findall(r"sm_(\d+)", " ".join(options))[-1]
        return host.module_image([lines.with_own_files(ptx)], code, int(architecture)), names

    program_class.__init__ = create_with_lines
    program_class.compile = compile_with_ptx
