"""Says where this interpreter and its packages are, as one line of JSON. Its arguments are packages to look for.

It runs outside the sandbox, since its answer decides what the sandbox may read. An interpreter that is too old must
still be able to parse it.
"""

import importlib.util
import json
import os
import platform
import site
import sys
import sysconfig

OLDEST_VERSION = (3, 10)


def shared_library() -> "str | None":
    """The interpreter as a library, which the emulator's process loads."""
    major, minor = sys.version_info[:2]
    name = f"libpython{major}.{minor}{sys.abiflags}.so.1.0"
    libraries = sysconfig.get_config_var("LIBDIR") or ""
    multiarch = sysconfig.get_config_var("MULTIARCH") or ""
    for folder in (os.path.join(sys.base_prefix, "lib"), libraries, os.path.join(libraries, multiarch)):
        if os.path.isfile(os.path.join(folder, name)):
            return os.path.join(folder, name)
    return None


def is_installed(package: str) -> bool:
    try:
        return importlib.util.find_spec(package) is not None
    except (ImportError, ValueError):
        return False


def main() -> None:
    version = platform.python_version()
    if sys.version_info < OLDEST_VERSION:
        major, minor = OLDEST_VERSION
        sys.exit(f"it is Python {version}, and the runner needs {major}.{minor} or later")

    interpreter = {
        "executable": sys.executable,
        "version": version,
        "prefixes": [sys.prefix, sys.base_prefix],
        "module_folders": [folder for folder in sys.path if folder.startswith("/")],
        "library": shared_library(),
        "installed": [package for package in sys.argv[1:] if "." not in package and is_installed(package)],
        "user_base": site.getuserbase(),
    }
    print(json.dumps(interpreter))


if __name__ == "__main__":
    main()
