"""Has Numba compile with source lines, and keep the PTX."""

from __future__ import annotations

from typing import Any

from . import host, lines


def adapt_dispatcher(dispatcher: Any) -> None:
    compile_cuda = dispatcher.compile_cuda

    def compile_with_lines(*arguments: object, **options: object) -> object:
        options["lineinfo"] = not options.get("debug")
        return compile_cuda(*arguments, **options)

    dispatcher.compile_cuda = compile_with_lines


def adapt_driver(driver: Any) -> None:
    create = driver._Linker.__init__
    complete = driver._Linker.complete

    def create_for_ptx(linker: Any, *arguments: object, **options: object) -> None:
        # Optimising at link time would leave no PTX, and compile each kernel a second time.
        create(linker, *arguments, **{**options, "lto": False})

    def complete_with_ptx(linker: Any) -> object:
        parts = [part.code.decode().rstrip("\0") for part in linker._object_codes if part.code_type == "ptx"]
        cubin = complete(linker)
        architecture = host.settings["card"]["architecture"]
        return cubin.from_cubin(host.module_image(map(lines.with_own_files, parts), cubin.code, architecture))

    driver._Linker.__init__ = create_for_ptx
    driver._Linker.complete = complete_with_ptx
