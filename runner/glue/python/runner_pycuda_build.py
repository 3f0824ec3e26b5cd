"""Configures PyCUDA's build, and makes it several times quicker.

pip unpacks PyCUDA and runs its setup.py with no step between. So the runner saves this file as sitecustomize.py on the
build's PYTHONPATH. Beside it are settings.json, and a stub of the driver to link with.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
SETTINGS = json.loads((FOLDER / "settings.json").read_text())

# Each compiler takes up to a gigabyte, and the longest file leaves little for more jobs to gain.
MOST_JOBS = 4


def configure() -> None:
    """Writes the options that setup.py looks for in the home folder, and keeps the user's own from it."""
    wheels = Path(SETTINGS["nvidia_wheels"])
    options = {
        "CUDA_INC_DIR": SETTINGS["toolkit_headers"],
        "CUDADRV_LIB_DIR": [str(FOLDER)],
        "CURAND_LIB_DIR": [str(wheels / "lib")],
        "CURAND_LIBNAME": [":libcurand.so.10"],
        # The wheels' headers only serve where the toolkit has none.
        "CXXFLAGS": ["-O1", "-g0", "-w", "-idirafter", str(wheels / "include")],
        "LDFLAGS": ["-s", "-Wl,-rpath,$ORIGIN/../nvidia/cu13/lib:$ORIGIN/../../.."],
    }
    text = "".join(f"{name} = {value!r}\n" for name, value in options.items())
    (FOLDER / ".aksetup-defaults.py").write_text(text, encoding="utf-8")
    os.environ["HOME"] = str(FOLDER)

    # The stub defines nothing, so a linker that keeps only what is needed would leave the driver out.
    linker = "g++ -shared -Wl,--no-as-needed"
    # The commands that conda's Python has recorded break in a folder whose name has a space.
    os.environ.update(CC="g++", CXX="g++", LDSHARED=linker, LDCXXSHARED=linker)
    os.environ.update(CFLAGS="-DNDEBUG -fno-strict-overflow", CXXFLAGS="-DNDEBUG -fno-strict-overflow")


def with_boost_joined(sources: list[str]) -> list[str]:
    """Replaces the sources of Boost.Python by one that includes them all, since their headers take most of the time."""
    boost = sorted(source for source in sources if "/libs/python/" in source)
    if not boost:
        return sources
    joined = Path("joined_boost_python.cpp")
    joined.write_text("".join(f'#include "{source}"\n' for source in boost))
    return [str(joined), *(source for source in sources if source not in boost)]


def compile_in_parallel() -> None:
    """setuptools compiles the files of one module one after another."""
    import setuptools  # noqa: F401, I001 (It provides distutils.)
    from distutils import ccompiler

    compiler_class: Any = ccompiler.CCompiler
    compile_in_turn = compiler_class.compile

    def compile_all(compiler: Any, sources: list[str], **options: Any) -> list[str]:
        def compile_one(source: str) -> Any:
            return compile_in_turn(compiler, [source], **options)[0]

        with ThreadPoolExecutor(min(SETTINGS["jobs"], MOST_JOBS)) as pool:
            return list(pool.map(compile_one, with_boost_joined(sources)))

    compiler_class.compile = compile_all


configure()
compile_in_parallel()
